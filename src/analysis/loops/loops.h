/* The loops of a profile, with what was counted in each. */
#ifndef PDX_ANALYSIS_LOOPS_LOOPS_H
#define PDX_ANALYSIS_LOOPS_LOOPS_H

#include "profile/input.h"

struct pdx_hot_loop {
	const struct pdx_loop *loop;
	const struct pdx_site *site; /* one in it */
	const struct pdx_hot_loop *parent;
	unsigned depth;			/* 0 for an outermost one */
	struct pdx_amount amount, self; /* with and without inner loops; never with callees */
	uint64_t entries, iterations;	/* if the trips are known */
};

/* Zeroed, it is empty. It borrows from the profile. */
struct pdx_hot_loops {
	const struct pdx_profile_event *event; /* NULL if there is none */
	struct pdx_amount total, in_loops;
	bool trips_known, trips_estimated;
	struct pdx_hot_loop *by_index;
	struct pdx_arena arena;

	/* The hottest first, each followed by its inner loops. */
	PDX_VEC(const struct pdx_hot_loop *) rows;
};

/* Runs the query on a recording, and counts. Finish the loops whether or not this works. */
enum pdx_status pdx_hot_loops_query(struct pdx_hot_loops *loops, struct pdx_input *input,
				    struct pdx_query *query, struct pdx_error *err);

/* Counts the loops that have been found in a profile of one event. */
enum pdx_status pdx_hot_loops_count(struct pdx_hot_loops *loops, const struct pdx_profile *profile,
				    struct pdx_error *err);
void pdx_hot_loops_fini(struct pdx_hot_loops *loops);

/* Fills an empty table with the columns of docs/loops.md. top is 0 for all rows. */
enum pdx_status pdx_hot_loops_table(const struct pdx_hot_loops *loops, size_t top,
				    struct pdx_table *table, struct pdx_error *err);

/* The text shows the `top` hottest loops, with those around them. */
enum pdx_status pdx_hot_loops_write_text(const struct pdx_hot_loops *loops, size_t top,
					 bool whole_names, bool colour, struct pdx_out *out,
					 struct pdx_error *err);
void pdx_hot_loops_write_json(const struct pdx_hot_loops *loops, const struct pdx_table *table,
			      const struct pdx_diagnostics *diags, struct pdx_out *out);

/* The falling order of amounts. */
static inline int pdx_compare_amounts(struct pdx_amount a, struct pdx_amount b)
{
	return a.weight != b.weight ? PDX_COMPARE(b.weight, a.weight)
				    : PDX_COMPARE(b.count, a.count);
}

#endif
