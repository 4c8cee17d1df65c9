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

/*
 * A difference of two estimates would be mostly noise, so each way into the loop is added up. What
 * ran at the site before the header, and took no branch, went on into it.
 */
static bool estimate_entries(struct pdx_hot_loops *loops, const struct pdx_profile *profile)
{
	uint64_t *going_on = calloc(profile->sites.count + 1, sizeof(*going_on));

	if (!going_on)
		return false;
	pdx_vec_each (entry, &profile->entries)
		going_on[entry->site] += entry->count;
	pdx_vec_each (edge, &profile->edges) {
		const struct pdx_site *to = &profile->sites.items[edge->to];
		bool calls = pdx_branch_is_near_call(edge->kind);

		going_on[edge->from] -= PDX_MIN(going_on[edge->from], edge->count);
		if (!to->loop || to->address != to->loop->header)
			continue;
		if (edge->kind == PDX_INSN_RETURN
			    ? !to->loop->falls_into_header
			    : calls || !pdx_loop_contains(to->loop,
							  profile->sites.items[edge->from].loop))
			loops->by_index[to->loop->index].entries += edge->count;
	}
	for (size_t i = 1; i < profile->sites.count; i++) {
		const struct pdx_site *site = &profile->sites.items[i];

		if (site->loop && site->address == site->loop->header &&
		    !site->loop->falls_into_header && site[-1].binary == site->binary &&
		    site[-1].symbol_start == site->symbol_start)
			loops->by_index[site->loop->index].entries += going_on[i - 1];
	}
	free(going_on);
	return true;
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
	if (!(loops->by_index = pdx_arena_alloc(&loops->arena, profile->loop_count + 1,
						sizeof(*loops->by_index))))
		return pdx_fail_memory(err);
	pdx_vec_each (entry, &profile->entries)
		add_entry(loops, &profile->sites.items[entry->site], pdx_entry_amount(entry));
	loops->trips_estimated =
		loops->event && pdx_is_estimate(loops->event->name, loops->event->traced);
	if (!loops->trips_estimated)
		count_entries(loops, profile);
	else if (!estimate_entries(loops, profile))
		return pdx_fail_memory(err);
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

struct loop_place {
	struct loop_place_key {
		uint64_t binary, header;
	} key;
	const struct pdx_hot_loop *hot;
};

/* Gives the loops that were sampled the trips of the same loops in the estimate. */
static enum pdx_status borrow_trips(struct pdx_hot_loops *loops, const struct pdx_profile *estimate,
				    struct pdx_error *err)
{
	PDX_CLEANUP(pdx_hot_loops_fini) struct pdx_hot_loops estimated = { 0 };
	PDX_CLEANUP(pdx_map_fini) struct pdx_map places = PDX_MAP(struct loop_place);

	PDX_TRY(pdx_hot_loops_count(&estimated, estimate, err));
	pdx_vec_each (row, &estimated.rows) {
		struct loop_place_key key = { (*row)->site->binary, (*row)->loop->header };
		struct loop_place *place = pdx_map_insert(&places, &key, NULL);

		if (!place)
			return pdx_fail_memory(err);
		place->hot = *row;
	}
	pdx_vec_each (row, &loops->rows) {
		struct pdx_hot_loop *hot = &loops->by_index[(*row)->loop->index];
		const struct loop_place *place = pdx_map_find(
			&places, &(struct loop_place_key){ hot->site->binary, hot->loop->header });

		hot->entries = place ? place->hot->entries : 0;
		hot->iterations = place ? place->hot->iterations : 0;
	}
	loops->trips_known = loops->trips_estimated = true;
	return PDX_OK;
}

enum pdx_status pdx_hot_loops_query(struct pdx_hot_loops *loops, struct pdx_input *input,
				    struct pdx_query *query, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_query_fini)
	struct pdx_query estimate =
		pdx_query_for_estimate(query, PDX_DETAIL_LOOPS | PDX_DETAIL_EDGES);

	query->details |= PDX_DETAIL_LOOPS | PDX_DETAIL_FRAMES | PDX_DETAIL_EDGES;
	query->one_event = true;
	PDX_TRY(pdx_input_query_beside(input, query, &estimate, err));
	PDX_TRY(pdx_hot_loops_count(loops, &query->profile, err));
	if (!loops->trips_known && estimate.profile.entries.count)
		PDX_TRY(borrow_trips(loops, &estimate.profile, err));
	/* A condition on instructions may leave out a header or its branches. */
	loops->trips_known &= !query->filter.where.count;
	return PDX_OK;
}

void pdx_hot_loops_fini(struct pdx_hot_loops *loops)
{
	pdx_vec_fini(&loops->rows);
	pdx_arena_fini(&loops->arena);
}
