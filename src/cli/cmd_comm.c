#include "analysis/comm/write.h"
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

static void diagnose_if_unused(struct cli *cli, const char *option, bool works, const char *needs)
{
	if (cli_given(cli, option + strlen("--")) && !works)
		pdx_diagnose(&cli->diags, PDX_SEVERITY_INFO, COMM_OPTION_UNUSED, .subject = option,
			     .detail = needs);
}

static enum pdx_status read_options(struct cli *cli, struct pdx_comm_options *o,
				    struct pdx_error *err)
{
	static const char *const folding[] = { "--minlen", "--mincomm", "--insidelibs",
					       "--ignorelibs" };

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
		diagnose_if_unused(cli, folding[i], o->by & PDX_BY_CALL && !o->allocations,
				   "on the flows of --groupby tf");
	diagnose_if_unused(cli, "--regionmerge", o->by & PDX_BY_REGION, "with --groupby r or tr");
	diagnose_if_unused(cli, "--mallocmerge", o->allocations, "with --allocations");
	return PDX_OK;
}

static enum pdx_status read_expression(const struct cli *cli, const char *option,
				       struct pdx_expression **expression, struct pdx_error *err)
{
	const char *text = cli_value(cli, option + strlen("--"));

	return text ? pdx_expression_parse(expression, option, text, err) : PDX_OK;
}

static void free_expression(struct pdx_expression **expression)
{
	pdx_expression_free(*expression);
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
	PDX_TRY(pdx_comm_read(&comm, path, &chosen, &cli->diags, err));
	if (cli_format_is(cli, "dot") && !cli->top_given && comm.flows.count > DRAWABLE_FLOWS)
		pdx_diagnose(&cli->diags, PDX_SEVERITY_INFO, COMM_GRAPH_LARGE,
			     .amount = comm.flows.count);
	PDX_TRY(pdx_diagnostics_status(&cli->diags, err));

	struct pdx_comm_output output = { .format = cli->format,
					  .style = cli_table_style(cli, TEXT_ROWS),
					  .groupby = grouping(cli),
					  .diags = &cli->diags,
					  .out = cli->out };

	return chosen.allocations ? pdx_comm_write_allocations(&comm, &output, err)
				  : pdx_comm_write_flows(&comm, &output, err);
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
