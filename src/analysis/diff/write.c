#include "analysis/diff/write.h"

#include <math.h>

#include "base/number.h"
#include "output/diagnostics.h"
#include "output/escape.h"
#include "output/short_names.h"
#include "profile/query/group_table.h"

static const char *const verdict_names[] = { [PDX_UNCHANGED] = "unchanged",
					     [PDX_WITHIN_ERROR] = "within_error",
					     [PDX_INCREASE] = "increase",
					     [PDX_DECREASE] = "decrease" };

enum { MOST_CELLS = PDX_MOST_KEYS + 2 * PDX_MOST_METRICS + 3 };

/* In text, a smaller one keeps its decimals, or the change beside it would look wrong. */
enum { LEAST_ROUNDED_MEAN = 10 };

/* For programs, after the keys and the metrics. */
static const struct pdx_column data_columns[] = { { .name = "change" },
						  { .name = "impact" },
						  { .name = "verdict" } };

/* For people, before the metrics and the keys. */
static const struct pdx_column text_columns[] = { { .name = " impact" },
						  { .name = "  change" },
						  { .name = "" } };

/* People are spared the weight, unless they chose it. */
static bool is_shown(const struct pdx_metrics *metrics, size_t index, bool for_people)
{
	return metrics->chosen || !for_people || !pdx_equal(metrics->items[index].name, "weight");
}

static enum pdx_status add_metric_columns(struct pdx_table *table,
					  const struct pdx_metrics *metrics, bool for_people,
					  struct pdx_error *err)
{
	for (size_t i = 0; i < 2 * metrics->count; i++) {
		struct pdx_column column = pdx_metric_column(&metrics->items[i / 2], false);

		column.name =
			pdx_arena_printf(&table->arena, "%s%c%c", column.name,
					 for_people ? ' ' : '_', (for_people ? "AB" : "ab")[i % 2]);
		if (!column.name)
			return pdx_fail_memory(err);
		if (is_shown(metrics, i / 2, for_people))
			PDX_TRY(pdx_table_add_columns(table, &column, 1, err));
	}
	return PDX_OK;
}

/* To the nearest whole number, but 0 only for nothing. */
static uint64_t mean_of(const struct pdx_diff_side *side, uint64_t sum)
{
	uint64_t mean = sum / side->run_count + (sum % side->run_count > (side->run_count - 1) / 2);

	return PDX_MAX(mean, PDX_MIN(sum, 1));
}

static struct pdx_cell metric_cell(const struct pdx_diff_side *side, size_t index,
				   const struct pdx_amount *sums, bool for_people)
{
	const struct pdx_metric *metric = &side->groups->metrics.items[index];
	uint64_t sum = pdx_operand_value(metric->value, sums);

	if (metric->form != PDX_METRIC_SUM)
		return pdx_metric_cell(metric, sums, side->event->totals);
	if (for_people && !metric->nanoseconds && sum % side->run_count &&
	    sum / side->run_count < LEAST_ROUNDED_MEAN)
		return PDX_REAL_CELL(fmax((double)sum / (double)side->run_count, 0.01));
	return PDX_COUNT_CELL(mean_of(side, sum));
}

/* Returns the end of the cells. */
static struct pdx_cell *put_metrics(struct pdx_cell *cells, const struct pdx_diff_event *event,
				    const struct pdx_diff_row *row, bool for_people)
{
	const struct pdx_metrics *a = &event->a.groups->metrics;

	for (size_t i = 0; i < a->count; i++) {
		if (!is_shown(a, i, for_people))
			continue;
		*cells++ = metric_cell(&event->a, i, row->sums_a, for_people);
		*cells++ = metric_cell(&event->b, i, row->sums_b, for_people);
	}
	return cells;
}

static enum pdx_status add_key_columns(struct pdx_table *table, const struct pdx_keys *keys,
				       struct pdx_error *err)
{
	for (size_t i = 0; i < keys->count; i++)
		PDX_TRY(pdx_table_add_columns(
			table, &(struct pdx_column){ .name = keys->items[i]->name }, 1, err));
	return PDX_OK;
}

static enum pdx_status add_data_row(struct pdx_table *table, const struct pdx_diff_event *event,
				    const struct pdx_diff_row *row, size_t keys,
				    struct pdx_error *err)
{
	struct pdx_cell cells[MOST_CELLS], *rest = put_metrics(cells + keys, event, row, false);

	memcpy(cells, row->values, keys * sizeof(*cells));
	rest[0] = isnan(row->change) ? PDX_EMPTY_CELL : PDX_REAL_CELL(row->change);
	rest[1] = PDX_REAL_CELL(row->impact);
	rest[2] = PDX_TEXT_CELL(verdict_names[row->verdict]);
	return pdx_table_add_row(table, cells, err);
}

static enum pdx_status data_table(const struct pdx_diff_report *report, struct pdx_table *table,
				  struct pdx_error *err)
{
	const struct pdx_diff *diff = report->diff;
	size_t top = report->style.top ? report->style.top : SIZE_MAX;

	PDX_TRY(add_key_columns(table, &diff->keys, err));
	PDX_TRY(add_metric_columns(table, diff->metrics, false, err));
	PDX_TRY(pdx_table_add_columns(table, data_columns, PDX_COUNT(data_columns), err));
	pdx_vec_each (event, &diff->events)
		for (size_t i = 0; i < event->row_count && i < top; i++)
			PDX_TRY(add_data_row(table, event, &diff->rows.items[event->first_row + i],
					     diff->keys.count, err));
	return PDX_OK;
}

enum pdx_status pdx_diff_write_csv(const struct pdx_diff_report *report, struct pdx_out *out,
				   struct pdx_error *err)
{
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };

	PDX_TRY(data_table(report, &table, err));
	pdx_table_write_csv(&table, &(struct pdx_table_style){ 0 }, out);
	return PDX_OK;
}

static void write_json_total(struct pdx_json *json, const struct pdx_diff_event *event)
{
	pdx_json_row(json, NULL);
	pdx_json_string(json, "event_a", event->a.name);
	pdx_json_string(json, "event_b", event->b.name);
	pdx_json_bool(json, "comparable", event->comparable);
	pdx_json_bool(json, "exact", event->exact);
	pdx_json_count(json, "runs_a", event->a.run_count);
	pdx_json_count(json, "runs_b", event->b.run_count);
	pdx_json_bool(json, "noise_known", event->noise_known);
	pdx_json_count(json, "count_a", mean_of(&event->a, event->total.a.count));
	pdx_json_count(json, "count_b", mean_of(&event->b, event->total.b.count));
	pdx_json_count(json, "weight_a", mean_of(&event->a, event->total.a.weight));
	pdx_json_count(json, "weight_b", mean_of(&event->b, event->total.b.weight));
	pdx_json_real(json, "change", event->total.change);
	pdx_json_string(json, "verdict",
			event->comparable ? verdict_names[event->total.verdict] : NULL);
	pdx_json_end_object(json);
}

enum pdx_status pdx_diff_write_json(const struct pdx_diff_report *report, struct pdx_out *out,
				    struct pdx_error *err)
{
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	const struct pdx_diff *diff = report->diff;
	struct pdx_json json = { .out = out };

	PDX_TRY(data_table(report, &table, err));
	pdx_json_document(&json, "diff");
	pdx_json_string(&json, "a", report->path_a);
	pdx_json_string(&json, "b", report->path_b);
	pdx_json_keys(&json, &diff->keys);
	pdx_json_metrics(&json, diff->metrics);
	pdx_json_array(&json, "totals");
	pdx_vec_each (event, &diff->events)
		write_json_total(&json, event);
	pdx_json_end_array(&json);
	pdx_table_write_json(&table, &(struct pdx_table_style){ 0 }, "rows", &json);
	pdx_json_diagnostics(&json, report->diags);
	pdx_json_end_object(&json);
	return PDX_OK;
}

static const char *signed_percent(struct pdx_arena *arena, int width, double fraction)
{
	if (fraction == 0)
		return pdx_arena_printf(arena, "%*s", width, "=");
	return pdx_arena_printf(arena, "%+*.*f%%", width - 1, fabs(fraction) < 10 ? 2 : 0,
				100 * fraction);
}

static enum pdx_status add_text_row(struct pdx_table *table, const struct pdx_diff_event *event,
				    const struct pdx_diff_row *row, size_t keys,
				    struct pdx_error *err)
{
	const char *impact =
		signed_percent(&table->arena, (int)strlen(text_columns[0].name), row->impact);
	const char *change =
		!event->comparable		? ""
		: !row->b.count && row->a.count ? "    gone"
		: isnan(row->change)
			? (row->a.count || !row->b.count ? "" : "     new")
			: signed_percent(&table->arena, (int)strlen(text_columns[1].name),
					 row->change);
	struct pdx_cell cells[MOST_CELLS] = {
		PDX_TEXT_CELL(impact),
		PDX_TEXT_CELL(change),
		PDX_TEXT_CELL(row->verdict == PDX_WITHIN_ERROR ? "~" : ""),
	};

	if (!impact || !change)
		return pdx_fail_memory(err);
	memcpy(put_metrics(cells + PDX_COUNT(text_columns), event, row, true), row->values,
	       keys * sizeof(*cells));
	return pdx_table_add_row(table, cells, err);
}

static void write_side(const char *letter, const char *path, const struct pdx_diff_side *side,
		       struct pdx_out *out)
{
	const struct pdx_group_event *event = side->event;
	uint64_t count = mean_of(side, event->totals->count);

	pdx_out_printf(out, "%s: ", letter);
	pdx_write_plain(out, path);
	if (side->run_count > 1)
		pdx_out_printf(out, ", the mean of %s runs", PDX_GROUPED(side->run_count));
	if (event->name) {
		pdx_out_printf(out, ", %s %s%s %s ", PDX_GROUPED(count),
			       pdx_count_unit(event->traced), pdx_plural(count),
			       pdx_is_estimate(event->name, event->traced) ? "estimated from"
									   : "of");
		pdx_write_plain(out, event->name);
	} else {
		pdx_out_string(out, ", which lacks this event");
	}
	pdx_out_char(out, '\n');
}

const char *pdx_diff_why_noise_is_unknown(const struct pdx_diff *diff,
					  const struct pdx_diff_event *event)
{
	if (pdx_keys_find(&diff->keys, "capture") >= 0)
		return "with the key capture, each row is of one run";
	return event->a.blended || event->b.blended ? "a merge has not kept them apart"
						    : "it takes several on a side";
}

static void write_total(const struct pdx_diff *diff, const struct pdx_diff_event *event,
			struct pdx_out *out)
{
	const struct pdx_diff_row *total = &event->total;

	if (!event->comparable)
		pdx_out_string(out, "Only shares are compared.");
	else if (total->verdict == PDX_UNCHANGED)
		pdx_out_string(out, "Total: unchanged.");
	else if (isnan(total->change))
		pdx_out_string(out, "Total: all of B is new.");
	else
		pdx_out_printf(out, "Total: %+.2f%%%s.", 100 * total->change,
			       total->verdict != PDX_WITHIN_ERROR ? ""
			       : event->noise_known		  ? " (within the noise)"
								  : " (within sampling error)");
	if (event->exact)
		pdx_out_string(out, " Counts are exact.");
	if (event->noise_known)
		pdx_out_string(out, " Rows with ~ are within the noise between runs.");
	else if (!event->exact)
		pdx_out_printf(
			out,
			" Rows with ~ are within sampling error.\nThe noise between runs is unknown: %s.",
			pdx_diff_why_noise_is_unknown(diff, event));
	pdx_out_string(out, "\n\n");
}

static enum pdx_status write_event(const struct pdx_diff_report *report,
				   const struct pdx_diff_event *event, struct pdx_out *out,
				   struct pdx_error *err)
{
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	const struct pdx_diff *diff = report->diff;

	PDX_TRY(pdx_table_add_columns(&table, text_columns, PDX_COUNT(text_columns), err));
	PDX_TRY(add_metric_columns(&table, diff->metrics, true, err));
	PDX_TRY(add_key_columns(&table, &diff->keys, err));
	for (size_t i = 0; i < event->row_count; i++)
		PDX_TRY(add_text_row(&table, event, &diff->rows.items[event->first_row + i],
				     diff->keys.count, err));
	if (!report->whole_names)
		PDX_TRY(pdx_table_shorten_names(&table, report->style.top, err));
	write_side("A", report->path_a, &event->a, out);
	write_side("B", report->path_b, &event->b, out);
	write_total(diff, event, out);
	pdx_table_write_text(&table, &report->style, out);
	return PDX_OK;
}

enum pdx_status pdx_diff_write_text(const struct pdx_diff_report *report, struct pdx_out *out,
				    struct pdx_error *err)
{
	if (!report->diff->events.count)
		pdx_out_string(out, "Neither A nor B has anything to compare.\n");
	pdx_vec_each (event, &report->diff->events) {
		if (event != report->diff->events.items)
			pdx_out_char(out, '\n');
		PDX_TRY(write_event(report, event, out, err));
	}
	return PDX_OK;
}

void pdx_diff_write_label(const struct pdx_diff *diff, const struct pdx_diff_row *row,
			  struct pdx_out *out)
{
	if (!row->values)
		pdx_out_string(out, "the total");
	for (size_t i = 0; row->values && i < diff->keys.count; i++) {
		char text[PDX_CELL_TEXT_SIZE];

		pdx_out_printf(out, "%s%s %s", i ? ", " : "", diff->keys.items[i]->name,
			       pdx_cell_text(&row->values[i], 0, text));
	}
}
