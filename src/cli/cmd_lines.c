#include "analysis/lines/lines.h"
#include "cli/commands.h"
#include "cli/query.h"

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_query_fini) struct pdx_query query = { 0 };
	PDX_CLEANUP(pdx_hot_lines_fini) struct pdx_hot_lines lines = { 0 };
	struct pdx_hot_lines_request request = {
		.layout = cli_groups_layout(cli),
		.chains = cli_given(cli, "chains"),
		.with_source = !cli_format_is(cli, "csv"),
		.short_paths = cli_format_is(cli, "text") && !cli->verbose,
	};

	if (request.chains && (cli_given(cli, "children") || cli_given(cli, "by")))
		return pdx_fail(
			err, PDX_USAGE,
			"--chains lists addresses, so it goes with neither --by nor --children");
	PDX_TRY(cli_query(cli, request.chains ? "dso,buildid,address" : "file,line", &query, err));
	PDX_TRY(cli_open(cli, err));
	PDX_TRY(cli_open_sources(cli, NULL, err));
	request.sources = cli->sources;
	PDX_TRY(pdx_hot_lines_query(&lines, &cli->opened, &query, &request, err));
	return cli_write_groups(cli, &lines.groups, &lines.table, err);
}

static const struct cli_option options[] = {
	CLI_BY_OPTION("file,line"),
	{ "children", 0, NULL, "also charge the lines that call or inline a line", 0 },
	{ "chains", 0, NULL, "list addresses, each with its whole inline chain", 0 },
	{ 0 },
};

const struct cli_command cli_lines = {
	.name = "lines",
	.summary = "the hot source lines, with their text",
	.operands = "[FILE]",
	.description =
		"Counts samples, or the instructions of an Intel PT trace, by source line. Inlined\n"
		"code is charged to its own line. The binaries need line tables (-g), in\n"
		"themselves or in debug files. FILE is a capture, a bundle or a saved profile.\n",
	.examples = "pdx lines\n"
		    "pdx lines --by inline,file,line --symbols quicksort\n"
		    "pdx lines --source-map /build=$HOME/src\n"
		    "pdx lines --chains --format csv\n",
	.groups = CLI_VIEW | CLI_METRICS,
	.options = options,
	.formats = "text,csv,json",
	.run = run,
};
