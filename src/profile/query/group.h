/* A profile added up by keys. The result borrows the profile's strings. */
#ifndef PDX_PROFILE_QUERY_GROUP_H
#define PDX_PROFILE_QUERY_GROUP_H

#include "profile/query/keys.h"

struct pdx_amount {
	uint64_t count, weight;
};

static inline void pdx_amount_add(struct pdx_amount *sum, struct pdx_amount more)
{
	sum->count = pdx_saturating_add(sum->count, more.count);
	sum->weight = pdx_saturating_add(sum->weight, more.weight);
}

/* The fraction of the weight; of the count, for an event whose samples have no periods. */
double pdx_amount_share(struct pdx_amount part, struct pdx_amount whole);

struct pdx_group {
	const struct pdx_cell *values; /* one for each key; what is unknown is PDX_UNKNOWN */
	struct pdx_amount amount;      /* with children, including what it called */
	struct pdx_amount self;
	uint32_t event; /* in the events of the groups */
	uint32_t site;	/* one of the profile's sites that has these values */
};

/* Events of one name, from any number of captures. Different events are never added together. */
struct pdx_group_event {
	const char *name;
	bool traced;
	struct pdx_amount total;
	size_t first_row, row_count;
};

/* Rows are in the order of their event, then by falling weight and count, then by their values. */
struct pdx_groups {
	struct pdx_keys keys;
	bool children;
	PDX_VEC(struct pdx_group_event) events;
	PDX_VEC(struct pdx_group) rows;
	struct pdx_arena arena;
};

/*
 * With children, an entry is also charged to its callers and to the functions that it was inlined
 * into, once for each row however deep the recursion. On failure there is nothing to free.
 */
enum pdx_status pdx_profile_group(const struct pdx_profile *profile, const struct pdx_keys *keys,
				  bool children, struct pdx_groups *groups, struct pdx_error *err);
void pdx_groups_fini(struct pdx_groups *groups);

/* Whether any of a row's values is known. */
bool pdx_group_is_known(const struct pdx_groups *groups, const struct pdx_group *row);

/* A last column, such as the text of a source line. */
struct pdx_extra_column {
	struct pdx_column column;
	struct pdx_cell (*value)(void *context, const struct pdx_group *row);
	void *context;
};

struct pdx_groups_layout {
	bool for_people; /* share, bar and count, then the keys; else keys, count, weight, share */
	size_t top;	 /* rows of each event; 0 for all */
	bool known_only; /* leave out a row of which no value is known */
	const struct pdx_group_event *only;   /* or NULL for every event */
	const struct pdx_extra_column *extra; /* or NULL */
};

/* Fills an empty table. */
enum pdx_status pdx_groups_table(const struct pdx_groups *groups,
				 const struct pdx_groups_layout *layout, struct pdx_table *table,
				 struct pdx_error *err);

/* What a count counts: "sample" or "instruction". */
static inline const char *pdx_count_unit(bool traced)
{
	return traced ? "instruction" : "sample";
}

#endif
