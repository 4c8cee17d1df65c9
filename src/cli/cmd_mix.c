#include "cli/commands.h"
#include "cli/query.h"
#include "profile/query/flames.h"

enum pdx_status cli_run_mix(struct cli *cli, const char *default_keys, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_query_fini) struct pdx_query query = { 0 };
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups groups = { 0 };
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	PDX_CLEANUP(pdx_flame_fini) struct pdx_flame flame = { 0 };
	struct pdx_groups_layout layout = cli_groups_layout(cli);
	bool as_flame = cli_format_is(cli, "folded") || cli_format_is(cli, "svg");
	bool children = cli_given(cli, "children");

	if (as_flame && children)
		return pdx_fail(err, PDX_USAGE,
				"--children does not go with --format %s; pdx export writes call "
				"stacks in that format",
				cli->format);
	if (!default_keys)
		default_keys = as_flame	  ? "comm,mnemonic,vectors"
			       : children ? "symbol"
					  : "mnemonic";
	PDX_TRY(cli_query(cli, default_keys, &query, err));
	query.one_event = as_flame;
	PDX_TRY(children ? cli_open_recording(cli, "--children", "call stacks", err)
			 : cli_open(cli, err));
	PDX_TRY(pdx_input_query(&cli->opened, &query, err));
	PDX_TRY(pdx_profile_group(&query.profile, &query.grouping, &groups, err));
	if (as_flame) {
		struct pdx_cost cost;

		PDX_TRY(cli_cost(cli, &query, &cost, err));
		PDX_TRY(pdx_flame_add_groups(&flame, &groups, &cost, err));
		return cli_write_flame(cli, &query, &cost, &flame, "Instruction mix", err);
	}
	PDX_TRY(pdx_groups_table(&groups, &layout, &table, err));
	return cli_write_groups(cli, &groups, &table, err);
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	return cli_run_mix(cli, NULL, err);
}

static const struct cli_option options[] = {
	CLI_BY_OPTION("mnemonic"),
	{ "children", 0, NULL, "charge callers too; the default key is then symbol", 0 },
	{ 0 },
};

const struct cli_command cli_mix = {
	.name = "mix",
	.summary = "the instruction mix, or counts by any other keys",
	.operands = "[FILE]",
	.description =
		"Counts samples, or the instructions of an Intel PT trace, by mnemonic or by the\n"
		"keys of --by. What cannot be resolved is a row named [unknown], so the counts\n"
		"always add up. FILE is a capture, a bundle or a saved profile.\n",
	.examples = "pdx mix\n"
		    "pdx mix --by isa,symbol --comms ffmpeg\n"
		    "pdx mix --by comm,dso,symbol -o hot.csv\n"
		    "pdx mix --by symbol --metrics cycles,ipc,cache-misses/instructions\n"
		    "pdx mix --by function --where isa='AVX512*'\n"
		    "pdx mix --children\n"
		    "pdx mix --by caller --symbols memcpy --through parse\n"
		    "pdx mix -o mix.svg\n",
	.groups = CLI_VIEW | CLI_METRICS,
	.options = options,
	.formats = "text,csv,json,folded,svg",
	.run = run,
};
