#include "analysis/comm/write.h"
#include "base/number.h"
#include "capture/sniff.h"
#include "cli/cli.h"

enum { TEXT_ROWS = 20, DRAWABLE_FLOWS = 500 };

static const struct cli_option options[] = {
	{ "input", 'i', "FILE", "the trace, or - (default pincommtrace.pcs)", 0 },
	{ "groupby", 0, "GROUP", "tf (default), ts, s, tr, r, t or tt:N", 0 },
	{ "minlen", 0, "N", "fold calls of fewer than N instructions", 0 },
	{ "mincomm", 0, "N", "fold calls that read fewer than N bytes of others", 0 },
	{ "insidelibs", 0, NULL, "keep calls within libraries apart", 0 },
	{ "ignorelibs", 0, "PREFIX", "images under PREFIX are no libraries (repeatable)", 0 },
	{ "regionmerge", 0, "EXPR", "map each region r to EXPR", 0 },
	{ "allocations", 0, NULL, "report allocations in place of flows", 0 },
	{ "mallocmerge", 0, "EXPR", "for allocations, map each group's number r to EXPR", 0 },
	{ "objects", 0, NULL, "follow stacks while measuring is paused too", 0 },
	{ 0 },
};

static const char *grouping(const struct cli *cli)
{
	return cli_given(cli, "groupby") ? cli_value(cli, "groupby") : "tf";
}

static void note_if_idle(struct cli *cli, const char *option, bool works, const char *needs)
{
	if (cli_given(cli, option) && !works)
		pdx_note(&cli->diags, PDX_SEVERITY_INFO, "--%s has an effect only %s", option,
			 needs);
}

static enum pdx_status read_options(struct cli *cli, struct pdx_comm_options *o,
				    struct pdx_error *err)
{
	static const char *const folding[] = { "minlen", "mincomm", "insidelibs", "ignorelibs" };

	PDX_TRY(pdx_comm_parse_grouping(o, grouping(cli), err));
	PDX_TRY(cli_number(cli, "minlen", 0, UINT64_MAX, &o->least_length, err));
	PDX_TRY(cli_number(cli, "mincomm", 0, UINT64_MAX, &o->least_bytes, err));
	o->inside_libraries = cli_given(cli, "insidelibs");
	o->not_libraries = cli_values(cli, "ignorelibs");
	o->stacks_while_paused = cli_given(cli, "objects");
	o->allocations = cli_given(cli, "allocations");
	if (o->allocations && cli_format_is(cli, "dot"))
		return pdx_fail(err, PDX_USAGE, "--allocations takes --format csv, text or json");
	for (size_t i = 0; i < PDX_COUNT(folding); i++)
		note_if_idle(cli, folding[i], o->by & PDX_BY_CALL && !o->allocations,
			     "on the flows of --groupby tf");
	note_if_idle(cli, "regionmerge", o->by & PDX_BY_REGION, "with --groupby r or tr");
	note_if_idle(cli, "mallocmerge", o->allocations, "with --allocations");
	return PDX_OK;
}

static enum pdx_status read_expression(const struct cli *cli, const char *option,
				       struct pdx_expression **expression, struct pdx_error *err)
{
	const char *text = cli_value(cli, option + strlen("--"));

	return text ? pdx_expression_parse(expression, option, text, err) : PDX_OK;
}

static void open_document(const struct cli *cli, const struct pdx_comm_report *comm,
			  const char *kind, struct pdx_json *json)
{
	pdx_json_document(json, kind);
	pdx_json_string(json, "groupby", grouping(cli));
	pdx_json_count(json, "records", comm->records);
	pdx_json_count(json, "threads", comm->threads);
	pdx_json_bool(json, "partial", cli->diags.partial);
}

static enum pdx_status write_allocations(struct cli *cli, const struct pdx_comm_report *comm,
					 struct pdx_error *err)
{
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	struct pdx_table_style style = cli_table_style(cli, TEXT_ROWS);
	struct pdx_json json = { .out = cli->out };

	PDX_TRY(pdx_comm_usage_table(comm, &table, err));
	if (cli_format_is(cli, "json")) {
		open_document(cli, comm, "comm-allocations", &json);
		pdx_json_count(&json, "unknown_releases", comm->unknown_releases);
		pdx_table_write_json(&table, &style, "allocations", &json);
		pdx_json_end_object(&json);
	} else if (cli_format_is(cli, "text")) {
		pdx_table_write_text(&table, &style, cli->out);
	} else {
		pdx_table_write_csv(&table, &style, cli->out);
	}
	return PDX_OK;
}

static enum pdx_status write_text(struct cli *cli, const struct pdx_comm_report *comm,
				  const struct pdx_table_style *style, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };

	PDX_TRY(pdx_comm_flow_table(comm, style->top, false, &table, err));

	size_t shown = pdx_table_rows(&table);

	pdx_out_printf(cli->out, "%s of the %s bytes read passed between groups, in %s flow%s\n",
		       PDX_GROUPED(comm->bytes_between), PDX_GROUPED(comm->bytes_read),
		       PDX_GROUPED(comm->flows.count), pdx_plural(comm->flows.count));
	if (shown) {
		pdx_out_char(cli->out, '\n');
		pdx_table_write_text(&table, style, cli->out);
	}
	if (shown < comm->flows.count)
		pdx_out_printf(cli->out, "... and %s more (--top 0 shows all)\n",
			       PDX_GROUPED(comm->flows.count - shown));
	return PDX_OK;
}

static enum pdx_status write_flows(struct cli *cli, struct pdx_comm_report *comm,
				   struct pdx_error *err)
{
	struct pdx_table_style style = cli_table_style(cli, TEXT_ROWS);
	struct pdx_json json = { .out = cli->out };

	if (style.top || !cli_format_is(cli, "csv"))
		pdx_comm_sort_by_size(comm);
	if (cli_format_is(cli, "csv"))
		return pdx_comm_write_csv(comm, style.top, cli->out, err);
	if (cli_format_is(cli, "text"))
		return write_text(cli, comm, &style, err);
	if (cli_format_is(cli, "dot")) {
		if (!cli->top_given && comm->flows.count > DRAWABLE_FLOWS)
			pdx_note(&cli->diags, PDX_SEVERITY_INFO,
				 "the graph has %s edges; --top N or --groupby s makes it smaller",
				 PDX_GROUPED(comm->flows.count));
		return pdx_comm_write_dot(comm, style.top, cli->out, err);
	}
	open_document(cli, comm, "comm", &json);
	pdx_json_count(&json, "bytes_read", comm->bytes_read);
	pdx_json_count(&json, "total", comm->bytes_between);
	PDX_TRY(pdx_comm_write_json(comm, style.top, &json, err));
	pdx_json_end_object(&json);
	return PDX_OK;
}

static void free_expression(struct pdx_expression **expression)
{
	pdx_expression_free(*expression);
}

/* A file that fails as a trace is better explained by what it is, if that is known. */
static enum pdx_status read_trace(struct cli *cli, struct pdx_comm_report *comm, const char *path,
				  const struct pdx_comm_options *chosen, struct pdx_error *err)
{
	enum pdx_status status = pdx_comm_read(comm, path, chosen, &cli->diags, err);

	if ((status != PDX_MALFORMED && status != PDX_IO) || comm->records)
		return status;

	enum pdx_file_kind kind = pdx_sniff_path(path);

	if (kind == PDX_KIND_PINCOMM || kind == PDX_KIND_UNKNOWN)
		return status;
	return pdx_fail_kind(err, path, kind, "a PinComm trace");
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(free_expression) struct pdx_expression *region_merge = NULL;
	PDX_CLEANUP(free_expression) struct pdx_expression *malloc_merge = NULL;
	PDX_CLEANUP(pdx_comm_fini) struct pdx_comm_report comm = { 0 };
	struct pdx_comm_options chosen = { 0 };
	const char *path = cli_value(cli, "input");

	if (path && cli->operands.count)
		return pdx_fail(err, PDX_USAGE, "name the trace once: with -i, or as FILE");
	if (!path)
		path = cli->operands.count ? cli->operands.items[0] : "pincommtrace.pcs";
	PDX_TRY(read_options(cli, &chosen, err));
	PDX_TRY(read_expression(cli, "--regionmerge", &region_merge, err));
	PDX_TRY(read_expression(cli, "--mallocmerge", &malloc_merge, err));
	chosen.region_merge = region_merge;
	chosen.malloc_merge = malloc_merge;
	PDX_TRY(cli_protect_input(cli, path, err));
	PDX_TRY(read_trace(cli, &comm, path, &chosen, err));
	return chosen.allocations ? write_allocations(cli, &comm, err)
				  : write_flows(cli, &comm, err);
}

const struct cli_command cli_comm = {
	.name = "comm",
	.summary = "bytes passed between functions and threads",
	.operands = "[FILE]",
	.description =
		"Sums a PinComm trace into the bytes that each group read of what another wrote.\n"
		"A group is a call (tf), a function (s), a region (r) or a thread (t), a function\n"
		"or region within a thread (ts, tr), or N instructions of a thread (tt:N).\n"
		"It takes the options of pinprocess.py, and by default writes the same CSV.\n",
	.examples = "pdx comm run.pcs > flows.csv\n"
		    "pdx comm run.pcs --groupby s --format text\n"
		    "pdx comm run.pcs --groupby r --regionmerge 'r / 4'\n"
		    "pdx comm run.pcs --groupby ts --top 40 --format dot | dot -Tsvg > flows.svg\n",
	.groups = CLI_OUTPUT | CLI_TOP,
	.options = options,
	.formats = "csv,text,json,dot",
	.most_operands = 1,
	.run = run,
};
