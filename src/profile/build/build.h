/* Counting a recording into profiles. */
#ifndef PDX_PROFILE_BUILD_BUILD_H
#define PDX_PROFILE_BUILD_BUILD_H

#include "profile/query/query.h"

/*
 * Fills the profile of each query in a list, with the details that it names, in one pass over the
 * records. The result is the same for any number of threads. --where is left to the caller.
 */
enum pdx_status pdx_profile_build(struct pdx_query *queries, struct pdx_recording *recording,
				  struct pdx_error *err);

#endif
