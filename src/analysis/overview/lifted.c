/* The top of the lifted report, where the code that ran came from a static recompiler. */
#include "analysis/lifted/query.h"
#include "analysis/overview/parts.h"
#include "output/real.h"

static const struct {
	enum pdx_lifted_list list;
	struct pdx_section section;
} parts[] = {
	{ PDX_LIFTED_KINDS,
	  { .name = "lifted_kinds",
	    .title = "Kinds of guest instruction",
	    .brief_columns = "name,share",
	    .brief_rows = 5,
	    .narrow = true } },
	{ PDX_LIFTED_MNEMONICS,
	  { .name = "lifted_mnemonics",
	    .title = "Guest instructions",
	    .brief_columns = "name,share",
	    .brief_rows = 5,
	    .narrow = true } },
	{ PDX_LIFTED_ADDRESSES,
	  { .name = "lifted_addresses",
	    .title = "Hot guest addresses",
	    .brief_columns = "share,name,function,instruction",
	    .brief_rows = 5 } },
};

static enum pdx_status fill(const struct pdx_lifted *lifted, enum pdx_lifted_list list, size_t rows,
			    struct pdx_table *table, struct pdx_error *err)
{
	static const struct pdx_column columns[] = {
		{ .name = "name" },	{ .name = "count" },	   { .name = "share" },
		{ .name = "function" }, { .name = "instruction" },
	};

	PDX_TRY(pdx_table_add_columns(table, columns, list == PDX_LIFTED_ADDRESSES ? 5 : 3, err));
	for (size_t i = 0; i < rows; i++) {
		const struct pdx_lifted_row *row = &lifted->lists[list].items[i];
		const struct pdx_cell cells[] = {
			PDX_TEXT_CELL(row->name),
			PDX_COUNT_CELL(row->count),
			PDX_SHARE_CELL(pdx_share(row->count, lifted->lifted)),
			PDX_TEXT_CELL(row->place ? row->place->function : NULL),
			PDX_TEXT_CELL(row->place ? row->place->instruction : NULL),
		};

		PDX_TRY(pdx_table_add_row(table, cells, err));
	}
	return PDX_OK;
}

static enum pdx_status add_sections(struct pdx_overview_builder *b, const struct pdx_lifted *lifted,
				    struct pdx_error *err)
{
	const char *runtime =
		lifted->runtime
			? pdx_overview_text(
				  b, " Another %s of the work is in the runtime that it calls.",
				  PDX_PERCENT(lifted->runtime, lifted->work))
			: "";
	struct pdx_section summary = {
		.name = "lifted",
		.title = "Lifted code",
		.command = "pdx lifted",
		.summary = pdx_overview_text(
			b,
			"%s of the work (%s) is in %s code recompiled in the shape of %s. The shares below are of that%s.%s",
			PDX_PERCENT(lifted->lifted, lifted->work),
			pdx_overview_counted(b, lifted->lifted, b->unit),
			lifted->code->architecture, lifted->code->lifter,
			b->basis.weighted ? ", and count samples whatever their weight" : "",
			runtime),
	};

	if (!pdx_overview_section(b, &summary))
		return pdx_fail_memory(err);
	for (size_t i = 0; i < PDX_COUNT(parts); i++) {
		size_t rows = 0;

		/* A trace also lists, at the end, what ran without any host code. */
		pdx_vec_each (row, &lifted->lists[parts[i].list])
			rows += row->count != 0;

		struct pdx_section *section =
			rows ? pdx_overview_section(b, &parts[i].section) : NULL;

		if (!rows)
			continue;
		if (!section)
			return pdx_fail_memory(err);
		section->row_count = rows;

		size_t top = pdx_overview_rows(b, section);

		PDX_TRY(fill(lifted, parts[i].list, top ? PDX_MIN(top, rows) : rows,
			     &section->table, err));
	}
	return PDX_OK;
}

enum pdx_status pdx_overview_add_lifted(struct pdx_overview_builder *b, struct pdx_error *err)
{
	struct pdx_overview *overview = b->overview;
	struct pdx_lifted_request request = { .annotate = b->request->lifted_hosts,
					      .without_runtime = b->event && b->event->traced &&
								 !b->request->lifted_trace_stacks };

	if (!b->profile->frames.count)
		return PDX_OK;
	PDX_TRY(pdx_lifted_look_for(&overview->lifted, b->request->input, b->request->query,
				    &overview->guest, request, &b->doubts, err));
	return overview->lifted.code ? add_sections(b, &overview->lifted, err) : PDX_OK;
}
