/* From the inputs of two sides to their diff. */
#ifndef PDX_ANALYSIS_DIFF_QUERY_H
#define PDX_ANALYSIS_DIFF_QUERY_H

#include "analysis/diff/diff.h"
#include "profile/input.h"

struct pdx_comparison_request {
	struct pdx_names paths[2]; /* at least one each; a merged profile holds several runs */
	const struct pdx_search *search;
	struct pdx_guest_search guests[2];
	const struct pdx_query *query; /* which has not been run */
	bool only_shares;
};

struct pdx_compared_file {
	const char *path;
	struct pdx_query query;
	struct pdx_groups groups;
	struct pdx_sources *sources; /* only to tell which were read */
};

/* Zeroed, it is empty. */
struct pdx_comparison {
	struct pdx_compared_side {
		PDX_VEC(struct pdx_compared_file) files;
		struct pdx_groups sum; /* if there are several */
	} sides[2];
	struct pdx_diff_input inputs[2];
	struct pdx_diff diff;
};

/* Asks every path the same query. Diagnostics that name no file get A, B, or the path of a run. */
enum pdx_status pdx_compare(struct pdx_comparison *comparison,
			    const struct pdx_comparison_request *request,
			    struct pdx_diagnostics *diags, struct pdx_error *err);
void pdx_comparison_fini(struct pdx_comparison *comparison);

#endif
