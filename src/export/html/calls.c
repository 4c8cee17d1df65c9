/* The callers and callees of the hottest functions and of those around them, as in pdx calls. */
#include "analysis/calls/neighbours.h"
#include "export/html/parts.h"

enum {
	HOTTEST = 60,
	MOST_FUNCTIONS = 400,
	MOST_STEPS = 20 * 1000 * 1000, /* each function takes a pass over the stacks */
};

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

static enum pdx_status add_function(struct pdx_html_data *data, const struct pdx_cost *cost,
				    const char *symbol, struct pdx_strings *queue,
				    struct pdx_table *table, struct pdx_error *err)
{
	static const char *const roles[] = { [PDX_ROLE_FUNCTION] = "function",
					     [PDX_ROLE_CALLER] = "caller",
					     [PDX_ROLE_OUTERMOST] = "outermost",
					     [PDX_ROLE_CALLEE] = "callee" };
	struct pdx_profile *profile = &data->overview.stacks.profile;
	const struct pdx_calls_request request = { .symbol = symbol };
	PDX_CLEANUP(pdx_calls_view_fini)
	struct pdx_calls_view view = {
		.request = &request, .profile = profile, .cost = *cost, .total = data->total
	};

	PDX_TRY(pdx_calls_find_neighbours(&view, NULL, err));
	/* The function's own row goes last, so the page can tell that none of the others was cut.
	 */
	for (size_t i = 1; i <= view.neighbours.count; i++) {
		const struct pdx_neighbour *row = &view.neighbours.items[i % view.neighbours.count];
		const struct pdx_cell cells[] = {
			PDX_TEXT_CELL(symbol),
			PDX_TEXT_CELL(roles[row->role]),
			PDX_TEXT_CELL(row->name),
			PDX_COUNT_CELL(row->amount.count),
			PDX_SHARE_CELL(pdx_calls_share(&view, row->amount)),
		};

		PDX_TRY(pdx_table_add_row(table, cells, err));
		PDX_TRY(enqueue(queue, row->name, err));
	}
	return PDX_OK;
}

enum pdx_status pdx_html_add_calls(struct pdx_html_data *data, struct pdx_error *err)
{
	static const struct pdx_column columns[] = { { .name = "of" },
						     { .name = "role" },
						     { .name = "symbol" },
						     { .name = "count" },
						     { .name = "share" } };
	PDX_CLEANUP(pdx_strings_fini) struct pdx_strings queue = { 0 };
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	const struct pdx_profile *profile = &data->overview.stacks.profile;
	struct pdx_html_table wanted = { .table = &table,
					 .title = "Callers and callees",
					 .most_bytes = PDX_HTML_CALL_BYTES };
	const struct pdx_cost cost = pdx_cost_of_shares(profile);
	size_t steps =
		1 + profile->stacks.count + profile->entries.count + 8 * profile->sites.count;
	size_t most = PDX_MIN((size_t)MOST_FUNCTIONS, 1 + MOST_STEPS / steps);

	PDX_TRY(pdx_table_add_columns(&table, columns, PDX_COUNT(columns), err));
	PDX_TRY(enqueue_hottest(profile, &queue, err));
	for (uint32_t i = 0; i < most && i < pdx_strings_count(&queue); i++)
		PDX_TRY(add_function(data, &cost, pdx_strings_at(&queue, i), &queue, &table, err));
	if (pdx_strings_count(&queue) > most)
		pdx_html_omit(data, "Callers and callees: those of all but %s function%s.",
			      PDX_GROUPED(most), pdx_plural(most));
	return pdx_html_add_table(data, "calls", &wanted, err);
}
