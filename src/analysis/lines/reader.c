#include "analysis/lines/reader.h"

enum { TAB_WIDTH = 8, LONGEST_TEXT = 400 };

static void check_source(struct pdx_line_reader *reader, const char *file, uint32_t binary)
{
	const struct pdx_source *source;
	struct pdx_error err;

	if (pdx_sources_find(reader->sources, file, &source, &err) != PDX_OK) {
		reader->out_of_memory = true;
		return;
	}
	if (!source->found_at && !reader->missing)
		reader->missing = source;
	if (!reader->newer &&
	    pdx_source_is_newer(source, pdx_resolver_binary_at(reader->resolver, binary)))
		reader->newer = source;
}

const char *pdx_line_reader_text(struct pdx_line_reader *reader, const char *file, uint32_t line,
				 uint32_t binary)
{
	char text[LONGEST_TEXT + TAB_WIDTH];
	struct pdx_span span;
	size_t length = 0;

	if (!file || !line)
		return NULL;
	check_source(reader, file, binary);
	if (!pdx_sources_line(reader->sources, file, line, &span))
		return NULL;
	span.end = PDX_MAX(span.start, pdx_span_trim(span).end);
	for (; span.start < span.end && length < LONGEST_TEXT; span.start++) {
		size_t width = *span.start == '\t' ? TAB_WIDTH - length % TAB_WIDTH : 1;

		memset(text + length, *span.start == '\t' ? ' ' : *span.start, width);
		length += width;
	}

	const char *copy = pdx_arena_copy(&reader->arena, text, length);

	reader->out_of_memory |= !copy;
	return copy;
}

enum pdx_status pdx_line_reader_conclude(const struct pdx_line_reader *reader,
					 struct pdx_diagnostics *diags, struct pdx_error *err)
{
	if (reader->missing)
		pdx_diagnose(diags, PDX_SEVERITY_INFO, SOURCES_MISSING,
			     .subject = reader->missing->path, .detail = reader->missing->problem);
	if (reader->newer)
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, SOURCE_NEWER,
			     .subject = reader->newer->found_at);
	return reader->out_of_memory ? pdx_fail_memory(err)
				     : pdx_sources_status(reader->sources, err);
}

void pdx_line_reader_fini(struct pdx_line_reader *reader)
{
	pdx_arena_fini(&reader->arena);
}
