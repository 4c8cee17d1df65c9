#include "profile/query/group_table.h"

#include "output/colour.h"
#include "output/diagnostics.h"
#include "output/escape.h"
#include "output/real.h"

enum { MOST_COLUMNS = PDX_MOST_KEYS + 2 * PDX_MOST_METRICS + 1 };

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

static void put_metrics(struct line *line, const struct pdx_groups *groups,
			const struct pdx_group *row, const struct pdx_amount *totals)
{
	for (int self = 0; self <= groups->children; self++) {
		for (size_t i = 0; i < groups->metrics.count; i++) {
			const struct pdx_metric *metric = &groups->metrics.items[i];

			put(line, pdx_metric_column(metric, self),
			    pdx_metric_cell(metric, self ? row->selves : row->sums, totals));
		}
	}
}

static void fill_line(struct line *line, const struct pdx_groups *groups,
		      const struct pdx_groups_layout *layout, const struct pdx_group *row,
		      const struct pdx_amount *totals)
{
	line->count = 0;
	if (layout->for_people && groups->metrics.chosen) {
		put_metrics(line, groups, row, totals);
	} else if (layout->for_people) {
		put(line, (struct pdx_column){ .name = "share", .bar = true },
		    PDX_SHARE_CELL(pdx_amount_share(row->amount, totals[0])));
		if (groups->children)
			put(line, (struct pdx_column){ .name = "self" },
			    PDX_SHARE_CELL(pdx_amount_share(row->selves[0], totals[0])));
		put(line, (struct pdx_column){ .name = "count" },
		    PDX_COUNT_CELL(row->amount.count));
	}
	for (size_t i = 0; i < groups->keys.count; i++)
		put(line, (struct pdx_column){ .name = groups->keys.items[i]->name },
		    row->values[i]);
	if (!layout->for_people)
		put_metrics(line, groups, row, totals);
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
		fill_line(&line, groups, layout, row, event->totals);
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
	static const struct pdx_amount nothing[PDX_MOST_MEASURES];
	const struct pdx_group no_row = { .values = no_values, .sums = nothing, .selves = nothing };
	struct line header;

	fill_line(&header, groups, layout, &no_row, nothing);
	if (layout->extra)
		put(&header, layout->extra->column, PDX_EMPTY_CELL);
	PDX_TRY(pdx_table_add_columns(table, header.columns, header.count, err));
	pdx_vec_each (event, &groups->events)
		PDX_TRY(add_rows(groups, layout, event, table, err));
	return PDX_OK;
}

static void write_title(const struct pdx_groups *groups, const struct pdx_group_event *event,
			struct pdx_out *out)
{
	uint64_t count = event->totals[0].count;

	if (!groups->metrics.chosen || groups->events.count > 1) {
		pdx_out_printf(out, "%s %s%s %s ", PDX_GROUPED(count),
			       pdx_count_unit(event->traced), pdx_plural(count),
			       pdx_counted_by(event->name, event->traced));
		pdx_write_plain(out, event->name);
		return;
	}
	for (size_t i = 0; i < groups->metrics.count; i++) {
		const struct pdx_metric *metric = &groups->metrics.items[i];
		struct pdx_cell total = pdx_metric_cell(metric, event->totals, event->totals);
		char text[PDX_CELL_TEXT_SIZE];

		pdx_out_string(out, i ? ", " : "In all: ");
		pdx_write_plain(out, metric->name);
		pdx_out_printf(out, " %s",
			       total.type == PDX_CELL_EMPTY ? "unknown"
			       : metric->nanoseconds
				       ? PDX_DURATION(total.count)
				       : pdx_cell_text(&total,
						       pdx_metric_column(metric, false).decimals,
						       text));
	}
}

static void write_rest(const struct pdx_groups *groups, const struct pdx_group_event *event,
		       size_t shown, struct pdx_out *out)
{
	size_t left_out = event->row_count - shown;
	struct pdx_amount rest = { 0 };

	pdx_out_printf(out, "... and %s more row%s", PDX_GROUPED(left_out), pdx_plural(left_out));
	for (size_t i = shown; i < event->row_count; i++)
		pdx_amount_add(&rest, groups->rows.items[event->first_row + i].selves[0]);
	if (!groups->metrics.chosen)
		pdx_out_printf(out, " with %.2f%%", 100 * pdx_amount_share(rest, event->totals[0]));
	pdx_out_string(out, "; --top 0 shows all");
}

void pdx_groups_write_text(const struct pdx_groups *groups, const struct pdx_table *table,
			   size_t top, bool colour, struct pdx_out *out)
{
	struct pdx_table part = *table; /* one event's rows */

	pdx_vec_each (event, &groups->events) {
		size_t shown = top ? PDX_MIN(top, event->row_count) : event->row_count;

		pdx_out_string(out, event == groups->events.items ? "" : "\n");
		pdx_paint(out, colour, PDX_BOLD);
		write_title(groups, event, out);
		pdx_paint(out, colour, PDX_PLAIN);
		pdx_out_string(out, shown ? "\n\n" : "\n");
		if (!shown)
			continue;
		part.cells.count = shown * part.columns.count;
		pdx_table_write_text(&part, &(struct pdx_table_style){ .colour = colour }, out);
		part.cells.items += part.cells.count;
		if (shown == event->row_count)
			continue;
		pdx_paint(out, colour, PDX_DIM);
		write_rest(groups, event, shown, out);
		pdx_paint(out, colour, PDX_PLAIN);
		pdx_out_char(out, '\n');
	}
}

void pdx_json_keys(struct pdx_json *json, const struct pdx_keys *keys)
{
	pdx_json_array(json, "keys");
	for (size_t i = 0; i < keys->count; i++)
		pdx_json_string(json, NULL, keys->items[i]->name);
	pdx_json_end_array(json);
}

void pdx_json_metrics(struct pdx_json *json, const struct pdx_metrics *metrics)
{
	if (!metrics->chosen)
		return;
	pdx_json_array(json, "metrics");
	for (size_t i = 0; i < metrics->count; i++)
		pdx_json_string(json, NULL, metrics->items[i].name);
	pdx_json_end_array(json);
}

static void write_json_totals(struct pdx_json *json, const struct pdx_metrics *metrics,
			      const struct pdx_amount *totals)
{
	pdx_json_object(json, "totals");
	for (size_t i = 0; i < metrics->count; i++) {
		struct pdx_cell total = pdx_metric_cell(&metrics->items[i], totals, totals);

		pdx_json_cell(json, metrics->items[i].name, &total);
	}
	pdx_json_end_object(json);
}

void pdx_groups_write_json(const struct pdx_groups *groups, const struct pdx_table *table,
			   const struct pdx_diagnostics *diags, struct pdx_out *out)
{
	struct pdx_json json = { .out = out };
	uint64_t total = 0;

	pdx_json_document(&json, "profile");
	pdx_json_keys(&json, &groups->keys);
	pdx_json_metrics(&json, &groups->metrics);
	pdx_json_array(&json, "events");
	pdx_vec_each (event, &groups->events) {
		pdx_json_row(&json, NULL);
		pdx_json_string(&json, "name", event->name);
		pdx_json_bool(&json, "traced",
			      event->traced && !pdx_is_estimate(event->name, true));
		if (pdx_is_estimate(event->name, event->traced))
			pdx_json_bool(&json, "estimated", true);
		pdx_json_count(&json, "count", event->totals[0].count);
		pdx_json_count(&json, "weight", event->totals[0].weight);
		if (groups->metrics.chosen)
			write_json_totals(&json, &groups->metrics, event->totals);
		pdx_json_end_object(&json);
		total = pdx_saturating_add(total, event->totals[0].count);
	}
	pdx_json_end_array(&json);
	pdx_json_count(&json, "total", total);
	pdx_json_bool(&json, "partial", diags->partial);
	pdx_table_write_json(table, &(struct pdx_table_style){ 0 }, "rows", &json);
	pdx_json_diagnostics(&json, diags);
	pdx_json_end_object(&json);
}
