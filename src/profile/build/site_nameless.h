/*
 * The `function` of a site without a symbol. It is "DSO+0xSTART" where an unwind table gives the
 * function's start, and "DSO (file offset 0xOFFSET)" where the binary is missing.
 */
#ifndef PDX_PROFILE_BUILD_SITE_NAMELESS_H
#define PDX_PROFILE_BUILD_SITE_NAMELESS_H

#include "locate/resolver.h"
#include "profile/profile.h"

/*
 * Gives PDX_DETAIL_FUNCTION to a site that has no symbol. It is quickest if `previous` is the site
 * before it in the same binary; that may be NULL.
 */
enum pdx_status pdx_site_name_nameless(struct pdx_site *site, const struct pdx_site *previous,
				       struct pdx_image *image, struct pdx_strings *strings,
				       struct pdx_error *err);

/* The same for all such sites of a counted profile, which spares the others that detail's cost. */
enum pdx_status pdx_sites_name_nameless(struct pdx_profile *profile, struct pdx_resolver *resolver,
					struct pdx_error *err);

#endif
