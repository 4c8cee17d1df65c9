/*
 * Waits, and the cycles and time of a trace. As counted and as saved, they are entries of the event
 * that gave their places, in contexts of their own. So no list of events shows them. Before such a
 * profile is grouped, each quantity either moves to an event of its own, for its metric, or is
 * dropped.
 */
#ifndef PDX_PROFILE_QUERY_QUANTITIES_H
#define PDX_PROFILE_QUERY_QUANTITIES_H

#include "profile/profile.h"

/* Adds an event for each wanted PDX_OFFER() that a capture has. Then separates the quantities. */
enum pdx_status pdx_profile_offer_quantities(struct pdx_profile *profile, unsigned wanted,
					     struct pdx_error *err);

/* Moves each context to the event of its quantity, and drops those for which there is none. */
enum pdx_status pdx_profile_separate_quantities(struct pdx_profile *profile, struct pdx_error *err);

#endif
