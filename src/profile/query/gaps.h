/* What a profile could not name or verify: where, how much, why, and what to do about it. */
#ifndef PDX_PROFILE_QUERY_GAPS_H
#define PDX_PROFILE_QUERY_GAPS_H

#include "base/diagnostics.h"
#include "profile/profile.h"

/*
 * For a view of these details: the gravest first, then the largest. Only what they lack is a loss.
 */
enum pdx_status pdx_profile_diagnose_gaps(const struct pdx_profile *profile, unsigned details,
					  struct pdx_diagnostics *diags, struct pdx_error *err);

/* For a view of flops: how many of them rest on a vector length that no capture records. */
void pdx_profile_diagnose_flops(const struct pdx_profile *profile, struct pdx_diagnostics *diags);

#endif
