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
	{ "simd", "simd,function,dso", "Functions by SIMD form", PDX_HTML_CLASS_BYTES, true,
	  false },
	{ "code",
	  "mnemonic,function,dso,address,insn,category,isa,width,level,simd,file,line,outer_file,outer_line",
	  "Single instructions", PDX_HTML_DATA_BYTES, true, true },
};

static struct pdx_cell source_cell(struct pdx_line_reader *reader, const struct pdx_site *site,
				   const struct pdx_frame *frame)
{
	const char *text = pdx_line_reader_text(reader, frame->file, frame->line, site->binary);

	return text ? PDX_TEXT_CELL(text) : PDX_EMPTY_CELL;
}

/* Copies the groups' table, with the text of each row's innermost and outermost line. */
static enum pdx_status add_sources(const struct pdx_profile *profile,
				   const struct pdx_groups *groups, const struct pdx_table *table,
				   struct pdx_line_reader *reader, struct pdx_table *wider,
				   struct pdx_error *err)
{
	static const struct pdx_column sources[] = { { .name = "source" },
						     { .name = "outer_source" } };
	size_t count = table->columns.count;

	PDX_TRY(pdx_table_add_columns(wider, table->columns.items, count, err));
	PDX_TRY(pdx_table_add_columns(wider, sources, PDX_COUNT(sources), err));
	for (size_t i = 0; i < pdx_table_rows(table); i++) {
		const struct pdx_site *site = &profile->sites.items[groups->rows.items[i].site];
		struct pdx_key_subject subject = pdx_site_subject(profile, site, 0);
		struct pdx_cell cells[PDX_MOST_KEYS];

		memcpy(cells, pdx_table_row(table, i), count * sizeof(*cells));
		cells[count] = source_cell(reader, site, subject.frame);
		cells[count + 1] = source_cell(reader, site, subject.outermost);
		PDX_TRY(pdx_table_add_row(wider, cells, err));
	}
	return PDX_OK;
}

static enum pdx_status add_view(struct pdx_html_data *data, const struct view *view,
				struct pdx_line_reader *reader, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups groups = { 0 };
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	PDX_CLEANUP(pdx_table_fini) struct pdx_table wider = { 0 };
	struct pdx_html_table wanted = {
		.table = view->with_source ? &wider : &table,
		.title = view->title,
		.most_bytes = view->most_bytes,
		.of_profile = true,
		.fair = view->fair,
	};

	PDX_TRY(pdx_profile_group_by(data->profile, view->keys, &groups, err));
	PDX_TRY(pdx_groups_table(&groups, &(struct pdx_groups_layout){ 0 }, &table, err));
	if (view->with_source)
		PDX_TRY(add_sources(data->profile, &groups, &table, reader, &wider, err));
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
	reader.missing = NULL; /* the page names those of each function */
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
