#include "analysis/overview/overview.h"

#include "output/diagnostics.h"

static void write_trust(const struct pdx_overview *overview, struct pdx_json *json)
{
	static const char *const levels[] = {
		[PDX_TRUST_SOUND] = "sound",
		[PDX_TRUST_NOTE] = "note",
		[PDX_TRUST_DOUBT] = "doubt",
		[PDX_TRUST_LOSS] = "loss",
	};

	pdx_json_array(json, "trust");
	pdx_vec_each (statement, &overview->trust) {
		pdx_json_row(json, NULL);
		pdx_json_string(json, "level", levels[statement->level]);
		pdx_json_string(json, "text", statement->text);
		pdx_json_string(json, "remedy", statement->remedy);
		pdx_json_end_object(json);
	}
	pdx_json_end_array(json);
}

void pdx_overview_write_json(const struct pdx_overview *overview,
			     const struct pdx_diagnostics *diags, struct pdx_json *json)
{
	pdx_json_document(json, "analyze");
	pdx_json_string(json, "input", overview->input);
	pdx_vec_each (fact, &overview->facts)
		pdx_json_cell(json, fact->name, &fact->value);
	write_trust(overview, json);
	pdx_json_object(json, "sections");
	pdx_vec_each (section, &overview->sections) {
		pdx_json_object(json, section->name);
		pdx_json_string(json, "title", section->title);
		pdx_json_string(json, "summary", section->summary);
		pdx_json_count(json, "row_count", section->row_count);
		pdx_table_write_json(&section->table, &(struct pdx_table_style){ 0 }, "rows", json);
		pdx_json_end_object(json);
	}
	pdx_json_end_object(json);
	pdx_json_diagnostics(json, diags);
	pdx_json_end_object(json);
}
