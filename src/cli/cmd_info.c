#include "analysis/info/info.h"
#include "cli/commands.h"
#include "cli/query.h"

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_query_fini) struct pdx_query query = { 0 };
	PDX_CLEANUP(pdx_info_fini) struct pdx_info info = { 0 };

	PDX_TRY(cli_query(cli, NULL, &query, err));
	query.details = PDX_DETAIL_SYMBOL;
	query.all_events = query.without_gaps = true;
	PDX_TRY(cli_open_recording(cli, "pdx info", "a header and records", err));
	PDX_TRY(pdx_input_query(&cli->opened, &query, err));
	PDX_TRY(pdx_info_gather(&info, cli->opened.recording, &query.profile, cli_given(cli, "all"),
				err));
	if (!cli_format_is(cli, "json"))
		return pdx_info_write_text(&info, cli->out, cli->colour, err);
	pdx_info_write_json(&info, cli->out);
	return PDX_OK;
}

static const struct cli_option options[] = {
	{ "all", 0, NULL, "look for every binary that was mapped, not only those that were hit",
	  0 },
	{ 0 },
};

const struct cli_command cli_info = {
	.name = "info",
	.summary = "what a capture holds, and the binaries that it needs",
	.operands = "[FILE]",
	.description =
		"Shows a capture's header, events and record counts, and the binaries in which\n"
		"its samples or its trace fell, with where each was found. For whatever stays\n"
		"[unknown] it gives the file, build id and share, the places tried, and a remedy.\n",
	.examples = "pdx info\n"
		    "pdx info --symfs /mnt/server server.data\n"
		    "pdx info --format json | jq .records.SAMPLE\n",
	.groups = CLI_INPUT | CLI_SEARCH | CLI_OUTPUT | CLI_JOBS,
	.options = options,
	.formats = "text,json",
	.run = run,
};
