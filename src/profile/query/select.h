/* Which events a request means. Private to this layer. */
#ifndef PDX_PROFILE_QUERY_SELECT_H
#define PDX_PROFILE_QUERY_SELECT_H

#include "profile/build/tally.h"

/*
 * Leaves only the chosen ones among the profile's events, and sets numbers[i] to the new number of
 * event i, or to PDX_NOT_CHOSEN. A choice made for the user becomes a note. PDX_NOT_FOUND if the
 * filter names an event that is not there.
 */
enum pdx_status pdx_profile_choose_events(struct pdx_profile *profile,
					  const struct pdx_profile_request *request,
					  uint32_t *numbers, struct pdx_diagnostics *diags,
					  struct pdx_error *err);

#endif
