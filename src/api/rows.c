#include "api/handles.h"

struct pdx_rows {
	struct pdx_row *items;
	size_t count;
	struct pdx_arena arena; /* the items, and the values that are not the profile's strings */
};

static enum pdx_status choose_keys(const struct pdx_profile_handle *handle, const char *list,
				   struct pdx_keys *keys, struct pdx_error *err)
{
	if (!list) {
		*keys = handle->grouping.keys;
		return PDX_OK;
	}
	PDX_TRY(pdx_keys_parse(keys, list, err));
	for (size_t i = 0; i < keys->count; i++)
		if (pdx_keys_find(&handle->grouping.keys, keys->items[i]->name) < 0)
			return pdx_fail(err, PDX_USAGE,
					"the key '%s' was not given to pdx_profile_new()",
					keys->items[i]->name);
	return PDX_OK;
}

/* False if memory ran out. */
static bool spell(struct pdx_arena *arena, const struct pdx_cell *cell, const char **text)
{
	if (cell->type == PDX_CELL_TEXT) {
		*text = pdx_cell_is_unknown(cell) ? NULL : cell->text;
		return true;
	}
	*text = pdx_arena_string(arena, pdx_cell_text(cell, 0, (char[PDX_CELL_TEXT_SIZE]){ 0 }));
	return *text != NULL;
}

static bool add_row(struct pdx_rows *rows, const struct pdx_groups *groups,
		    const struct pdx_group *group)
{
	const struct pdx_group_event *event = &groups->events.items[group->event];
	const char **values = pdx_arena_alloc(&rows->arena, groups->keys.count, sizeof(*values));
	size_t count = groups->metrics.count;
	double *metrics = pdx_arena_alloc(&rows->arena, 2 * count, sizeof(*metrics));

	if (!values || !metrics)
		return false;
	for (size_t i = 0; i < count; i++) {
		const struct pdx_metric *metric = &groups->metrics.items[i];

		metrics[i] = pdx_metric_real(pdx_metric_cell(metric, group->sums, event->totals));
		metrics[count + i] =
			pdx_metric_real(pdx_metric_cell(metric, group->selves, event->totals));
	}
	for (size_t i = 0; i < groups->keys.count; i++)
		if (!spell(&rows->arena, &group->values[i], &values[i]))
			return false;
	rows->items[rows->count++] = (struct pdx_row){
		.event = event->name,
		.values = values,
		.count = group->amount.count,
		.weight = group->amount.weight,
		.self_count = group->selves->count,
		.self_weight = group->selves->weight,
		.share = pdx_amount_share(group->amount, event->totals[0]),
		.traced = event->traced,
		.metrics = metrics,
		.self_metrics = metrics + count,
	};
	return true;
}

static enum pdx_status fill(struct pdx_rows *rows, const struct pdx_profile_handle *handle,
			    const char *list, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups groups = { 0 };
	struct pdx_grouping grouping = handle->grouping;

	grouping.keys.count = 0;
	PDX_TRY(choose_keys(handle, list, &grouping.keys, err));
	PDX_TRY(pdx_profile_group(&handle->profile, &grouping, &groups, err));
	rows->items = pdx_arena_alloc(&rows->arena, groups.rows.count + 1, sizeof(*rows->items));
	if (!rows->items)
		return pdx_fail_memory(err);
	pdx_vec_each (group, &groups.rows)
		if (!add_row(rows, &groups, group))
			return pdx_fail_memory(err);
	return PDX_OK;
}

enum pdx_status pdx_rows_new(struct pdx_rows **rows, const struct pdx_profile *profile,
			     const char *keys, struct pdx_error *err)
{
	const struct pdx_profile_handle *handle = (const struct pdx_profile_handle *)profile;
	struct pdx_rows *made = calloc(1, sizeof(*made));
	enum pdx_status status = made ? fill(made, handle, keys, err) : pdx_fail_memory(err);

	*rows = status == PDX_OK ? made : NULL;
	if (status != PDX_OK)
		pdx_rows_free(made);
	return status;
}

void pdx_rows_free(struct pdx_rows *rows)
{
	if (rows)
		pdx_arena_fini(&rows->arena);
	free(rows);
}

size_t pdx_rows_count(const struct pdx_rows *rows)
{
	return rows->count;
}

const struct pdx_row *pdx_rows_at(const struct pdx_rows *rows, size_t index)
{
	return index < rows->count ? &rows->items[index] : NULL;
}
