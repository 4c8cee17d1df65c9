#include "analysis/loops/loops.h"

static void add_entry(struct pdx_hot_loops *loops, const struct pdx_site *site,
		      struct pdx_amount amount)
{
	pdx_amount_add(&loops->total, amount);
	if (!site->loop)
		return;

	struct pdx_hot_loop *innermost = &loops->by_index[site->loop->index];

	pdx_amount_add(&loops->in_loops, amount);
	pdx_amount_add(&innermost->self, amount);
	if (site->address == site->loop->header)
		innermost->iterations += amount.count;
	for (const struct pdx_loop *loop = site->loop; loop; loop = loop->parent) {
		struct pdx_hot_loop *hot = &loops->by_index[loop->index];

		hot->loop = loop;
		hot->site = site;
		pdx_amount_add(&hot->amount, amount);
	}
}

/*
 * A header is reached by branches, which edges count, and from the instruction before it. If that
 * is in the loop, every entry is a branch. Otherwise every repetition is one, and the entries are
 * the rest. A return or an interrupt's end only resumes the instruction before.
 */
static void count_entries(struct pdx_hot_loops *loops, const struct pdx_profile *profile)
{
	for (uint32_t i = 0; i < profile->loop_count; i++) {
		struct pdx_hot_loop *hot = &loops->by_index[i];

		if (hot->loop && !hot->loop->falls_into_header)
			hot->entries = hot->iterations;
	}
	pdx_vec_each (edge, &profile->edges) {
		const struct pdx_site *to = &profile->sites.items[edge->to];

		if (!to->loop || to->address != to->loop->header ||
		    (edge->kind != PDX_INSN_JUMP && edge->kind != PDX_INSN_CONDITIONAL &&
		     edge->kind != PDX_INSN_INDIRECT_JUMP))
			continue;

		struct pdx_hot_loop *hot = &loops->by_index[to->loop->index];
		bool repeats = pdx_loop_contains(to->loop, profile->sites.items[edge->from].loop);

		if (to->loop->falls_into_header)
			hot->entries += repeats ? 0 : edge->count;
		else if (repeats)
			hot->entries -= PDX_MIN(hot->entries, edge->count);
	}
}

/* Compares the loops around the two that are siblings. */
static int compare_rows(const void *left, const void *right)
{
	const struct pdx_hot_loop *a = *(const struct pdx_hot_loop *const *)left;
	const struct pdx_hot_loop *b = *(const struct pdx_hot_loop *const *)right;
	int by_depth = PDX_COMPARE(a->depth, b->depth);

	while (a->parent != b->parent)
		if (a->depth > b->depth)
			a = a->parent;
		else
			b = b->parent;
	if (a == b)
		return by_depth;

	int order = pdx_compare_amounts(a->amount, b->amount);

	return order ? order : PDX_COMPARE(a, b);
}

enum pdx_status pdx_hot_loops_count(struct pdx_hot_loops *loops, const struct pdx_profile *profile,
				    struct pdx_error *err)
{
	loops->event = profile->events.count ? profile->events.items : NULL;
	loops->trips_known = loops->event && loops->event->has_edges;
	if (!(loops->by_index = calloc(profile->loop_count + 1, sizeof(*loops->by_index))))
		return pdx_fail_memory(err);
	pdx_vec_each (entry, &profile->entries)
		add_entry(loops, &profile->sites.items[entry->site], pdx_entry_amount(entry));
	count_entries(loops, profile);
	for (uint32_t i = 0; i < profile->loop_count; i++) {
		struct pdx_hot_loop *hot = &loops->by_index[i];

		if (!hot->loop)
			continue;
		if (hot->loop->parent) {
			hot->parent = &loops->by_index[hot->loop->parent->index];
			hot->depth = hot->parent->depth + 1;
		}
		if (!pdx_vec_push(&loops->rows, hot))
			return pdx_fail_memory(err);
	}
	pdx_vec_sort(&loops->rows, compare_rows);
	return PDX_OK;
}

enum pdx_status pdx_hot_loops_query(struct pdx_hot_loops *loops, struct pdx_input *input,
				    struct pdx_query *query, struct pdx_error *err)
{
	query->details |= PDX_DETAIL_LOOPS | PDX_DETAIL_FRAMES | PDX_DETAIL_EDGES;
	query->one_event = true;
	PDX_TRY(pdx_input_query(input, query, err));
	PDX_TRY(pdx_hot_loops_count(loops, &query->profile, err));
	/* A condition on instructions may leave out a header or its branches. */
	loops->trips_known &= !query->filter.where.count;
	return PDX_OK;
}

void pdx_hot_loops_fini(struct pdx_hot_loops *loops)
{
	pdx_vec_fini(&loops->rows);
	free(loops->by_index);
}
