#include "report/hot_lines.h"

enum { TAB_WIDTH = 8, LONGEST_TEXT = 400, FUNCTION_WIDTH = 32, SOURCE_WIDTH = 60 };

static void check_source(struct pdx_line_reader *reader, const char *file, uint32_t binary)
{
	const struct pdx_source *source;
	struct pdx_error err;

	if (pdx_sources_find(reader->sources, file, &source, &err) != PDX_OK)
		return;
	if (!source->found_at && !reader->missing)
		reader->missing = source;
	if (!reader->newer && reader->resolver && binary != PDX_NO_BINARY &&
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
	return pdx_arena_copy(&reader->arena, text, length);
}

void pdx_line_reader_note(const struct pdx_line_reader *reader, struct pdx_notes *notes)
{
	if (reader->missing)
		pdx_note(
			notes, PDX_NOTE_INFO,
			"some sources are missing, such as %s (%s); find them with --source-dir DIR "
			"or --source-map OLD=NEW",
			reader->missing->path, reader->missing->problem);
	if (reader->newer)
		pdx_note(notes, PDX_NOTE_WARNING,
			 "%s is newer than its binary, so the text shown may be of other lines; "
			 "rebuild and record again, or name the old sources with --source-dir",
			 reader->newer->found_at);
}

void pdx_line_reader_fini(struct pdx_line_reader *reader)
{
	pdx_arena_fini(&reader->arena);
}

static enum pdx_status add_line(struct pdx_line_reader *reader, const struct pdx_group *row,
				struct pdx_amount total, struct pdx_table *table,
				struct pdx_error *err)
{
	const struct pdx_site *site = &reader->profile->sites.items[row->site];
	const struct pdx_frame *frame = &reader->profile->frames.items[site->first_frame];
	const char *text = pdx_line_reader_text(reader, frame->file, frame->line, site->binary);
	const char *place =
		pdx_arena_printf(&table->arena, "%s:%u", pdx_base_name(frame->file), frame->line);
	const struct pdx_cell cells[] = {
		PDX_SHARE_CELL(pdx_amount_share(row->amount, total)),
		PDX_COUNT_CELL(row->amount.count),
		PDX_TEXT_CELL(place),
		PDX_TEXT_CELL(frame->function ? frame->function : PDX_UNKNOWN),
		text ? PDX_TEXT_CELL(text + strspn(text, " ")) : PDX_EMPTY_CELL,
	};

	return place ? pdx_table_add_row(table, cells, err) : pdx_fail_memory(err);
}

enum pdx_status pdx_hot_lines_table(struct pdx_line_reader *reader, const char *event, size_t top,
				    struct pdx_table *table, struct pdx_error *err)
{
	static const struct pdx_column columns[] = {
		{ .name = "share" },
		{ .name = "count" },
		{ .name = "line" },
		{ .name = "function", .most_width = FUNCTION_WIDTH },
		{ .name = "source", .most_width = SOURCE_WIDTH },
	};
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups groups = { 0 };
	struct pdx_keys keys = { 0 };

	PDX_TRY(pdx_keys_parse(&keys, "file,line", err));
	PDX_TRY(pdx_profile_group(reader->profile, &keys, false, &groups, err));
	PDX_TRY(pdx_table_add_columns(table, columns, PDX_COUNT(columns), err));
	pdx_vec_each (group, &groups.events) {
		if (event && !pdx_equal(group->name, event))
			continue;
		for (size_t i = 0; i < group->row_count && pdx_table_rows(table) < top; i++) {
			const struct pdx_group *row = &groups.rows.items[group->first_row + i];

			if (!pdx_cell_is_unknown(&row->values[0]))
				PDX_TRY(add_line(reader, row, group->total, table, err));
		}
		break;
	}
	return PDX_OK;
}
