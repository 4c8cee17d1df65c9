/* Two grouped profiles side by side: A, the baseline, and B. The result borrows from both. */
#ifndef PDX_ANALYSIS_DIFF_DIFF_H
#define PDX_ANALYSIS_DIFF_DIFF_H

#include "analysis/diff/noise.h"
#include "analysis/diff/runs.h"

enum pdx_verdict {
	PDX_UNCHANGED,
	PDX_WITHIN_ERROR, /* chance may give such a change; formats/diff.md has the tests */
	PDX_INCREASE,
	PDX_DECREASE,
};

/* Sums and amounts are those of all runs. The change and the impact are of the means. */
struct pdx_diff_row {
	const struct pdx_cell *values;		  /* one for each key; NULL in a total */
	const struct pdx_amount *sums_a, *sums_b; /* one for each measure of that side */
	const double *steps_a, *steps_b; /* likewise, as in struct pdx_noise; may be NULL */
	const struct pdx_spread *spread_a, *spread_b; /* may be NULL */
	struct pdx_amount a, b; /* what is compared: the weight, or the first chosen metric */
	double share_a, share_b;
	double change; /* (B - A) / A. NaN if A is nothing, or the events are not comparable. */
	double impact; /* (B - A) / the total of A; else the change in share */
	enum pdx_verdict verdict;
};

/* All the runs of A or of B. Zeroed, it is empty. */
struct pdx_diff_input {
	const struct pdx_groups *groups;
	struct pdx_noise noise;
	struct pdx_runs runs;
};

struct pdx_diff_side {
	const char *name; /* of the event that is compared; NULL if this side lacks it */
	bool traced;
	const struct pdx_groups *groups;
	const struct pdx_group_event *event;
	const struct pdx_noise *noise; /* of the groups */
	const struct pdx_runs *runs;   /* likewise */
	uint64_t run_count;	       /* of the event; at least 1 */
	bool blended;
};

/* One event of A and its counterpart in B. */
struct pdx_diff_event {
	struct pdx_diff_side a, b;
	bool comparable;  /* they count the same thing; else only shares compare */
	bool exact;	  /* both were traced, and neither is an estimate */
	bool noise_known; /* there are runs enough to tell how much they differ */
	struct pdx_diff_row total;
	size_t first_row, row_count;
};

/* An event's rows are in the order of falling impact, either way, then of their values. */
struct pdx_diff {
	struct pdx_keys keys;
	const struct pdx_metrics *metrics;
	bool only_shares;
	PDX_VEC(struct pdx_diff_event) events;
	PDX_VEC(struct pdx_diff_row) rows;
};

/* Both were grouped by the same keys and metrics. Fills a zeroed diff. */
enum pdx_status pdx_diff_groups(struct pdx_diff *diff, const struct pdx_diff_input inputs[2],
				bool only_shares, struct pdx_error *err);
void pdx_diff_fini(struct pdx_diff *diff);

/*
 * The total or row of the largest impact among the increases of comparable events, or NULL. With
 * only_shares, any pair of events counts. Fails if there is no such event, since a gate that
 * compares nothing would let everything through.
 */
enum pdx_status pdx_diff_worst(const struct pdx_diff *diff, const struct pdx_diff_row **worst,
			       struct pdx_error *err);

#endif
