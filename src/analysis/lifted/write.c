/* The lifted report as tables, text, CSV and JSON. */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/lifted/lifted.h"
#include "output/colour.h"
#include "output/escape.h"
#include "output/real.h"

static const struct {
	const char *name, *column;
	size_t usual_rows;   /* 0 for all */
	const char *heading; /* if fixed; the text then leaves out an empty list */
} lists[PDX_LIFTED_LISTS] = {
	[PDX_LIFTED_KINDS] = { "kinds", "kind", 0, NULL },
	[PDX_LIFTED_MNEMONICS] = { "mnemonics", "mnemonic", 25, NULL },
	[PDX_LIFTED_HELPERS] = { "helpers", "helper", 12, NULL },
	[PDX_LIFTED_OUTSIDE] = { "outside", "symbol", 15, NULL },
	[PDX_LIFTED_ADDRESSES] = { "addresses", "address", 15, NULL },
	[PDX_LIFTED_SHARDS] = { "shards", "shard", 15, NULL },
	[PDX_LIFTED_FUNCTIONS] = { "functions", "function", 15, NULL },
	[PDX_LIFTED_ENTRY] = { "entry", "part", 0, "parts of (function entry/block)" },
	[PDX_LIFTED_KINDS_WITH_RUNTIME] = { "kinds_with_runtime", "kind", 0,
					    "kinds with the runtime that they call (share of work)" },
	[PDX_LIFTED_MNEMONICS_WITH_RUNTIME] = { "mnemonics_with_runtime", "mnemonic", 25,
						"instructions with the runtime that they call" },
	[PDX_LIFTED_ADDRESSES_WITH_RUNTIME] = { "addresses_with_runtime", "address", 15,
						"addresses with the runtime that they call" },
	[PDX_LIFTED_FUNCTIONS_WITH_RUNTIME] = { "functions_with_runtime", "function", 15,
						"guest functions with the runtime that they call" },
	[PDX_LIFTED_RUNTIME_CALLS] = { "runtime_calls", "address", 15, "calls of the runtime" },
};

double pdx_lifted_share(const struct pdx_lifted *lifted, enum pdx_lifted_list list, uint64_t count)
{
	bool of_work = list == PDX_LIFTED_OUTSIDE || list >= PDX_LIFTED_KINDS_WITH_RUNTIME;

	return pdx_share(count, of_work ? lifted->work : lifted->lifted);
}

static bool is_by_address(enum pdx_lifted_list list)
{
	return pdx_equal(lists[list].column, "address");
}

static size_t rows_shown(const struct pdx_lifted *lifted, enum pdx_lifted_list list, size_t top)
{
	return top ? PDX_MIN(top, lifted->lists[list].count) : lifted->lists[list].count;
}

static const char *function_of(const struct pdx_lifted_row *row)
{
	return row->place ? row->place->function : NULL;
}

static const char *instruction_of(const struct pdx_lifted_row *row)
{
	return row->place ? row->place->instruction : NULL;
}

static const char *guest_name(const struct pdx_lifted *lifted)
{
	return lifted->code->architecture ? lifted->code->architecture : "guest";
}

enum { HEADING_SIZE = 200 };

/* Such as "hottest x86 addresses". Returns text. */
static const char *heading_of(const struct pdx_lifted *lifted, enum pdx_lifted_list list,
			      char text[HEADING_SIZE])
{
	const char *before = "", *subject = guest_name(lifted), *after = "";

	if (lists[list].heading)
		return lists[list].heading;
	switch (list) {
	case PDX_LIFTED_KINDS:
		after = " instruction kind (share within lifted code)";
		break;
	case PDX_LIFTED_MNEMONICS:
		subject = "most common instructions";
		break;
	case PDX_LIFTED_HELPERS:
		subject = "inline helpers";
		if (lifted->code->helper_file) {
			before = "inline helpers (";
			subject = lifted->code->helper_file;
			after = ")";
		}
		break;
	case PDX_LIFTED_OUTSIDE:
		subject = "outside lifted code (work samples)";
		break;
	case PDX_LIFTED_ADDRESSES:
		before = "hottest ";
		after = " addresses";
		break;
	case PDX_LIFTED_SHARDS:
		subject = "hottest shards";
		break;
	default:
		subject = "hottest guest functions";
	}
	snprintf(text, HEADING_SIZE, "%s%s%s", before, subject, after);
	return text;
}

static enum pdx_status list_table(const struct pdx_lifted *lifted, enum pdx_lifted_list list,
				  size_t top, struct pdx_table *table, struct pdx_error *err)
{
	bool addresses = is_by_address(list);
	size_t address_columns = list == PDX_LIFTED_RUNTIME_CALLS ? 5 : 4;
	const struct pdx_column columns[] = { { .name = "share", .decimals = addresses ? 2 : 1 },
					      { .name = lists[list].column },
					      { .name = "function" },
					      { .name = "instruction" },
					      { .name = "callee" } };

	PDX_TRY(pdx_table_add_columns(table, columns, addresses ? address_columns : 2, err));
	for (size_t i = 0; i < rows_shown(lifted, list, top); i++) {
		const struct pdx_lifted_row *row = &lifted->lists[list].items[i];
		const struct pdx_cell cells[] = {
			PDX_SHARE_CELL(pdx_lifted_share(lifted, list, row->count)),
			PDX_TEXT_CELL(row->name), PDX_TEXT_CELL(function_of(row)),
			PDX_TEXT_CELL(instruction_of(row)), PDX_TEXT_CELL(row->callee)
		};

		PDX_TRY(pdx_table_add_row(table, cells, err));
	}
	return PDX_OK;
}

static enum pdx_status expansion_table(const struct pdx_lifted *lifted, enum pdx_lifted_list list,
				       size_t top, struct pdx_table *table, struct pdx_error *err)
{
	const struct pdx_column columns[] = { { .name = "expansion" },
					      { .name = "host" },
					      { .name = "executions" },
					      { .name = lists[list].column },
					      { .name = "instruction" } };

	PDX_TRY(pdx_table_add_columns(table, columns, list == PDX_LIFTED_ADDRESSES ? 5 : 4, err));
	pdx_vec_each (row, &lifted->lists[list]) {
		const struct pdx_cell cells[] = {
			PDX_REAL_CELL(pdx_share(row->count, row->executions)),
			PDX_COUNT_CELL(row->count), PDX_COUNT_CELL(row->executions),
			PDX_TEXT_CELL(row->name), PDX_TEXT_CELL(instruction_of(row))
		};

		if (row->executions && (!top || pdx_table_rows(table) < top))
			PDX_TRY(pdx_table_add_row(table, cells, err));
	}
	return PDX_OK;
}

static void write_section(const char *heading, const struct pdx_table *table, bool header,
			  bool colour, struct pdx_out *out)
{
	struct pdx_table_style style = { .no_header = !header, .colour = colour, .indent = 2 };

	pdx_out_char(out, '\n');
	pdx_paint(out, colour, PDX_BOLD);
	pdx_out_string(out, "== ");
	pdx_write_plain(out, heading);
	pdx_out_string(out, " ==");
	pdx_paint(out, colour, PDX_PLAIN);
	pdx_out_char(out, '\n');
	if (pdx_table_rows(table))
		pdx_table_write_text(table, &style, out);
}

static void write_totals(const struct pdx_lifted *lifted, struct pdx_out *out)
{
	const char *unit = pdx_count_unit(lifted->traced);

	pdx_out_printf(out, "%s %s%s, %s work (excluding waits)\n", PDX_GROUPED(lifted->samples),
		       unit, pdx_plural(lifted->samples), PDX_GROUPED(lifted->work));
	pdx_out_printf(out, "in lifted code: %s %s%s (%.1f%% of work); outside %s\n",
		       PDX_GROUPED(lifted->lifted), unit, pdx_plural(lifted->lifted),
		       100 * pdx_share(lifted->lifted, lifted->work),
		       PDX_GROUPED(lifted->work - lifted->lifted));
	if (lifted->runtime)
		pdx_out_printf(out,
			       "in the runtime, called by lifted code: %s %s%s (%.1f%% of work)\n",
			       PDX_GROUPED(lifted->runtime), unit, pdx_plural(lifted->runtime),
			       100 * pdx_share(lifted->runtime, lifted->work));
}

static enum pdx_status write_expansion(const struct pdx_lifted *lifted, enum pdx_lifted_list list,
				       size_t top, bool colour, struct pdx_out *out,
				       struct pdx_error *err)
{
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	char heading[HEADING_SIZE];

	PDX_TRY(expansion_table(lifted, list, top, &table, err));
	snprintf(heading, sizeof(heading), "expansion by %s (host instructions per guest %s)",
		 lists[list].column, lifted->code->by_block ? "block" : "instruction");
	if (pdx_table_rows(&table))
		write_section(heading, &table, true, colour, out);
	return PDX_OK;
}

enum pdx_status pdx_lifted_write_text(const struct pdx_lifted *lifted,
				      const struct pdx_table_style *style, bool usual_limits,
				      struct pdx_out *out, struct pdx_error *err)
{
	char heading[HEADING_SIZE];
	size_t tops[PDX_LIFTED_LISTS];

	write_totals(lifted, out);
	for (enum pdx_lifted_list list = 0; list < PDX_LIFTED_LISTS; list++) {
		PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };

		tops[list] = usual_limits ? lists[list].usual_rows : style->top;
		if (lists[list].heading && !lifted->lists[list].count)
			continue;
		PDX_TRY(list_table(lifted, list, tops[list], &table, err));
		write_section(heading_of(lifted, list, heading), &table, false, style->colour, out);
	}
	if (!lifted->code->execution_count)
		return PDX_OK;
	PDX_TRY(write_expansion(lifted, PDX_LIFTED_MNEMONICS, tops[PDX_LIFTED_MNEMONICS],
				style->colour, out, err));
	PDX_TRY(write_expansion(lifted, PDX_LIFTED_ADDRESSES, tops[PDX_LIFTED_ADDRESSES],
				style->colour, out, err));
	pdx_out_string(
		out,
		lifted->code->by_block
			? "\nMethod: a block is taken to have run as often as its most frequent host instruction.\n"
			: "\nMethod: executions are inferred for each guest block, from its host instructions and\n"
			  "the branches around it. Helpers that are not inlined are left out of the expansion.\n");
	return PDX_OK;
}

static enum pdx_status annotate_row(const struct pdx_lifted *lifted,
				    const struct pdx_lifted_row *row, bool colour,
				    struct pdx_out *out, struct pdx_error *err)
{
	static const struct pdx_column columns[] = { { .name = "share", .decimals = 2 },
						     { .name = "count" },
						     { .name = "address" },
						     { .name = "instruction" },
						     { .name = "helper" } };
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	PDX_CLEANUP(pdx_out_fini) struct pdx_out heading = pdx_out_to_memory();

	pdx_out_printf(&heading, "%s in %s: %s%s%.2f%%", row->name, function_of(row),
		       instruction_of(row) ? instruction_of(row) : "",
		       instruction_of(row) ? "; " : "",
		       100 * pdx_share(row->count, lifted->lifted));
	if (row->executions)
		pdx_out_printf(&heading, ", expansion %.2f over %s execution%s",
			       pdx_share(row->count, row->executions), PDX_GROUPED(row->executions),
			       pdx_plural(row->executions));
	PDX_TRY(pdx_table_add_columns(&table, columns, PDX_COUNT(columns), err));
	for (size_t i = 0; i < row->host_count; i++) {
		const struct pdx_lifted_host *host = &row->hosts[i];
		const char *address =
			pdx_arena_printf(&table.arena, "0x%" PRIx64, host->site->address);
		const struct pdx_cell cells[] = {
			PDX_SHARE_CELL(pdx_share(host->count, lifted->lifted)),
			PDX_COUNT_CELL(host->count), PDX_TEXT_CELL(address),
			PDX_TEXT_CELL(host->site->insn), PDX_TEXT_CELL(host->helper)
		};

		PDX_TRY(address ? pdx_table_add_row(&table, cells, err) : pdx_fail_memory(err));
	}

	const char *text = pdx_out_text(&heading);

	if (!text)
		return pdx_fail_memory(err);
	write_section(text, &table, false, colour, out);
	return PDX_OK;
}

enum pdx_status pdx_lifted_write_annotation(const struct pdx_lifted *lifted, size_t top,
					    bool colour, struct pdx_out *out, struct pdx_error *err)
{
	write_totals(lifted, out);
	for (size_t i = 0; i < rows_shown(lifted, PDX_LIFTED_ADDRESSES, top); i++)
		PDX_TRY(annotate_row(lifted, &lifted->lists[PDX_LIFTED_ADDRESSES].items[i], colour,
				     out, err));
	return PDX_OK;
}

static enum pdx_status add_csv_row(struct pdx_table *table, const char *list,
				   const struct pdx_lifted_row *row, double fraction,
				   struct pdx_error *err)
{
	const struct pdx_cell cells[] = {
		PDX_TEXT_CELL(list),
		PDX_TEXT_CELL(row->name),
		PDX_COUNT_CELL(row->count),
		PDX_SHARE_CELL(fraction),
		PDX_TEXT_CELL(row->callee ? row->callee : function_of(row)),
		PDX_TEXT_CELL(instruction_of(row)),
		row->executions ? PDX_COUNT_CELL(row->executions) : PDX_EMPTY_CELL,
		row->executions ? PDX_REAL_CELL(pdx_share(row->count, row->executions))
				: PDX_EMPTY_CELL,
	};

	return pdx_table_add_row(table, cells, err);
}

enum pdx_status pdx_lifted_write_csv(const struct pdx_lifted *lifted, size_t top, bool entry_parts,
				     struct pdx_out *out, struct pdx_error *err)
{
	static const struct pdx_column columns[] = {
		{ .name = "list" },	  { .name = "name" },	   { .name = "count" },
		{ .name = "share" },	  { .name = "function" },  { .name = "instruction" },
		{ .name = "executions" }, { .name = "expansion" },
	};
	const struct pdx_lifted_row totals[] = { { .name = "samples", .count = lifted->samples },
						 { .name = "work", .count = lifted->work },
						 { .name = "lifted", .count = lifted->lifted } };
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };

	PDX_TRY(pdx_table_add_columns(&table, columns, PDX_COUNT(columns), err));
	for (size_t i = 0; i < PDX_COUNT(totals); i++)
		PDX_TRY(add_csv_row(&table, "totals", &totals[i],
				    pdx_share(totals[i].count, totals[i ? i - 1 : 0].count), err));
	if (lifted->runtime)
		PDX_TRY(add_csv_row(
			&table, "totals",
			&(struct pdx_lifted_row){ .name = "runtime", .count = lifted->runtime },
			pdx_share(lifted->runtime, lifted->work), err));
	for (enum pdx_lifted_list list = 0; list < PDX_LIFTED_LISTS; list++) {
		if (list == PDX_LIFTED_ENTRY && !entry_parts)
			continue;
		for (size_t i = 0; i < rows_shown(lifted, list, top); i++) {
			const struct pdx_lifted_row *row = &lifted->lists[list].items[i];

			PDX_TRY(add_csv_row(&table, lists[list].name, row,
					    pdx_lifted_share(lifted, list, row->count), err));
		}
	}
	pdx_table_write_csv(&table, &(struct pdx_table_style){ 0 }, out);
	return PDX_OK;
}

static void write_json_hosts(const struct pdx_lifted_row *row, struct pdx_json *json)
{
	pdx_json_array(json, "host");
	for (size_t i = 0; i < row->host_count; i++) {
		const struct pdx_lifted_host *host = &row->hosts[i];

		pdx_json_row(json, NULL);
		pdx_json_string(json, "dso", host->site->dso);
		pdx_json_address(json, "address", host->site->address);
		pdx_json_count(json, "count", host->count);
		pdx_json_string(json, "instruction", host->site->insn);
		pdx_json_string(json, "helper", host->helper);
		pdx_json_end_object(json);
	}
	pdx_json_end_array(json);
}

static void write_json_row(const struct pdx_lifted *lifted, enum pdx_lifted_list list,
			   const struct pdx_lifted_row *row, struct pdx_json *json)
{
	pdx_json_row(json, NULL);
	pdx_json_string(json, "name", row->name);
	pdx_json_count(json, "count", row->count);
	pdx_json_real(json, "share", pdx_lifted_share(lifted, list, row->count));
	if (is_by_address(list)) {
		pdx_json_string(json, "function", function_of(row));
		pdx_json_string(json, "instruction", instruction_of(row));
	}
	if (row->callee)
		pdx_json_string(json, "callee", row->callee);
	if (row->executions) {
		pdx_json_count(json, "executions", row->executions);
		pdx_json_real(json, "expansion", pdx_share(row->count, row->executions));
	}
	if (row->host_count)
		write_json_hosts(row, json);
	pdx_json_end_object(json);
}

void pdx_lifted_write_json(const struct pdx_lifted *lifted, size_t top, struct pdx_json *json)
{
	pdx_json_string(json, "lifter", lifted->code->lifter);
	pdx_json_string(json, "guest", lifted->code->architecture);
	pdx_json_string(json, "event", lifted->event);
	pdx_json_string(json, "unit", pdx_count_unit(lifted->traced));
	pdx_json_count(json, "threads", lifted->threads);
	pdx_json_count(json, "samples", lifted->samples);
	pdx_json_count(json, "work", lifted->work);
	pdx_json_count(json, "lifted", lifted->lifted);
	pdx_json_count(json, "runtime", lifted->runtime);
	for (enum pdx_lifted_list list = 0; list < PDX_LIFTED_LISTS; list++) {
		pdx_json_array(json, lists[list].name);
		for (size_t i = 0; i < rows_shown(lifted, list, top); i++)
			write_json_row(lifted, list, &lifted->lists[list].items[i], json);
		pdx_json_end_array(json);
	}
}
