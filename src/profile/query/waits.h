/*
 * Waits in a profile. As counted and as saved, they are entries of the event that gave their
 * stacks, in contexts that have a `wait`. So no list of events shows them. Before such a profile is
 * grouped, they either move to an event of their own, for the metric offcpu, or are dropped.
 */
#ifndef PDX_PROFILE_QUERY_WAITS_H
#define PDX_PROFILE_QUERY_WAITS_H

#include "profile/profile.h"

/* With its space, it cannot be the name of a recorded event. */
#define PDX_WAITS_EVENT "off-CPU time"

/* If they are wanted, adds that event for each capture that has waits. Then separates them. */
enum pdx_status pdx_profile_offer_waits(struct pdx_profile *profile, bool wanted,
					struct pdx_error *err);

/* Moves waits and samples each to their own event, and drops those for which there is none. */
enum pdx_status pdx_profile_separate_waits(struct pdx_profile *profile, struct pdx_error *err);

/* Says what the waits lack, if the profile has their event. */
void pdx_profile_diagnose_waits(const struct pdx_profile *profile, struct pdx_diagnostics *diags);

/* PDX_UNSUPPORTED, with what to record. */
enum pdx_status pdx_fail_without_waits(const struct pdx_profile *profile, struct pdx_error *err);

#endif
