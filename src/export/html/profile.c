/* What leads from a kind of instruction to functions, and on to their lines and instructions. */
#include <stdio.h>

#include "analysis/lines/hot_lines.h"
#include "export/html/parts.h"
#include "output/diagnostics.h"

/* The ordered walker is many times slower than the counting one. */
enum { LONGEST_TRACE_BYTES = 128 << 20, LONGEST_TRACE_INSTRUCTIONS = 2000 * 1000 * 1000 };

struct view {
	const char *name, *keys, *title;
	size_t most_bytes;
	bool fair, with_source;
};

/* One table for each key, so that every row is exact however many are left out. */
static const struct view views[] = {
	{ "functions", "symbol,dso", "Functions", PDX_HTML_FUNCTION_BYTES, false, false },
	{ "mnemonic", "mnemonic,symbol,dso", "Functions by mnemonic", PDX_HTML_MNEMONIC_BYTES, true,
	  false },
	{ "category", "category,symbol,dso", "Functions by category", PDX_HTML_CATEGORY_BYTES, true,
	  false },
	{ "isa", "isa,symbol,dso", "Functions by ISA extension", PDX_HTML_CLASS_BYTES, true,
	  false },
	{ "width", "width,symbol,dso", "Functions by vector width", PDX_HTML_CLASS_BYTES, true,
	  false },
	{ "level", "level,symbol,dso", "Functions by x86-64 level", PDX_HTML_CLASS_BYTES, true,
	  false },
	{ "code", "mnemonic,symbol,dso,address,insn,category,isa,width,level,file,line",
	  "Single instructions", PDX_HTML_DATA_BYTES, true, true },
};

enum pdx_status pdx_html_group(const struct pdx_html_data *data, const char *list,
			       struct pdx_groups *groups, struct pdx_error *err)
{
	struct pdx_keys keys = { 0 };

	PDX_TRY(pdx_keys_parse(&keys, list, err));
	return pdx_profile_group(data->profile, &keys, false, groups, err);
}

bool pdx_html_trace_is_short(const struct pdx_html_data *data)
{
	return data->request->recording->trace.bytes <= LONGEST_TRACE_BYTES &&
	       data->total.count <= LONGEST_TRACE_INSTRUCTIONS;
}

const struct pdx_event *pdx_html_sampled_event(const struct pdx_html_data *data)
{
	if (!data->request->recording || !data->event || data->event->traced)
		return NULL;

	const struct pdx_capture_info *info = pdx_capture_info(data->request->recording->capture);
	unsigned namesakes = 0;

	for (size_t i = 0; i < info->event_count; i++) {
		const struct pdx_event *event = info->events[i];
		char suffix[PDX_NUMBER_SIZE];

		if (!event->yielded || !pdx_starts_with(data->event->name, event->name))
			continue;

		/* The profile calls a second event of one name NAME#2. */
		const char *rest = data->event->name + strlen(event->name);

		if (*rest == '#')
			snprintf(suffix, sizeof(suffix), "#%u", ++namesakes);
		if (!*rest || (*rest == '#' && pdx_equal(rest, suffix)))
			return event;
	}
	return NULL;
}

static struct pdx_cell source_line(void *context, const struct pdx_group *row)
{
	struct pdx_line_reader *reader = context;
	const struct pdx_site *site = &reader->profile->sites.items[row->site];
	const struct pdx_frame *frame =
		site->frame_count ? &reader->profile->frames.items[site->first_frame] : NULL;
	const char *text =
		frame ? pdx_line_reader_text(reader, frame->file, frame->line, site->binary) : NULL;

	return text ? PDX_TEXT_CELL(text) : PDX_EMPTY_CELL;
}

static enum pdx_status add_view(struct pdx_html_data *data, const struct view *view,
				struct pdx_line_reader *reader, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups groups = { 0 };
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	struct pdx_extra_column source = { { .name = "source" }, source_line, reader };
	struct pdx_groups_layout layout = { .extra = view->with_source ? &source : NULL };
	struct pdx_html_table wanted = {
		.table = &table,
		.title = view->title,
		.most_bytes = view->most_bytes,
		.of_profile = true,
		.fair = view->fair,
	};

	PDX_TRY(pdx_html_group(data, view->keys, &groups, err));
	PDX_TRY(pdx_groups_table(&groups, &layout, &table, err));
	return pdx_html_add_table(data, view->name, &wanted, err);
}

enum pdx_status pdx_html_add_profile(struct pdx_html_data *data, struct pdx_error *err)
{
	struct pdx_recording *recording = data->request->recording;
	PDX_CLEANUP(pdx_line_reader_fini)
	struct pdx_line_reader reader = {
		.profile = data->profile,
		.sources = data->request->source->sources,
		.resolver = recording ? recording->resolver : NULL,
	};
	PDX_CLEANUP(pdx_diagnostics_fini) struct pdx_diagnostics diags = { 0 };
	struct pdx_json *json = &data->json;

	pdx_json_object(json, "profile");
	pdx_json_string(json, "event", data->event->name);
	pdx_json_string(json, "unit", pdx_count_unit(data->event->traced));
	pdx_json_count(json, "count", data->total.count);
	pdx_json_count(json, "weight", data->total.weight);
	pdx_json_object(json, "tables");
	for (size_t i = 0; i < PDX_COUNT(views); i++)
		PDX_TRY(add_view(data, &views[i], &reader, err));
	pdx_json_end_object(json);
	pdx_line_reader_note(&reader, &diags);
	pdx_json_array(json, "sourceNotes");
	pdx_diagnostics_each (note, &diags)
		pdx_json_string(json, NULL,
				pdx_diagnostic_words(note, PDX_WORD_ALL, &diags.texts.arena));
	pdx_json_end_array(json);
	pdx_json_end_object(json);
	return PDX_OK;
}
