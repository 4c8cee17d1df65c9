/* The names of the key `function`. */
#ifndef PDX_PROFILE_QUERY_FUNCTIONS_H
#define PDX_PROFILE_QUERY_FUNCTIONS_H

#include "profile/profile.h"

/*
 * Adds " (DSO+0xSTART)" to a name that several of the profile's functions have. Builds of one path
 * are taken for versions of each other, so that a merged profile still adds them up.
 * DSO is the base name, or the path where that is not enough, also in the names of nameless code.
 */
enum pdx_status pdx_profile_tell_functions_apart(struct pdx_profile *profile,
						 struct pdx_error *err);

/*
 * Whether a user means the site's function by this name: its symbol, or its value of `function`.
 * The suffix is optional whether or not this profile needs it, and "DSO+0xSTART" alone will do.
 */
bool pdx_site_is_called(const struct pdx_site *site, const char *name);

#endif
