/* `pdx info` for a reader. */
#include "analysis/info/info.h"
#include "output/colour.h"
#include "output/escape.h"
#include "output/real.h"
#include "output/table.h"

enum { INDENT = 2, LABEL_WIDTH = 10, NANOSECONDS = 1000000000 };

struct page {
	const struct pdx_info *info;
	struct pdx_out *out;
	struct pdx_table_style style;
};

static void write_heading(const struct page *page, const char *before, const char *text)
{
	pdx_out_string(page->out, before);
	pdx_paint(page->out, page->style.colour, PDX_BOLD);
	pdx_write_plain(page->out, text);
	pdx_paint(page->out, page->style.colour, PDX_PLAIN);
	pdx_out_char(page->out, '\n');
}

static void write_label(struct pdx_out *out, size_t indent, const char *label)
{
	pdx_out_repeat(out, ' ', indent);
	pdx_write_padded(out, label, -LABEL_WIDTH);
}

/* Writes nothing for a fact that is not known. */
static void write_fact(struct pdx_out *out, size_t indent, const char *label, const char *text)
{
	if (!text)
		return;
	write_label(out, indent, label);
	pdx_write_plain(out, text);
	pdx_out_char(out, '\n');
}

static void write_times(struct pdx_out *out, uint64_t first, uint64_t last)
{
	uint64_t times[] = { last - first, first, last };
	const char *after[] = { " s, from ", " to ", "\n" };

	write_label(out, INDENT, "time");
	for (size_t i = 0; i < PDX_COUNT(times); i++)
		pdx_out_printf(out, "%llu.%06llu%s", (unsigned long long)(times[i] / NANOSECONDS),
			       (unsigned long long)(times[i] % NANOSECONDS / 1000), after[i]);
}

static void write_header(const struct page *page)
{
	const struct pdx_recording *recording = page->info->recording;
	const struct pdx_capture_info *header = pdx_capture_info(recording->capture);
	const struct pdx_capture_tally *tally = pdx_capture_tally(recording->capture);
	const struct pdx_pt_trace *trace = &recording->trace;
	struct pdx_out *out = page->out;

	write_heading(page, "", recording->name);
	write_label(out, INDENT, "format");
	pdx_out_printf(out, "%s of %s bytes%s%s%s\n",
		       header->pipe_mode   ? "pipe-mode stream"
		       : header->directory ? "directory"
					   : "file",
		       PDX_GROUPED(header->size),
		       header->compressed ? ", with compressed records" : "",
		       header->big_endian ? ", big-endian" : "",
		       header->stat ? ", from perf stat (pdx bandwidth reads it)" : "");
	write_fact(out, INDENT, "host", header->hostname);
	write_fact(out, INDENT, "kernel", header->os_release);
	write_fact(out, INDENT, "arch", header->arch);
	write_fact(out, INDENT, "cpu", header->cpu_description);
	write_fact(out, INDENT, "cpus", header->cpu_count ? PDX_GROUPED(header->cpu_count) : NULL);
	write_fact(out, INDENT, "perf", header->perf_version);
	for (size_t i = 0; i < header->command_line.count; i++) {
		if (!i)
			write_label(out, INDENT, "command");
		pdx_write_plain(out, header->command_line.items[i]);
		pdx_out_char(out, i + 1 < header->command_line.count ? ' ' : '\n');
	}
	if (tally->first_time != PDX_NO_TIME)
		write_times(out, tally->first_time, tally->last_time);
	if (trace->present) {
		write_label(out, INDENT, "Intel PT");
		pdx_out_printf(out, "%s bytes in %s stream%s%s\n", PDX_GROUPED(trace->bytes),
			       PDX_GROUPED(trace->streams.count), pdx_plural(trace->streams.count),
			       trace->config.branches ? "" : ", without branches");
	}
}

static const char *describe_rate(const struct pdx_event *event, struct pdx_arena *arena)
{
	const struct perf_event_attr *attr = &event->attr;

	if (!event->samples && event->yielded)
		return pdx_arena_printf(arena, "%s read by its leader",
					PDX_GROUPED(event->yielded));
	if (!attr->sample_period)
		return "counted only";
	return pdx_arena_printf(arena, attr->freq ? "%s a second" : "1 in %s",
				PDX_GROUPED(attr->sample_period));
}

static const char *describe_fields(const struct pdx_event *event, struct pdx_arena *arena)
{
	const char *names[PDX_SAMPLE_FIELDS_MAX], *text = "";
	size_t count = pdx_info_sample_fields(event, names);

	for (size_t i = 0; i < count && text; i++)
		text = pdx_arena_printf(arena, "%s%s%s", text, i ? " " : "", names[i]);
	return text;
}

static enum pdx_status write_events(const struct page *page, struct pdx_error *err)
{
	static const struct pdx_column columns[] = {
		{ .name = "samples" },
		{ .name = "event" },
		{ .name = "rate" },
		{ .name = "fields" },
	};
	const struct pdx_capture_info *header = pdx_capture_info(page->info->recording->capture);
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };

	PDX_TRY(pdx_table_add_columns(&table, columns, PDX_COUNT(columns), err));
	for (size_t i = 0; i < header->event_count; i++) {
		const struct pdx_event *event = header->events[i];
		struct pdx_cell row[] = {
			PDX_COUNT_CELL(event->samples),
			PDX_TEXT_CELL(event->name),
			PDX_TEXT_CELL(describe_rate(event, &table.arena)),
			PDX_TEXT_CELL(describe_fields(event, &table.arena)),
		};

		if (!row[2].text || !row[3].text)
			return pdx_fail_memory(err);
		PDX_TRY(pdx_table_add_row(&table, row, err));
	}
	write_heading(page, "\n", "Events");
	pdx_table_write_text(&table, &page->style, page->out);
	return PDX_OK;
}

static enum pdx_status write_records(const struct page *page, struct pdx_error *err)
{
	static const struct pdx_column columns[] = { { .name = "count" }, { .name = "type" } };
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	struct pdx_record_count counts[PDX_COUNTED_TYPES_MAX];
	char names[PDX_COUNTED_TYPES_MAX][PDX_TYPE_NAME_SIZE];
	size_t types = pdx_capture_record_counts(page->info->recording->capture, counts);

	PDX_TRY(pdx_table_add_columns(&table, columns, PDX_COUNT(columns), err));
	for (size_t i = 0; i < types; i++) {
		struct pdx_cell row[] = {
			PDX_COUNT_CELL(counts[i].count),
			PDX_TEXT_CELL(pdx_info_type_name(counts[i].type, names[i])),
		};

		PDX_TRY(pdx_table_add_row(&table, row, err));
	}
	write_heading(page, "\n", types ? "Records" : "No records");
	if (types)
		pdx_table_write_text(&table, &page->style, page->out);
	return PDX_OK;
}

static const char *path_of(const struct pdx_need *need)
{
	return need->binary ? need->binary->path : PDX_UNKNOWN;
}

static const char *place_of(const struct pdx_binary *binary)
{
	if (!binary || !binary->found_at)
		return "-";
	return pdx_equal(binary->found_at, binary->path) ? "its recorded path" : binary->found_at;
}

static enum pdx_status write_binaries(const struct page *page, struct pdx_error *err)
{
	const struct pdx_info *info = page->info;
	const struct pdx_column columns[] = {
		{ .name = "share" },	{ .name = info->traced ? "instructions" : "samples" },
		{ .name = "state" },	{ .name = "binary" },
		{ .name = "found at" },
	};
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };

	PDX_TRY(pdx_table_add_columns(&table, columns, PDX_COUNT(columns), err));
	pdx_vec_each (need, &info->needs) {
		struct pdx_cell row[] = {
			PDX_SHARE_CELL(pdx_share(need->count, info->total)),
			PDX_COUNT_CELL(need->count),
			PDX_TEXT_CELL(pdx_need_state(need)),
			PDX_TEXT_CELL(path_of(need)),
			PDX_TEXT_CELL(place_of(need->binary)),
		};

		PDX_TRY(pdx_table_add_row(&table, row, err));
	}
	write_heading(page, "\n", "Binaries");
	pdx_table_write_text(&table, &page->style, page->out);
	return PDX_OK;
}

static void write_problem(const struct page *page, const struct pdx_need *need)
{
	const struct pdx_binary *binary = need->binary;
	struct pdx_out *out = page->out;
	size_t indent = 2 * (size_t)INDENT;

	pdx_out_repeat(out, ' ', INDENT);
	pdx_write_plain(out, path_of(need));
	if (need->unknown)
		pdx_out_printf(out, ": %s of the %s are " PDX_UNKNOWN,
			       PDX_PERCENT(need->unknown, page->info->total),
			       page->info->traced ? "instructions" : "samples");
	pdx_out_char(out, '\n');
	write_fact(out, indent, "problem", pdx_need_problem(need));
	if (binary)
		write_fact(out, indent, "build id",
			   binary->build_id ? binary->build_id : "none recorded");
	for (size_t i = 0; binary && i < binary->tried.count; i++)
		write_fact(out, indent, i ? "" : "tried", binary->tried.items[i]);
	write_fact(out, indent, "remedy", pdx_need_remedy(need));
}

enum pdx_status pdx_info_write_text(const struct pdx_info *info, struct pdx_out *out, bool colour,
				    struct pdx_error *err)
{
	struct page page = { info, out, { .colour = colour, .indent = INDENT } };
	size_t problems = 0;

	write_header(&page);
	PDX_TRY(write_events(&page, err));
	PDX_TRY(write_records(&page, err));
	if (info->needs.count)
		PDX_TRY(write_binaries(&page, err));
	pdx_vec_each (need, &info->needs) {
		if (!pdx_need_problem(need))
			continue;
		if (problems++)
			pdx_out_char(out, '\n');
		else
			write_heading(&page, "\n", "Unknown or unverified");
		write_problem(&page, need);
	}
	return PDX_OK;
}
