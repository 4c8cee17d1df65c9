/* Groups as a table. */
#include "profile/query/group.h"

enum { MOST_COLUMNS = PDX_MOST_KEYS + 7 };

/* One row, with the columns that its cells belong to. */
struct line {
	struct pdx_column columns[MOST_COLUMNS];
	struct pdx_cell cells[MOST_COLUMNS];
	size_t count;
};

static void put(struct line *line, struct pdx_column column, struct pdx_cell cell)
{
	line->columns[line->count] = column;
	line->cells[line->count++] = cell;
}

static void put_named(struct line *line, const char *name, struct pdx_cell cell)
{
	put(line, (struct pdx_column){ .name = name }, cell);
}

static void fill_line(struct line *line, const struct pdx_groups *groups,
		      const struct pdx_groups_layout *layout, const struct pdx_group *row,
		      struct pdx_amount total)
{
	struct pdx_cell share = PDX_SHARE_CELL(pdx_amount_share(row->amount, total));
	struct pdx_cell self_share = PDX_SHARE_CELL(pdx_amount_share(row->self, total));

	line->count = 0;
	if (layout->for_people) {
		put(line, (struct pdx_column){ .name = "share", .bar = true }, share);
		if (groups->children)
			put_named(line, "self", self_share);
		put_named(line, "count", PDX_COUNT_CELL(row->amount.count));
	}
	for (size_t i = 0; i < groups->keys.count; i++)
		put_named(line, groups->keys.items[i]->name, row->values[i]);
	if (layout->for_people)
		return;
	put_named(line, "count", PDX_COUNT_CELL(row->amount.count));
	put_named(line, "weight", PDX_COUNT_CELL(row->amount.weight));
	put_named(line, "share", share);
	if (!groups->children)
		return;
	put_named(line, "self_count", PDX_COUNT_CELL(row->self.count));
	put_named(line, "self_weight", PDX_COUNT_CELL(row->self.weight));
	put_named(line, "self_share", self_share);
}

bool pdx_group_is_known(const struct pdx_groups *groups, const struct pdx_group *row)
{
	for (size_t i = 0; i < groups->keys.count; i++)
		if (!pdx_cell_is_unknown(&row->values[i]))
			return true;
	return false;
}

static enum pdx_status add_rows(const struct pdx_groups *groups,
				const struct pdx_groups_layout *layout,
				const struct pdx_group_event *event, struct pdx_table *table,
				struct pdx_error *err)
{
	const struct pdx_extra_column *extra = layout->extra;
	size_t wanted = layout->top ? layout->top : SIZE_MAX;
	struct line line;

	for (size_t i = 0; i < event->row_count && wanted; i++) {
		const struct pdx_group *row = &groups->rows.items[event->first_row + i];

		if (layout->known_only && !pdx_group_is_known(groups, row))
			continue;
		wanted--;
		fill_line(&line, groups, layout, row, event->total);
		if (extra)
			put(&line, extra->column, extra->value(extra->context, row));
		PDX_TRY(pdx_table_add_row(table, line.cells, err));
	}
	return PDX_OK;
}

enum pdx_status pdx_groups_table(const struct pdx_groups *groups,
				 const struct pdx_groups_layout *layout, struct pdx_table *table,
				 struct pdx_error *err)
{
	static const struct pdx_cell no_values[PDX_MOST_KEYS];
	const struct pdx_group no_row = { .values = no_values };
	struct line header;

	fill_line(&header, groups, layout, &no_row, no_row.amount);
	if (layout->extra)
		put(&header, layout->extra->column, PDX_EMPTY_CELL);
	PDX_TRY(pdx_table_add_columns(table, header.columns, header.count, err));
	pdx_vec_each (event, &groups->events)
		if (!layout->only || layout->only == event)
			PDX_TRY(add_rows(groups, layout, event, table, err));
	return PDX_OK;
}
