/* Two grouped profiles side by side: A, the baseline, and B. The result borrows from both. */
#ifndef PDX_ANALYSIS_DIFF_DIFF_H
#define PDX_ANALYSIS_DIFF_DIFF_H

#include "profile/query/group.h"

enum pdx_verdict {
	PDX_UNCHANGED,
	PDX_WITHIN_ERROR, /* sampling alone gives such a change more than one time in twenty */
	PDX_INCREASE,
	PDX_DECREASE,
};

struct pdx_diff_row {
	const struct pdx_cell *values; /* one for each key; NULL in a total */
	struct pdx_amount a, b;
	double share_a, share_b;
	double change; /* (B - A) / A. NaN if A is nothing, or the events are not comparable. */
	double impact; /* (B - A) / the total of A; else the change in share */
	enum pdx_verdict verdict;
};

/* One event of A and its counterpart in B. */
struct pdx_diff_event {
	const struct pdx_group_event *a, *b; /* without a counterpart, one is empty and nameless */
	bool comparable; /* they count the same thing; else only shares compare */
	bool exact;	 /* both were traced */
	struct pdx_diff_row total;
	size_t first_row, row_count;
};

/* An event's rows are in the order of falling impact, either way, then of their values. */
struct pdx_diff {
	struct pdx_keys keys;
	PDX_VEC(struct pdx_diff_event) events;
	PDX_VEC(struct pdx_diff_row) rows;
};

/* Both were grouped by the same keys. Fills a zeroed diff. */
enum pdx_status pdx_diff_groups(struct pdx_diff *diff, const struct pdx_groups *a,
				const struct pdx_groups *b, struct pdx_error *err);
void pdx_diff_fini(struct pdx_diff *diff);

/* The total or row of the largest impact among the increases of comparable events, or NULL. */
const struct pdx_diff_row *pdx_diff_worst(const struct pdx_diff *diff);

#endif
