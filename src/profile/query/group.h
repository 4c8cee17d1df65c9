/* A profile added up by keys. The result borrows the profile's strings. */
#ifndef PDX_PROFILE_QUERY_GROUP_H
#define PDX_PROFILE_QUERY_GROUP_H

#include "profile/query/keys.h"
#include "profile/query/metrics.h"

struct pdx_grouping {
	struct pdx_keys keys;
	struct pdx_metrics metrics; /* if there are none: count, weight and share */

	/*
	 * An entry is also charged to its callers and to the functions that it was inlined into,
	 * once for each row however deep the recursion.
	 */
	bool children;

	/*
	 * With children, only the frames in these get rows. The totals stay those of all entries.
	 */
	struct pdx_names dsos, symbols;
};

struct pdx_group {
	const struct pdx_cell *values;	 /* one for each key; what is unknown is PDX_UNKNOWN */
	const struct pdx_amount *sums;	 /* one for each measure; with children, inclusive */
	const struct pdx_amount *selves; /* the same without children */
	struct pdx_amount amount;	 /* sums[0] */
	uint32_t event;			 /* in the events of the groups */
	uint32_t site;			 /* one of the profile's sites that has these values */
};

/*
 * Events of one name, from any number of captures. Different events are never added together: they
 * have rows of their own, or else there is only the main one here, and the others are metrics.
 */
struct pdx_group_event {
	const char *name;
	bool traced;
	struct pdx_amount totals[PDX_MOST_MEASURES];
	size_t first_row, row_count;
};

/*
 * Rows are in the order of their event, then of the falling metrics if those were chosen, then of
 * falling weight and count, then of their values.
 */
struct pdx_groups {
	struct pdx_keys keys;
	struct pdx_metrics metrics;
	bool children;
	PDX_VEC(struct pdx_group_event) events;
	PDX_VEC(struct pdx_group) rows;
	struct pdx_arena arena;
};

/* On failure there is nothing to free. */
enum pdx_status pdx_profile_group(const struct pdx_profile *profile,
				  const struct pdx_grouping *grouping, struct pdx_groups *groups,
				  struct pdx_error *err);

/* The same by a list of keys, and no more. */
enum pdx_status pdx_profile_group_by(const struct pdx_profile *profile, const char *keys,
				     struct pdx_groups *groups, struct pdx_error *err);
void pdx_groups_fini(struct pdx_groups *groups);

/* Whether any of a row's values is known. */
bool pdx_group_is_known(const struct pdx_groups *groups, const struct pdx_group *row);

#endif
