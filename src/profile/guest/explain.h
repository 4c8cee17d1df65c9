/* Diagnostics for lifted code: missing or stale sources, comments and line tables. */
#ifndef PDX_PROFILE_GUEST_EXPLAIN_H
#define PDX_PROFILE_GUEST_EXPLAIN_H

#include "profile/guest/attribution.h"

/* How much of a profile met each problem. */
struct pdx_guest_problems {
	const char *unit;
	uint64_t lifted, runtime; /* the second is the rest of the binaries with lifted code */
	uint64_t past_end, miscounted, inlined;
	uint64_t without_address, without_mnemonic, without_comment, without_lines;
};

void pdx_guest_problems_add_lifted(struct pdx_guest_problems *problems,
				   const struct pdx_attribution *attribution, uint64_t count);
void pdx_guest_problems_add_runtime(struct pdx_guest_problems *problems,
				    const struct pdx_site *site, uint64_t count);

/* Says what is missing or stale, and how to rebuild. */
enum pdx_status pdx_survey_explain(const struct pdx_survey *survey,
				   const struct pdx_guest_problems *problems,
				   struct pdx_diagnostics *diags, struct pdx_error *err);

#endif
