/* The lines of a source trace. */
#include <inttypes.h>

#include "listing/pt/pieces.h"
#include "output/escape.h"

enum { PATH_WIDTH = 40 };

/* Tabs are the only control characters that a line of source keeps. */
static void write_code(struct pdx_out *out, struct pdx_span line)
{
	struct pdx_out part = pdx_out_to_memory();

	for (const char *end; line.start < line.end; line.start = end + (end < line.end)) {
		end = memchr(line.start, '\t', pdx_span_length(line));
		end = end ? end : line.end;
		part.used = 0;
		pdx_out_bytes(&part, line.start, (size_t)(end - line.start));
		pdx_write_plain(out, pdx_out_text(&part) ? part.bytes : "");
		pdx_out_repeat(out, '\t', end < line.end);
	}
	if (part.failure)
		out->failure = part.failure;
	pdx_out_fini(&part);
}

static struct pdx_pt_text make_source(struct pdx_pt_writer *writer, const struct pdx_frame *frame)
{
	struct pdx_out *out = pdx_pt_writer_draft(writer);
	size_t length = strlen(frame->file);
	struct pdx_span line;

	if (length > PATH_WIDTH) {
		pdx_out_string(out, "...");
		pdx_write_padded(out, frame->file + length - (PATH_WIDTH - 3), 3 - PATH_WIDTH);
	} else {
		pdx_write_padded(out, frame->file, -PATH_WIDTH);
	}
	pdx_out_printf(out, " %4" PRIu32 " ", frame->line);
	if (pdx_sources_line(writer->listing->sources, frame->file, frame->line, &line))
		write_code(out, line);
	else
		pdx_out_string(out, "<source not found>");
	return pdx_pt_writer_keep(writer);
}

/* earlier may be NULL. */
static bool same_name(const char *earlier, const char *name)
{
	return earlier == name || (earlier && pdx_equal(earlier, name));
}

void pdx_pt_write_source_line(struct pdx_pt_writer *writer, struct pdx_out *out,
			      const struct pdx_item *item)
{
	struct pdx_resolved_address *resolved =
		pdx_pt_writer_resolve(writer, item, item->event->ip);
	struct pdx_pt_view_memo *memo = pdx_pt_view_memo(resolved);
	const struct pdx_frame *frame = pdx_pt_writer_frame(writer, resolved);
	bool with_insn = item->event->kind == PDX_PT_EVENT_INSTRUCTION;

	if (memo->brief_bits != item->event->bits)
		memo->brief[true].bytes = NULL;
	memo->brief_bits = item->event->bits;
	if (!memo->brief[with_insn].bytes)
		memo->brief[with_insn] =
			pdx_pt_make_brief(writer, resolved, memo->brief_bits, with_insn);
	pdx_pt_write_piece(out, pdx_pt_start(writer, item));
	pdx_pt_write_piece(out, memo->brief[with_insn]);
	if (!frame->file) {
		if (!same_name(writer->lineless_dso, pdx_dso_name(resolved)))
			pdx_write_plain(out, pdx_dso_name(resolved));
	} else if (frame->line != writer->line || !same_name(writer->file, frame->file)) {
		if (!memo->source.bytes)
			memo->source = make_source(writer, frame);
		pdx_pt_write_piece(out, memo->source);
	}
	writer->lineless_dso = frame->file ? NULL : pdx_dso_name(resolved);
	writer->file = frame->file;
	writer->line = frame->line;
	pdx_out_char(out, '\n');
}
