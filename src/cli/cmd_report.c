#include "cli/commands.h"
#include "cli/query.h"

#define DEFAULT_KEYS "comm,dso,symbol"

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	return cli_run_mix(cli, DEFAULT_KEYS, err);
}

static const struct cli_option options[] = {
	CLI_BY_OPTION(DEFAULT_KEYS),
	{ "children", 0, NULL, "charge callers too", 0 },
	{ "no-children", 0, NULL, "as without it", CLI_HIDDEN },
	{ "stdio", 0, NULL, "as without it", CLI_HIDDEN },
	{ 0 },
};

const struct cli_command cli_report = {
	.name = "report",
	.summary = "counts by program, binary and function, as in perf report",
	.operands = "[FILE]",
	.description = "This is pdx mix with the default keys of perf report.\n",
	.examples = "pdx report\n"
		    "pdx report --sort dso,sym -i run.data\n",
	.groups = CLI_VIEW | CLI_METRICS,
	.options = options,
	.formats = "text,csv,json,folded,svg",
	.run = run,
};
