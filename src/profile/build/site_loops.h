/* Placing a profile's sites in the loops of their functions. */
#ifndef PDX_PROFILE_BUILD_SITE_LOOPS_H
#define PDX_PROFILE_BUILD_SITE_LOOPS_H

#include "profile/profile.h"

/*
 * Does the function that holds this site, unless it is done or its code is not known. The profile
 * needs PDX_DETAIL_FUNCTION, and the resolver is that of the recording that was counted.
 */
enum pdx_status pdx_profile_find_loops_at(struct pdx_profile *profile,
					  struct pdx_resolver *resolver, uint32_t site,
					  struct pdx_error *err);

/* The same for every site. */
enum pdx_status pdx_profile_find_loops(struct pdx_profile *profile, struct pdx_resolver *resolver,
				       struct pdx_error *err);

#endif
