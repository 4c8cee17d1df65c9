/* The lifted report for the page: its lists, and the host instructions of each guest address. */
#include "export/html/parts.h"
#include "output/real.h"

#define OF_WORK "These shares are of all the work."

static const struct part {
	enum pdx_lifted_list list;
	const char *name, *title, *summary;
} parts[] = {
	{ PDX_LIFTED_KINDS, "kinds", "Kinds of guest instruction", NULL },
	{ PDX_LIFTED_MNEMONICS, "mnemonics", "Guest instructions", NULL },
	{ PDX_LIFTED_ADDRESSES, "addresses", "Hot guest addresses", NULL },
	{ PDX_LIFTED_RUNTIME_CALLS, "runtime_calls", "Calls of the runtime", OF_WORK },
	{ PDX_LIFTED_KINDS_WITH_RUNTIME, "kinds_with_runtime",
	  "Kinds with the runtime that they call", OF_WORK },
	{ PDX_LIFTED_FUNCTIONS_WITH_RUNTIME, "functions_with_runtime",
	  "Guest functions with the runtime that they call", OF_WORK },
	{ PDX_LIFTED_FUNCTIONS, "functions", "Hot guest functions", NULL },
	{ PDX_LIFTED_OUTSIDE, "outside", "Outside lifted code", OF_WORK },
	{ PDX_LIFTED_HELPERS, "helpers", "Inline helpers", NULL },
	{ PDX_LIFTED_SHARDS, "shards", "Hot shards", NULL },
	{ PDX_LIFTED_ENTRY, "entry", "Parts of (function entry/block)", NULL },
};

static struct pdx_cell text_cell(const char *text)
{
	return text ? PDX_TEXT_CELL(text) : PDX_EMPTY_CELL;
}

static size_t rows_kept(const struct pdx_html_data *data, enum pdx_lifted_list list)
{
	size_t count = data->overview.lifted.lists[list].count;

	return data->request->top ? PDX_MIN(data->request->top, count) : count;
}

/* Every list has the same columns. The page shows those that hold something. */
static enum pdx_status tabulate(const struct pdx_html_data *data, enum pdx_lifted_list list,
				struct pdx_table *table, struct pdx_error *err)
{
	static const struct pdx_column columns[] = {
		{ .name = "share" },	  { .name = "count" },	     { .name = "name" },
		{ .name = "function" },	  { .name = "instruction" }, { .name = "callee" },
		{ .name = "executions" }, { .name = "expansion" },   { .name = "mnemonic" },
		{ .name = "kind" },
	};
	const struct pdx_lifted *lifted = &data->overview.lifted;

	PDX_TRY(pdx_table_add_columns(table, columns, PDX_COUNT(columns), err));
	for (size_t i = 0; i < rows_kept(data, list); i++) {
		const struct pdx_lifted_row *row = &lifted->lists[list].items[i];
		const struct pdx_cell cells[] = {
			PDX_SHARE_CELL(pdx_lifted_share(lifted, list, row->count)),
			PDX_COUNT_CELL(row->count),
			PDX_TEXT_CELL(row->name),
			text_cell(row->place ? row->place->function : NULL),
			text_cell(row->place ? row->place->instruction : NULL),
			text_cell(row->callee),
			row->executions ? PDX_COUNT_CELL(row->executions) : PDX_EMPTY_CELL,
			row->executions ? PDX_REAL_CELL(pdx_share(row->count, row->executions))
					: PDX_EMPTY_CELL,
			text_cell(row->place ? row->place->mnemonic : NULL),
			text_cell(row->place ? row->place->kind : NULL),
		};

		PDX_TRY(pdx_table_add_row(table, cells, err));
	}
	return PDX_OK;
}

static enum pdx_status add_list(struct pdx_html_data *data, const struct part *part,
				struct pdx_error *err)
{
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	struct pdx_json *json = &data->json;
	struct pdx_html_table wanted = {
		.table = &table,
		.title = part->title,
		.row_count = data->overview.lifted.lists[part->list].count,
		.most_bytes = part->list == PDX_LIFTED_ADDRESSES ? PDX_HTML_GUEST_ADDRESS_BYTES
								 : PDX_HTML_SECTION_BYTES,
	};

	if (!wanted.row_count)
		return PDX_OK;
	PDX_TRY(tabulate(data, part->list, &table, err));
	pdx_json_object(json, NULL);
	pdx_json_string(json, "name", part->name);
	pdx_json_string(json, "title", part->title);
	pdx_json_string(json, "summary", part->summary);
	PDX_TRY(pdx_html_add_table(data, "table", &wanted, err));
	pdx_json_end_object(json);
	return PDX_OK;
}

static enum pdx_status add_hosts(struct pdx_html_data *data, struct pdx_error *err)
{
	static const struct pdx_column columns[] = {
		{ .name = "guest" },  { .name = "count" },  { .name = "address" },
		{ .name = "insn" },   { .name = "helper" }, { .name = "dso" },
		{ .name = "symbol" },
	};
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	const struct pdx_lifted *lifted = &data->overview.lifted;
	struct pdx_html_table wanted = { .table = &table,
					 .title = "Host instructions of guest addresses",
					 .row_count = lifted->hosts.count,
					 .most_bytes = PDX_HTML_HOST_BYTES };

	PDX_TRY(pdx_table_add_columns(&table, columns, PDX_COUNT(columns), err));
	for (size_t i = 0; i < rows_kept(data, PDX_LIFTED_ADDRESSES); i++) {
		const struct pdx_lifted_row *row = &lifted->lists[PDX_LIFTED_ADDRESSES].items[i];

		for (size_t j = 0; j < row->host_count; j++) {
			const struct pdx_lifted_host *host = &row->hosts[j];
			const struct pdx_cell cells[] = {
				PDX_ID_CELL((int64_t)i),
				PDX_COUNT_CELL(host->count),
				PDX_ADDRESS_CELL(host->site->address),
				text_cell(host->site->insn),
				text_cell(host->helper),
				text_cell(host->site->dso),
				text_cell(host->site->symbol),
			};

			PDX_TRY(pdx_table_add_row(&table, cells, err));
		}
	}
	return pdx_html_add_table(data, "hosts", &wanted, err);
}

enum pdx_status pdx_html_add_lifted(struct pdx_html_data *data, struct pdx_error *err)
{
	const struct pdx_lifted *lifted = &data->overview.lifted;
	struct pdx_json *json = &data->json;

	pdx_json_object(json, "lifted");
	pdx_json_count(json, "count", lifted->lifted);
	pdx_json_bool(json, "byBlock", lifted->code->by_block);
	pdx_json_array(json, "lists");
	for (size_t i = 0; i < PDX_COUNT(parts); i++)
		PDX_TRY(add_list(data, &parts[i], err));
	pdx_json_end_array(json);
	PDX_TRY(add_hosts(data, err));
	pdx_json_end_object(json);
	return PDX_OK;
}
