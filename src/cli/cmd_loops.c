#include "analysis/loops/loops.h"
#include "cli/commands.h"
#include "cli/query.h"

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_query_fini) struct pdx_query query = { 0 };
	PDX_CLEANUP(pdx_hot_loops_fini) struct pdx_hot_loops loops = { 0 };
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	size_t top = cli_groups_layout(cli).top;

	PDX_TRY(cli_query(cli, NULL, &query, err));
	PDX_TRY(cli_open(cli, err));
	PDX_TRY(pdx_hot_loops_query(&loops, &cli->opened, &query, err));
	if (cli_format_is(cli, "text"))
		return pdx_hot_loops_write_text(&loops, top, cli->verbose, cli->colour, cli->out,
						err);
	PDX_TRY(pdx_hot_loops_table(&loops, top, &table, err));
	if (cli_format_is(cli, "csv"))
		pdx_table_write_csv(&table, &(struct pdx_table_style){ 0 }, cli->out);
	else
		pdx_hot_loops_write_json(&loops, &table, &cli->diags, cli->out);
	return PDX_OK;
}

const struct cli_command cli_loops = {
	.name = "loops",
	.summary = "the hot loops, and how far each is vectorised",
	.operands = "[FILE]",
	.description =
		"Finds the loops in the code of each function that ran, and shows them nested,\n"
		"with their source line, their share, and whether they are scalar or packed.\n"
		"Intel PT or branch records add how often each was entered, and its mean trips.\n"
		"FILE is a capture or a bundle.\n",
	.examples = "perf record ./prog && pdx loops\n"
		    "pdx loops --symbols step_wave --format json\n",
	.groups = CLI_CAPTURE | CLI_WHERE | CLI_TOP,
	.formats = "text,csv,json",
	.run = run,
};
