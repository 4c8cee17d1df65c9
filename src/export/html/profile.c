/* What leads from a kind of instruction to functions, and on to their lines and instructions. */

#include "analysis/lines/reader.h"
#include "export/html/parts.h"
#include "output/diagnostics.h"

struct view {
	const char *name, *keys, *title;
	size_t most_bytes;
	bool fair, with_source;
};

/* One table for each key, so that every row is exact however many are left out. */
static const struct view views[] = {
	{ "functions", "function,symbol,dso", "Functions", PDX_HTML_FUNCTION_BYTES, false, false },
	{ "mnemonic", "mnemonic,function,dso", "Functions by mnemonic", PDX_HTML_MNEMONIC_BYTES,
	  true, false },
	{ "category", "category,function,dso", "Functions by category", PDX_HTML_CATEGORY_BYTES,
	  true, false },
	{ "isa", "isa,function,dso", "Functions by ISA extension", PDX_HTML_CLASS_BYTES, true,
	  false },
	{ "width", "width,function,dso", "Functions by vector width", PDX_HTML_CLASS_BYTES, true,
	  false },
	{ "level", "level,function,dso", "Functions by architecture level", PDX_HTML_CLASS_BYTES,
	  true, false },
	{ "code", "mnemonic,function,dso,address,insn,category,isa,width,level,file,line",
	  "Single instructions", PDX_HTML_DATA_BYTES, true, true },
};

struct source_column {
	const struct pdx_profile *profile;
	struct pdx_line_reader *reader;
};

static struct pdx_cell source_line(void *context, const struct pdx_group *row)
{
	const struct source_column *column = context;
	const struct pdx_site *site = &column->profile->sites.items[row->site];
	const struct pdx_frame *frame =
		site->frame_count ? &column->profile->frames.items[site->first_frame] : NULL;
	const char *text =
		frame ? pdx_line_reader_text(column->reader, frame->file, frame->line, site->binary)
		      : NULL;

	return text ? PDX_TEXT_CELL(text) : PDX_EMPTY_CELL;
}

static enum pdx_status add_view(struct pdx_html_data *data, const struct view *view,
				struct pdx_line_reader *reader, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups groups = { 0 };
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	struct pdx_extra_column source = { { .name = "source" },
					   source_line,
					   &(struct source_column){ data->profile, reader } };
	struct pdx_groups_layout layout = { .extra = view->with_source ? &source : NULL };
	struct pdx_html_table wanted = {
		.table = &table,
		.title = view->title,
		.most_bytes = view->most_bytes,
		.of_profile = true,
		.fair = view->fair,
	};

	PDX_TRY(pdx_profile_group_by(data->profile, view->keys, &groups, err));
	PDX_TRY(pdx_groups_table(&groups, &layout, &table, err));
	return pdx_html_add_table(data, view->name, &wanted, err);
}

enum pdx_status pdx_html_add_profile(struct pdx_html_data *data, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_line_reader_fini)
	struct pdx_line_reader reader = {
		.sources = data->request->sources,
		.resolver = pdx_input_resolver(data->request->input),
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
	PDX_TRY(pdx_line_reader_conclude(&reader, &diags, err));
	pdx_json_array(json, "sourceNotes");
	pdx_diagnostics_each (diagnostic, &diags) {
		const char *text = pdx_diagnostic_words(diagnostic, PDX_WORD_ALL, &data->arena);

		if (!text)
			return pdx_fail_memory(err);
		pdx_json_string(json, NULL, text);
	}
	pdx_json_end_array(json);
	pdx_json_end_object(json);
	return pdx_diagnostics_status(&diags, err);
}
