/* The callers and callees of the hottest functions and of those around them, as in pdx calls. */
#include "analysis/calls/neighbours.h"
#include "export/html/call_counts.h"
#include "export/html/parts.h"

enum {
	HOTTEST = 60,
	MOST_FUNCTIONS = 400,
	MOST_STEPS = 20 * 1000 * 1000, /* each function takes a pass over the stacks */
};

struct listing {
	struct pdx_profile narrowed; /* borrows all but its entries, which are one function's */
	bool *is_it, *holds_it;	     /* for each site; for no stack, and then for each */
	struct pdx_strings queue;    /* of functions, in the order in which they are listed */
	struct pdx_call_counts counts;
	struct pdx_cost cost;
	struct pdx_table table;
};

static void listing_fini(struct listing *listing)
{
	pdx_vec_fini(&listing->narrowed.entries);
	pdx_strings_fini(&listing->queue);
	pdx_call_counts_fini(&listing->counts);
	pdx_table_fini(&listing->table);
}

/* Most functions are on few stacks, and to pass the others by here is far quicker. */
static bool narrow_to(struct listing *listing, const struct pdx_profile *whole, const char *symbol)
{
	bool *is_it = listing->is_it, *holds_it = listing->holds_it;

	for (size_t i = 0; i < whole->sites.count; i++)
		is_it[i] = pdx_equal(pdx_frame_name(&whole->sites.items[i]), symbol);
	for (size_t i = 0; i < whole->stacks.count; i++)
		holds_it[i + 1] = is_it[whole->stacks.items[i].site] |
				  holds_it[whole->stacks.items[i].caller + 1];
	listing->narrowed.entries.count = 0;
	pdx_vec_each (entry, &whole->entries)
		if ((is_it[entry->site] | holds_it[entry->stack + 1]) &&
		    !pdx_vec_push(&listing->narrowed.entries, *entry))
			return false;
	return true;
}

static enum pdx_status enqueue(struct pdx_strings *queue, const char *name, struct pdx_error *err)
{
	return pdx_equal(name, PDX_UNKNOWN) || pdx_intern(queue, name) ? PDX_OK
								       : pdx_fail_memory(err);
}

static enum pdx_status enqueue_hottest(const struct pdx_profile *profile, struct pdx_strings *queue,
				       struct pdx_error *err)
{
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups groups = { 0 };

	PDX_TRY(pdx_profile_group_by(profile, "symbol", &groups, err));
	for (size_t i = 0; i < groups.rows.count && i < HOTTEST; i++)
		PDX_TRY(enqueue(queue, groups.rows.items[i].values[0].text, err));
	return PDX_OK;
}

static enum pdx_status add_row(struct listing *listing, const struct pdx_calls_view *view,
			       const struct pdx_neighbour *row, struct pdx_error *err)
{
	static const char *const roles[] = { [PDX_ROLE_FUNCTION] = "function",
					     [PDX_ROLE_CALLER] = "caller",
					     [PDX_ROLE_OUTERMOST] = "outermost",
					     [PDX_ROLE_CALLEE] = "callee" };
	const struct pdx_cell cells[] = {
		PDX_TEXT_CELL(view->request->symbol),
		PDX_TEXT_CELL(roles[row->role]),
		PDX_TEXT_CELL(row->name),
		PDX_COUNT_CELL(row->amount.count),
		PDX_SHARE_CELL(pdx_calls_share(view, row->amount)),
		row->has_calls ? PDX_COUNT_CELL(row->calls) : PDX_EMPTY_CELL,
		row->tail_calls ? PDX_COUNT_CELL(row->tail_calls) : PDX_EMPTY_CELL,
	};

	PDX_TRY(pdx_table_add_row(&listing->table, cells, err));
	return enqueue(&listing->queue, row->name, err);
}

static enum pdx_status add_function(struct listing *listing, struct pdx_html_data *data,
				    const char *symbol, struct pdx_error *err)
{
	const struct pdx_calls_request request = { .symbol = symbol };
	PDX_CLEANUP(pdx_calls_view_fini)
	struct pdx_calls_view view = { .request = &request,
				       .profile = &listing->narrowed,
				       .cost = listing->cost,
				       .total = data->total };

	if (!narrow_to(listing, &data->overview.stacks.profile, symbol))
		return pdx_fail_memory(err);
	PDX_TRY(pdx_calls_find_neighbours(&view, NULL, err));
	PDX_TRY(pdx_call_counts_fill(&listing->counts, &view, err));
	/* Its own row goes last, so the page can tell that none of the others was cut. */
	for (size_t i = 1; i <= view.neighbours.count; i++)
		PDX_TRY(add_row(listing, &view, &view.neighbours.items[i % view.neighbours.count],
				err));
	return PDX_OK;
}

enum pdx_status pdx_html_add_calls(struct pdx_html_data *data, struct pdx_error *err)
{
	static const struct pdx_column columns[] = {
		{ .name = "of" },	  { .name = "role" },  { .name = "symbol" },
		{ .name = "count" },	  { .name = "share" }, { .name = "calls" },
		{ .name = "tail_calls" },
	};
	const struct pdx_profile *profile = &data->overview.stacks.profile;
	PDX_CLEANUP(listing_fini) struct listing listing = { .cost = pdx_cost_of_shares(profile) };
	struct pdx_strings *queue = &listing.queue;
	struct pdx_html_table wanted = { .table = &listing.table,
					 .title = "Callers and callees",
					 .most_bytes = PDX_HTML_CALL_BYTES };
	size_t steps =
		1 + profile->stacks.count + profile->entries.count + 8 * profile->sites.count;
	size_t most = PDX_MIN((size_t)MOST_FUNCTIONS, 1 + MOST_STEPS / steps);

	listing.narrowed = *profile;
	memset(&listing.narrowed.entries, 0, sizeof(listing.narrowed.entries));
	listing.is_it = pdx_arena_alloc(&data->arena, profile->sites.count + 1, sizeof(bool));
	listing.holds_it = pdx_arena_alloc(&data->arena, profile->stacks.count + 1, sizeof(bool));
	if (!listing.is_it || !listing.holds_it)
		return pdx_fail_memory(err);
	/* A filter by code drops edges. */
	if (data->event->has_edges && !pdx_html_is_of_some_code(data))
		PDX_TRY(pdx_call_counts_find(&listing.counts, &data->request->query->profile, err));
	PDX_TRY(pdx_table_add_columns(&listing.table, columns, PDX_COUNT(columns), err));
	PDX_TRY(enqueue_hottest(profile, queue, err));
	for (uint32_t i = 0; i < most && i < pdx_strings_count(queue); i++)
		PDX_TRY(add_function(&listing, data, pdx_strings_at(queue, i), err));
	if (pdx_strings_count(queue) > most)
		pdx_html_omit(data, "Callers and callees: those of all but %s function%s.",
			      PDX_GROUPED(most), pdx_plural(most));
	return pdx_html_add_table(data, "calls", &wanted, err);
}
