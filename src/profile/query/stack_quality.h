/* How far the stacks of a profile reach. It has PDX_DETAIL_STACKS. */
#ifndef PDX_PROFILE_QUERY_STACK_QUALITY_H
#define PDX_PROFILE_QUERY_STACK_QUALITY_H

#include "profile/profile.h"

/* The entries whose stacks end like this. pdx_amount_share() makes a share of it. */
struct pdx_amount pdx_profile_stacks_ending(const struct pdx_profile *profile,
					    enum pdx_stack_end end);

/* Gives the share of each kind of cut, and its remedy. No diagnostic is graver than `gravest`. */
enum pdx_status pdx_profile_diagnose_stacks(const struct pdx_profile *profile,
					    enum pdx_severity gravest,
					    struct pdx_diagnostics *diags, struct pdx_error *err);

#endif
