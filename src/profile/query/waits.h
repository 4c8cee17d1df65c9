/* What a capture lacks of its threads' waits. */
#ifndef PDX_PROFILE_QUERY_WAITS_H
#define PDX_PROFILE_QUERY_WAITS_H

#include "machine/schedule.h"
#include "profile/profile.h"

/* Whether its selected part, *amount, is time off the CPU. What is doubtful goes into the gaps. */
bool pdx_wait_is_counted(struct pdx_wait_gaps *gaps, const struct pdx_wait_interval *wait,
			 const struct pdx_ranges *times, struct pdx_amount *amount);

/* Says what the waits lack, if the profile has their event. */
void pdx_profile_diagnose_waits(const struct pdx_profile *profile, struct pdx_diagnostics *diags);

/* PDX_UNSUPPORTED, with what to record. */
enum pdx_status pdx_fail_without_waits(const struct pdx_profile *profile, struct pdx_error *err);

#endif
