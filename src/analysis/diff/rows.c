#include "analysis/diff/rows.h"

#include "base/bisect.h"

static int compare_values(const struct pdx_group *a, const struct pdx_group *b,
			  const struct pdx_groups *groups)
{
	int order = 0;

	for (size_t i = 0; !order && i < groups->keys.count; i++)
		order = pdx_cell_compare(&a->values[i], &b->values[i]);
	return order;
}

static int compare_indexed(const void *left, const void *right, void *index)
{
	return compare_values(*(const struct pdx_group *const *)left,
			      *(const struct pdx_group *const *)right,
			      ((const struct pdx_row_index *)index)->groups);
}

enum pdx_status pdx_row_index_init(struct pdx_row_index *index, const struct pdx_groups *groups,
				   struct pdx_error *err)
{
	index->groups = groups;
	if (!(index->by_values = calloc(groups->rows.count + 1, sizeof(*index->by_values))))
		return pdx_fail_memory(err);
	for (size_t i = 0; i < groups->rows.count; i++)
		index->by_values[i] = &groups->rows.items[i];
	qsort_r(index->by_values, groups->rows.count, sizeof(*index->by_values), compare_indexed,
		index);
	return PDX_OK;
}

void pdx_row_index_fini(struct pdx_row_index *index)
{
	free(index->by_values);
}

size_t pdx_row_index_find(const struct pdx_row_index *index, const struct pdx_group *row)
{
	const struct pdx_groups *groups = index->groups;
	size_t count = groups->rows.count;
	size_t at = pdx_bisect(i, 0, count, compare_values(index->by_values[i], row, groups) < 0);

	if (at == count || compare_values(index->by_values[at], row, groups))
		return count;
	return (size_t)(index->by_values[at] - groups->rows.items);
}

static bool same_name(const char *a, const char *b)
{
	return a == b || (a && b && pdx_equal(a, b));
}

size_t pdx_groups_find_event(const struct pdx_groups *groups, const char *name)
{
	size_t i = 0;

	while (i < groups->events.count && !same_name(groups->events.items[i].name, name))
		i++;
	return i;
}

static enum pdx_status check_alike(const struct pdx_groups *sum, const struct pdx_groups *more,
				   struct pdx_error *err)
{
	bool alike = sum->metrics.measure_count == more->metrics.measure_count;

	for (size_t i = 1; alike && i < sum->metrics.measure_count; i++)
		alike = same_name(sum->metrics.measures[i].event, more->metrics.measures[i].event);
	if (!alike)
		return pdx_fail(
			err, PDX_UNSUPPORTED,
			"its metrics come from other events than those of the runs before it");
	if (pdx_keys_find(&sum->keys, "event") >= 0 ||
	    same_name(sum->events.items->name, more->events.items->name))
		return PDX_OK;
	return pdx_fail(
		err, PDX_UNSUPPORTED,
		"it counts %.200s, and the runs before it %.200s; record all alike, or choose with --event",
		more->events.items->name, sum->events.items->name);
}

static void add_sums(struct pdx_amount *sums, const struct pdx_amount *more, size_t count)
{
	for (size_t i = 0; i < count; i++)
		pdx_amount_add(&sums[i], more[i]);
}

static int compare_rows(const void *left, const void *right, void *groups)
{
	const struct pdx_group *a = left, *b = right;

	return a->event != b->event ? PDX_COMPARE(a->event, b->event)
				    : compare_values(a, b, groups);
}

/* Makes one row of each pair with the same values. False if memory ran out. */
static bool fold_rows(struct pdx_groups *sum)
{
	size_t measures = sum->metrics.measure_count, kept = 0;
	struct pdx_group *rows = sum->rows.items;

	if (sum->rows.count)
		qsort_r(rows, sum->rows.count, sizeof(*rows), compare_rows, sum);
	pdx_vec_each (event, &sum->events)
		event->row_count = 0;
	for (size_t i = 0; i < sum->rows.count; i++) {
		struct pdx_group_event *event = &sum->events.items[rows[i].event];

		if (!kept || compare_rows(&rows[kept - 1], &rows[i], sum)) {
			if (!event->row_count++)
				event->first_row = kept;
			rows[kept++] = rows[i];
			continue;
		}

		struct pdx_amount *sums =
			pdx_arena_copy(&sum->arena, rows[i].sums, measures * sizeof(*sums));

		if (!sums)
			return false;
		add_sums(sums, rows[kept - 1].sums, measures);
		rows[kept - 1].sums = sums;
	}
	sum->rows.count = kept;
	return true;
}

enum pdx_status pdx_groups_add(struct pdx_groups *sum, const struct pdx_groups *more,
			       struct pdx_error *err)
{
	if (!sum->events.count) {
		sum->keys = more->keys;
		sum->metrics = more->metrics;
	} else if (more->events.count) {
		PDX_TRY(check_alike(sum, more, err));
	}
	pdx_vec_each (event, &more->events) {
		struct pdx_group_event empty = { .name = event->name, .traced = event->traced };
		size_t at = pdx_groups_find_event(sum, event->name);

		if (at == sum->events.count && !pdx_vec_push(&sum->events, empty))
			return pdx_fail_memory(err);
		add_sums(sum->events.items[at].totals, event->totals, sum->metrics.measure_count);
		for (size_t i = 0; i < event->row_count; i++) {
			const struct pdx_group *own = &more->rows.items[event->first_row + i];
			struct pdx_group row = { .values = own->values,
						 .sums = own->sums,
						 .event = (uint32_t)at };

			if (!pdx_vec_push(&sum->rows, row))
				return pdx_fail_memory(err);
		}
	}
	return fold_rows(sum) ? PDX_OK : pdx_fail_memory(err);
}
