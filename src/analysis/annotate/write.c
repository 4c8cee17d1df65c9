/* An annotation as text, CSV and JSON. Shares are of the function. */
#include <inttypes.h>

#include "analysis/annotate/annotation.h"
#include "analysis/annotate/branches.h"
#include "analysis/annotate/flow.h"
#include "analysis/annotate/targets.h"
#include "base/number.h"
#include "output/colour.h"
#include "output/escape.h"
#include "output/name.h"
#include "output/short_names.h"
#include "profile/query/group_table.h"

#define HOT_SHARE 0.05
#define WARM_SHARE 0.005

enum { SHARE_WIDTH = 7 };

struct writer {
	const struct pdx_annotated_function *function;
	struct pdx_line_reader *reader;
	struct pdx_out *out;
	size_t context;
	bool colour;
	const struct pdx_metrics *metrics;
	int widths[PDX_MOST_METRICS]; /* of the metrics if they were chosen, else of the count */
	int cycles_width;	      /* 0 without that column */
	int indent;		      /* of what follows the numbers */
};

/* The counts of the rows of an array of lines or instructions, and which rows to show. */
struct window {
	const struct pdx_amount *const *first;
	size_t count, row_size;
	size_t next_hit;  /* count if there is none */
	size_t shown_end; /* after the rows that follow the last hit */
	bool skipping;
};

static bool is_hit(const struct window *window, size_t row)
{
	const struct pdx_amount *const *sums =
		(const void *)((const char *)window->first + row * window->row_size);

	return *sums != pdx_no_sums;
}

/* Ask about each row in turn. The first row of a gap writes the gap's mark. */
static bool shows(const struct writer *writer, struct window *window, size_t row)
{
	while (window->next_hit < window->count &&
	       (window->next_hit < row || !is_hit(window, window->next_hit)))
		window->next_hit++;
	if (window->next_hit == row)
		window->shown_end = row + 1 + PDX_MIN(writer->context, window->count);

	bool shown =
		writer->context == SIZE_MAX ||
		(window->next_hit < window->count && window->next_hit - row <= writer->context) ||
		row < window->shown_end;

	if (!shown && !window->skipping)
		pdx_out_printf(writer->out, "%*s...\n", writer->indent, "");
	window->skipping = !shown;
	return shown;
}

static const char *metric_text(const struct writer *writer, size_t index,
			       const struct pdx_amount *sums, char text[PDX_CELL_TEXT_SIZE])
{
	const struct pdx_metric *metric = &writer->metrics->items[index];
	struct pdx_cell cell = pdx_metric_cell(metric, sums, writer->function->sums);

	return pdx_cell_text(&cell, pdx_metric_column(metric, false).decimals, text);
}

static void measure_columns(struct writer *writer, bool has_cycles)
{
	const struct pdx_amount *sums = writer->function->sums;
	char text[PDX_CELL_TEXT_SIZE];

	if (!writer->metrics->chosen) {
		writer->widths[0] = (int)strlen(PDX_GROUPED(sums->count));
		if (has_cycles) {
			writer->widths[0] = PDX_MAX(writer->widths[0], (int)strlen("count"));
			writer->cycles_width = (int)PDX_MAX(
				strlen(PDX_GROUPED(writer->function->cycles)), strlen("cycles"));
		}
		writer->indent = SHARE_WIDTH + writer->widths[0] + 4 +
				 (has_cycles ? writer->cycles_width + 2 : 0);
		return;
	}
	for (size_t i = 0; i < writer->metrics->count; i++) {
		size_t width = PDX_MAX(strlen(writer->metrics->items[i].name),
				       strlen(metric_text(writer, i, sums, text)));

		writer->widths[i] = (int)PDX_MAX(width, SHARE_WIDTH);
		writer->indent += writer->widths[i] + 2;
	}
}

static void write_amount(const struct writer *writer, const struct pdx_amount *sums,
			 uint64_t cycles)
{
	size_t first = writer->metrics->items[0].value.measure;
	double share = pdx_amount_share(sums[first], writer->function->sums[first]);
	bool colour = writer->colour && share >= WARM_SHARE;
	char text[PDX_CELL_TEXT_SIZE];

	if (sums == pdx_no_sums) {
		pdx_out_repeat(writer->out, ' ', (size_t)writer->indent);
		return;
	}
	pdx_paint(writer->out, colour, share >= HOT_SHARE ? PDX_RED : PDX_GREEN);
	for (size_t i = 0; writer->metrics->chosen && i < writer->metrics->count; i++)
		pdx_out_printf(writer->out, "%*s  ", writer->widths[i],
			       metric_text(writer, i, sums, text));
	if (!writer->metrics->chosen)
		pdx_out_printf(writer->out, "%*.2f%%  %*s  ", SHARE_WIDTH - 1, 100 * share,
			       writer->widths[0], PDX_GROUPED(sums->count));
	if (writer->cycles_width)
		pdx_out_printf(writer->out, "%*s  ", writer->cycles_width, PDX_GROUPED(cycles));
	pdx_paint(writer->out, colour, PDX_PLAIN);
}

static void write_title(const struct writer *writer, const char *title)
{
	pdx_out_char(writer->out, '\n');
	pdx_paint(writer->out, writer->colour, PDX_BOLD);
	pdx_write_plain(writer->out, title);
	pdx_paint(writer->out, writer->colour, PDX_PLAIN);
	pdx_out_char(writer->out, '\n');
	if (writer->cycles_width)
		pdx_out_printf(writer->out, "%*s  %*s  %*s\n", SHARE_WIDTH, "share",
			       writer->widths[0], "count", writer->cycles_width, "cycles");
	for (size_t i = 0; writer->metrics->chosen && i < writer->metrics->count; i++) {
		pdx_write_padded(writer->out, writer->metrics->items[i].name, writer->widths[i]);
		pdx_out_string(writer->out, i + 1 < writer->metrics->count ? "  " : "\n");
	}
}

static const char *source_text(const struct writer *writer, const char *file, uint32_t line)
{
	return pdx_line_reader_text(writer->reader, file, line, writer->function->site->binary);
}

static void write_lines(const struct writer *writer)
{
	const struct pdx_annotated_line *lines = writer->function->lines.items;
	struct window window = { .count = writer->function->lines.count,
				 .row_size = sizeof(*lines) };

	for (size_t i = 0; i < window.count; i++) {
		const char *text = source_text(writer, lines[i].file, lines[i].line);

		window.first = &lines->sums;
		if (i == 0 || !pdx_equal(lines[i].file, lines[i - 1].file)) {
			write_title(writer, lines[i].file);
			window.skipping = false;
		}
		if ((!text && lines[i].sums == pdx_no_sums) || !shows(writer, &window, i))
			continue;
		write_amount(writer, lines[i].sums, lines[i].cycles);
		pdx_out_printf(writer->out, "%6u%s", lines[i].line, text && *text ? "  " : "");
		pdx_write_plain(writer->out, text ? text : "");
		pdx_out_char(writer->out, '\n');
	}
}

static bool same_place(const struct pdx_annotated_insn *a, const struct pdx_annotated_insn *b)
{
	if (a->frame_count != b->frame_count)
		return false;
	for (size_t i = 0; i < a->frame_count; i++)
		if (a->frames[i].line != b->frames[i].line ||
		    a->frames[i].file != b->frames[i].file)
			return false;
	return true;
}

static void write_frame(struct pdx_out *out, const struct pdx_frame *frame)
{
	pdx_write_plain(out, frame->file ? pdx_base_name(frame->file) : PDX_UNKNOWN);
	pdx_out_printf(out, ":%u", frame->line);
}

/* "a.c:7 > cpu.h:3 (load)  return *p;" is line 3 of cpu.h, in load(), inlined at line 7 of a.c. */
static void write_place(const struct writer *writer, const struct pdx_annotated_insn *insn)
{
	const struct pdx_frame *innermost = insn->frames;
	const char *text = source_text(writer, innermost->file, innermost->line);
	struct pdx_out *out = writer->out;

	write_amount(writer, pdx_no_sums, 0);
	pdx_write_arrows(out, writer->function->lanes, &insn->flow, true);
	pdx_paint(out, writer->colour, PDX_CYAN);
	for (size_t i = insn->frame_count; i--;) {
		write_frame(out, &insn->frames[i]);
		pdx_out_string(out, i ? " > " : "");
	}
	if (insn->frame_count > 1 && innermost->function) {
		pdx_out_string(out, " (");
		pdx_write_name(out, innermost->function, PDX_USUAL_NAME_WIDTH);
		pdx_out_char(out, ')');
	}
	pdx_paint(out, writer->colour, PDX_PLAIN);
	if (text && *text) {
		pdx_out_string(out, "  ");
		pdx_write_plain(out, text + strspn(text, " "));
	}
	pdx_out_char(out, '\n');
}

static void write_insns(const struct writer *writer)
{
	const struct pdx_annotated_insn *insns = writer->function->insns.items, *last = NULL;
	struct window window = { .first = &insns->sums,
				 .count = writer->function->insns.count,
				 .row_size = sizeof(*insns) };

	write_title(writer, "Instructions");
	for (size_t i = 0; i < window.count; i++) {
		if (!shows(writer, &window, i)) {
			last = NULL;
			continue;
		}
		if (insns[i].frame_count && (!last || !same_place(last, &insns[i])))
			write_place(writer, &insns[i]);
		last = &insns[i];
		write_amount(writer, last->sums, last->cycles);
		pdx_write_arrows(writer->out, writer->function->lanes, &last->flow, false);
		pdx_out_printf(writer->out, "%s0x%" PRIx64 "  %s",
			       writer->function->lanes ? "" : "    ", last->address,
			       last->text ? last->text : PDX_UNKNOWN);
		if (last->flow.loop_depth && last->flow.loop == last->address)
			pdx_out_printf(writer->out, "  ; loop at depth %u",
				       last->flow.loop_depth - 1);
		pdx_targets_write_text(writer->function, last, writer->out);
		pdx_branch_use_write_text(&last->branch, writer->out);
		pdx_out_char(writer->out, '\n');
	}
}

static bool shows_shares(const struct pdx_metrics *metrics)
{
	for (size_t i = 0; i < metrics->count; i++)
		if (metrics->items[i].form == PDX_METRIC_SHARE)
			return true;
	return false;
}

void pdx_annotation_write_text(const struct pdx_annotation *annotation,
			       struct pdx_line_reader *reader, size_t context, bool colour,
			       struct pdx_out *out)
{
	pdx_vec_each (function, &annotation->functions) {
		struct writer writer = { .function = function,
					 .reader = reader,
					 .out = out,
					 .context = context,
					 .colour = colour,
					 .metrics = &annotation->by_site.metrics };

		measure_columns(&writer, annotation->has_cycles);
		if (function != annotation->functions.items)
			pdx_out_char(out, '\n');
		pdx_paint(out, colour, PDX_BOLD);
		pdx_write_plain(out, function->name);
		pdx_paint(out, colour, PDX_PLAIN);
		pdx_out_printf(out, " at 0x%" PRIx64 " in ", function->start);
		pdx_write_plain(out, function->site->dso);
		pdx_out_printf(out, "\n%s %s%s, %.2f%% of ", PDX_GROUPED(function->sums->count),
			       pdx_count_unit(annotation->event->traced),
			       pdx_plural(function->sums->count),
			       100 * pdx_amount_share(*function->sums, *annotation->event->totals));
		pdx_write_plain(out, annotation->event->name);
		if (annotation->has_cycles)
			pdx_out_printf(out, ", in %s cycle%s", PDX_GROUPED(function->cycles),
				       pdx_plural(function->cycles));
		if (shows_shares(writer.metrics))
			pdx_out_string(out, "; shares below are of this function");
		pdx_out_char(out, '\n');
		write_lines(&writer);
		write_insns(&writer);
	}
}

static struct pdx_cell known(const char *text)
{
	return PDX_TEXT_CELL(text ? text : PDX_UNKNOWN);
}

enum pdx_status pdx_annotation_write_csv(const struct pdx_annotation *annotation,
					 struct pdx_out *out, struct pdx_error *err)
{
	static const struct pdx_column columns[] = {
		{ .name = "dso" },  { .name = "symbol" }, { .name = "address" }, { .name = "insn" },
		{ .name = "file" }, { .name = "line" },	  { .name = "inline" },
	};
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	const struct pdx_metrics *metrics = &annotation->by_site.metrics;

	PDX_TRY(pdx_table_add_columns(&table, columns, PDX_COUNT(columns), err));
	for (size_t i = 0; i < metrics->count; i++)
		PDX_TRY(pdx_table_add_columns(
			&table, &(struct pdx_column){ .name = metrics->items[i].name }, 1, err));
	pdx_vec_each (function, &annotation->functions) {
		pdx_vec_each (insn, &function->insns) {
			struct pdx_frame frame =
				insn->frame_count ? insn->frames[0] : (struct pdx_frame){ 0 };
			struct pdx_cell cells[PDX_COUNT(columns) + PDX_MOST_METRICS] = {
				known(function->site->dso),
				known(function->site->symbol),
				PDX_ADDRESS_CELL(insn->address),
				known(insn->text),
				known(frame.file),
				frame.file ? PDX_ID_CELL(frame.line) : known(NULL),
				known(frame.function),
			};

			for (size_t i = 0; i < metrics->count; i++)
				cells[PDX_COUNT(columns) + i] = pdx_metric_cell(
					&metrics->items[i], insn->sums, function->sums);
			PDX_TRY(pdx_table_add_row(&table, cells, err));
		}
	}
	pdx_table_write_csv(&table, &(struct pdx_table_style){ 0 }, out);
	return PDX_OK;
}

static void write_json_metrics(struct pdx_json *json, const struct pdx_annotation *annotation,
			       const struct pdx_amount *sums, const struct pdx_amount *whole,
			       uint64_t cycles)
{
	const struct pdx_metrics *metrics = &annotation->by_site.metrics;

	for (size_t i = 0; i < metrics->count; i++) {
		struct pdx_cell cell = pdx_metric_cell(&metrics->items[i], sums, whole);

		/* This schema gives shares all their digits. */
		cell.type = cell.type == PDX_CELL_SHARE ? PDX_CELL_REAL : cell.type;
		pdx_json_cell(json, metrics->items[i].name, &cell);
	}
	if (annotation->has_cycles)
		pdx_json_count(json, "cycles", cycles);
}

static void write_json_insn(struct pdx_json *json, const struct pdx_annotation *annotation,
			    const struct pdx_annotated_insn *insn, const struct pdx_amount *whole)
{
	pdx_json_row(json, NULL);
	pdx_json_address(json, "address", insn->address);
	pdx_json_string(json, "insn", insn->text);
	if (insn->flow.loop_depth)
		pdx_json_address(json, "loop", insn->flow.loop);
	pdx_branch_use_write_json(&insn->branch, json);
	pdx_targets_write_json(insn, json);
	write_json_metrics(json, annotation, insn->sums, whole, insn->cycles);
	pdx_json_array(json, "frames");
	for (size_t i = 0; i < insn->frame_count; i++) {
		pdx_json_object(json, NULL);
		pdx_json_string(json, "function", insn->frames[i].function);
		pdx_json_string(json, "file", insn->frames[i].file);
		pdx_json_count(json, "line", insn->frames[i].line);
		pdx_json_end_object(json);
	}
	pdx_json_end_array(json);
	pdx_json_end_object(json);
}

void pdx_annotation_write_json(const struct pdx_annotation *annotation,
			       struct pdx_line_reader *reader, struct pdx_json *json)
{
	pdx_json_metrics(json, &annotation->by_site.metrics);
	pdx_json_string(json, "event", annotation->event->name);
	pdx_json_string(json, "unit", pdx_count_unit(annotation->event->traced));
	pdx_json_count(json, "total", annotation->event->totals->count);
	pdx_json_array(json, "functions");
	pdx_vec_each (function, &annotation->functions) {
		const struct pdx_site *site = function->site;

		pdx_json_object(json, NULL);
		pdx_json_string(json, "symbol", site->symbol ? site->symbol : PDX_UNKNOWN);
		pdx_json_string(json, "function", site->function ? site->function : site->symbol);
		pdx_json_string(json, "dso", site->dso);
		pdx_json_address(json, "address", function->start);
		pdx_json_count(json, "size", function->size);
		write_json_metrics(json, annotation, function->sums, annotation->event->totals,
				   function->cycles);
		pdx_json_array(json, "lines");
		pdx_vec_each (line, &function->lines) {
			pdx_json_row(json, NULL);
			pdx_json_string(json, "file", line->file);
			pdx_json_count(json, "line", line->line);
			write_json_metrics(json, annotation, line->sums, function->sums,
					   line->cycles);
			pdx_json_string(json, "source",
					pdx_line_reader_text(reader, line->file, line->line,
							     function->site->binary));
			pdx_json_end_object(json);
		}
		pdx_json_end_array(json);
		pdx_json_array(json, "instructions");
		pdx_vec_each (insn, &function->insns)
			write_json_insn(json, annotation, insn, function->sums);
		pdx_json_end_array(json);
		pdx_json_end_object(json);
	}
	pdx_json_end_array(json);
}
