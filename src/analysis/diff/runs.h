/* The runs of one side, and how much each row differs from one run to the next. */
#ifndef PDX_ANALYSIS_DIFF_RUNS_H
#define PDX_ANALYSIS_DIFF_RUNS_H

#include "analysis/diff/rows.h"

/* Of some values: their number, their mean, and the sum of their squared distances from that. */
struct pdx_moments {
	double count, mean, squares;
};

enum pdx_aspect { PDX_OF_COUNT, PDX_OF_WEIGHT, PDX_OF_SHARE, PDX_OF_QUOTIENT, PDX_ASPECTS };

/* Of the compared amount, over the runs that have the row. */
struct pdx_spread {
	struct pdx_moments of[PDX_ASPECTS];
};

struct pdx_event_runs {
	uint64_t count;
	bool blended; /* a merge has added some of them up, so the spreads say nothing */
	struct pdx_spread total;
};

/* Zeroed, the side is one run. */
struct pdx_runs {
	struct pdx_row_index index;
	struct pdx_event_runs *of_events; /* those of the side's groups, in their order */
	struct pdx_spread *of_rows;
};

/* `groups` is the sum of all runs. Finish the runs whether or not this works. */
enum pdx_status pdx_runs_init(struct pdx_runs *runs, const struct pdx_groups *groups,
			      struct pdx_error *err);

/* Each capture is a run. The profile has PDX_DETAIL_CAPTURE; its entries and edges are reordered.
 */
enum pdx_status pdx_runs_add(struct pdx_runs *runs, struct pdx_profile *profile,
			     const struct pdx_grouping *grouping, struct pdx_error *err);
void pdx_runs_fini(struct pdx_runs *runs);

/* The same values, with zeros added up to this many. */
struct pdx_moments pdx_moments_padded(struct pdx_moments moments, double count);

/*
 * How often chance alone puts two means this far apart, by Student's t-test with a pooled variance.
 * It is 1 if there are too few values to tell.
 */
double pdx_chance_of_difference(struct pdx_moments a, struct pdx_moments b);

#endif
