/* An annotation as text, CSV and JSON. Shares are of the function. */
#include <inttypes.h>

#include "analysis/annotate/annotation.h"
#include "base/number.h"
#include "output/colour.h"
#include "output/escape.h"

#define HOT_SHARE 0.05
#define WARM_SHARE 0.005

enum { SHARE_WIDTH = 7 };

struct writer {
	const struct pdx_annotated_function *function;
	struct pdx_line_reader *reader;
	struct pdx_out *out;
	size_t context;
	bool colour;
	int count_width;
};

/* The counts of the rows of an array of lines or instructions, and which rows to show. */
struct window {
	const struct pdx_amount *first;
	size_t count, stride;
	size_t next_hit;  /* count if there is none */
	size_t shown_end; /* after the rows that follow the last hit */
	bool skipping;
};

static bool is_hit(const struct window *window, size_t row)
{
	const struct pdx_amount *amount =
		(const void *)((const char *)window->first + row * window->stride);

	return amount->count != 0;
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
		pdx_out_printf(writer->out, "%*s...\n", SHARE_WIDTH + writer->count_width + 4, "");
	window->skipping = !shown;
	return shown;
}

static void write_amount(const struct writer *writer, struct pdx_amount amount)
{
	double share = pdx_amount_share(amount, writer->function->amount);
	bool colour = writer->colour && share >= WARM_SHARE;

	if (!amount.count) {
		pdx_out_repeat(writer->out, ' ', (size_t)writer->count_width + SHARE_WIDTH + 4);
		return;
	}
	pdx_paint(writer->out, colour, share >= HOT_SHARE ? PDX_RED : PDX_GREEN);
	pdx_out_printf(writer->out, "%*.2f%%  %*s  ", SHARE_WIDTH - 1, 100 * share,
		       writer->count_width, PDX_GROUPED(amount.count));
	pdx_paint(writer->out, colour, PDX_PLAIN);
}

static void write_title(const struct writer *writer, const char *title)
{
	pdx_out_char(writer->out, '\n');
	pdx_paint(writer->out, writer->colour, PDX_BOLD);
	pdx_write_plain(writer->out, title);
	pdx_paint(writer->out, writer->colour, PDX_PLAIN);
	pdx_out_char(writer->out, '\n');
}

static const char *source_text(const struct writer *writer, const char *file, uint32_t line)
{
	return pdx_line_reader_text(writer->reader, file, line, writer->function->site->binary);
}

static void write_lines(const struct writer *writer)
{
	const struct pdx_annotated_line *lines = writer->function->lines.items;
	struct window window = { .count = writer->function->lines.count, .stride = sizeof(*lines) };

	for (size_t i = 0; i < window.count; i++) {
		const char *text = source_text(writer, lines[i].file, lines[i].line);

		window.first = &lines->amount;
		if (i == 0 || !pdx_equal(lines[i].file, lines[i - 1].file)) {
			write_title(writer, lines[i].file);
			window.skipping = false;
		}
		if ((!text && !lines[i].amount.count) || !shows(writer, &window, i))
			continue;
		write_amount(writer, lines[i].amount);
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

	write_amount(writer, (struct pdx_amount){ 0 });
	pdx_paint(out, writer->colour, PDX_CYAN);
	for (size_t i = insn->frame_count; i--;) {
		write_frame(out, &insn->frames[i]);
		pdx_out_string(out, i ? " > " : "");
	}
	if (insn->frame_count > 1 && innermost->function) {
		pdx_out_string(out, " (");
		pdx_write_plain(out, innermost->function);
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
	struct window window = { .first = &insns->amount,
				 .count = writer->function->insns.count,
				 .stride = sizeof(*insns) };

	write_title(writer, "Instructions");
	for (size_t i = 0; i < window.count; i++) {
		if (!shows(writer, &window, i)) {
			last = NULL;
			continue;
		}
		if (insns[i].frame_count && (!last || !same_place(last, &insns[i])))
			write_place(writer, &insns[i]);
		last = &insns[i];
		write_amount(writer, last->amount);
		pdx_out_printf(writer->out, "    0x%" PRIx64 "  %s\n", last->address,
			       last->text ? last->text : PDX_UNKNOWN);
	}
}

void pdx_annotation_write_text(const struct pdx_annotation *annotation,
			       struct pdx_line_reader *reader, size_t context, bool colour,
			       struct pdx_out *out)
{
	pdx_vec_each (function, &annotation->functions) {
		const char *count = PDX_GROUPED(function->amount.count);
		struct writer writer = {
			function, reader, out, context, colour, (int)strlen(count)
		};

		if (function != annotation->functions.items)
			pdx_out_char(out, '\n');
		pdx_paint(out, colour, PDX_BOLD);
		pdx_write_plain(out, function->site->symbol);
		pdx_paint(out, colour, PDX_PLAIN);
		pdx_out_printf(out, " at 0x%" PRIx64 " in ", function->start);
		pdx_write_plain(out, function->site->dso);
		pdx_out_printf(out, "\n%s %s%s, %.2f%% of ", count,
			       pdx_count_unit(annotation->traced),
			       pdx_plural(function->amount.count),
			       100 * pdx_amount_share(function->amount, annotation->total));
		pdx_write_plain(out, annotation->event);
		pdx_out_string(out, "; shares below are of this function\n");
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
		{ .name = "dso" },    { .name = "symbol" }, { .name = "address" },
		{ .name = "insn" },   { .name = "file" },   { .name = "line" },
		{ .name = "inline" }, { .name = "count" },  { .name = "weight" },
		{ .name = "share" },
	};
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };

	PDX_TRY(pdx_table_add_columns(&table, columns, PDX_COUNT(columns), err));
	pdx_vec_each (function, &annotation->functions) {
		pdx_vec_each (insn, &function->insns) {
			struct pdx_frame frame =
				insn->frame_count ? insn->frames[0] : (struct pdx_frame){ 0 };
			const struct pdx_cell cells[] = {
				known(function->site->dso),
				known(function->site->symbol),
				PDX_ADDRESS_CELL(insn->address),
				known(insn->text),
				known(frame.file),
				frame.file ? PDX_ID_CELL(frame.line) : known(NULL),
				known(frame.function),
				PDX_COUNT_CELL(insn->amount.count),
				PDX_COUNT_CELL(insn->amount.weight),
				PDX_SHARE_CELL(pdx_amount_share(insn->amount, function->amount)),
			};

			PDX_TRY(pdx_table_add_row(&table, cells, err));
		}
	}
	pdx_table_write_csv(&table, &(struct pdx_table_style){ 0 }, out);
	return PDX_OK;
}

static void write_json_amount(struct pdx_json *json, struct pdx_amount amount,
			      struct pdx_amount whole)
{
	pdx_json_count(json, "count", amount.count);
	pdx_json_count(json, "weight", amount.weight);
	pdx_json_real(json, "share", pdx_amount_share(amount, whole));
}

static void write_json_insn(struct pdx_json *json, const struct pdx_annotated_insn *insn,
			    struct pdx_amount whole)
{
	pdx_json_row(json, NULL);
	pdx_json_address(json, "address", insn->address);
	pdx_json_string(json, "insn", insn->text);
	write_json_amount(json, insn->amount, whole);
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
	pdx_json_string(json, "event", annotation->event);
	pdx_json_string(json, "unit", pdx_count_unit(annotation->traced));
	pdx_json_count(json, "total", annotation->total.count);
	pdx_json_array(json, "functions");
	pdx_vec_each (function, &annotation->functions) {
		pdx_json_object(json, NULL);
		pdx_json_string(json, "symbol", function->site->symbol);
		pdx_json_string(json, "dso", function->site->dso);
		pdx_json_address(json, "address", function->start);
		pdx_json_count(json, "size", function->size);
		write_json_amount(json, function->amount, annotation->total);
		pdx_json_array(json, "lines");
		pdx_vec_each (line, &function->lines) {
			pdx_json_row(json, NULL);
			pdx_json_string(json, "file", line->file);
			pdx_json_count(json, "line", line->line);
			write_json_amount(json, line->amount, function->amount);
			pdx_json_string(json, "source",
					pdx_line_reader_text(reader, line->file, line->line,
							     function->site->binary));
			pdx_json_end_object(json);
		}
		pdx_json_end_array(json);
		pdx_json_array(json, "instructions");
		pdx_vec_each (insn, &function->insns)
			write_json_insn(json, insn, function->amount);
		pdx_json_end_array(json);
		pdx_json_end_object(json);
	}
	pdx_json_end_array(json);
}
