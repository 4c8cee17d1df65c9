/* Matching the rows of several groupings by the same keys, which may be of different profiles. */
#ifndef PDX_ANALYSIS_DIFF_ROWS_H
#define PDX_ANALYSIS_DIFF_ROWS_H

#include "profile/query/group.h"

/* Zeroed, it is empty. */
struct pdx_row_index {
	const struct pdx_groups *groups;
	const struct pdx_group **by_values;
};

/* Finish the index whether or not this works. */
enum pdx_status pdx_row_index_init(struct pdx_row_index *index, const struct pdx_groups *groups,
				   struct pdx_error *err);
void pdx_row_index_fini(struct pdx_row_index *index);

/* The number of the row with the same values; that of all rows if there is none. */
size_t pdx_row_index_find(const struct pdx_row_index *index, const struct pdx_group *row);

/* The number of the event with this name; that of all events if there is none. */
size_t pdx_groups_find_event(const struct pdx_groups *groups, const char *name);

/*
 * Adds groups to a sum that starts zeroed and borrows from them. Its rows have only their values,
 * sums and event. PDX_UNSUPPORTED if the groups count something else.
 */
enum pdx_status pdx_groups_add(struct pdx_groups *sum, const struct pdx_groups *more,
			       struct pdx_error *err);

/* What a diff compares: the weight, or the first chosen metric, or its dividend. */
static inline struct pdx_amount pdx_compared_amount(const struct pdx_metrics *metrics,
						    const struct pdx_amount *sums)
{
	struct pdx_operand first = metrics->items[0].value;

	if (!metrics->chosen)
		return sums[0];
	return (struct pdx_amount){ sums[first.measure].count, pdx_operand_value(first, sums) };
}

#endif
