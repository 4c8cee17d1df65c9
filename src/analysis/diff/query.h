/* From two inputs to their diff. */
#ifndef PDX_ANALYSIS_DIFF_QUERY_H
#define PDX_ANALYSIS_DIFF_QUERY_H

#include "analysis/diff/diff.h"
#include "profile/input.h"

/* Zeroed, it is empty. */
struct pdx_comparison {
	struct pdx_compared_input {
		struct pdx_query query;
		struct pdx_groups groups;
		struct pdx_sources *sources; /* only to tell which were read */
	} sides[2];
	struct pdx_noise noise[2];
	struct pdx_diff diff;
};

/*
 * Asks both paths the same query, which has not been run. Diagnostics that name no file get A or B.
 */
enum pdx_status pdx_compare(struct pdx_comparison *comparison, const char *const paths[2],
			    const struct pdx_search *search,
			    const struct pdx_guest_search guests[2], const struct pdx_query *query,
			    struct pdx_diagnostics *diags, struct pdx_error *err);
void pdx_comparison_fini(struct pdx_comparison *comparison);

#endif
