#include "cli/commands.h"
#include "cli/view.h"
#include "profile/query/flames.h"

static enum pdx_status write_flame(const struct cli_view *view, struct cli *cli,
				   struct pdx_error *err)
{
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups groups = { 0 };
	PDX_CLEANUP(pdx_flame_fini) struct pdx_flame flame = { 0 };

	PDX_TRY(pdx_profile_group(&view->profile, &view->keys, false, &groups, err));
	PDX_TRY(pdx_flame_add_groups(&flame, &groups, err));
	return cli_view_write_flame(view, cli, &flame, "Instruction mix", err);
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(cli_view_close) struct cli_view view = { 0 };
	bool flame = cli_format_is(cli, "folded") || cli_format_is(cli, "svg");
	bool children = cli_given(cli, "children");
	const char *keys = flame ? "comm,mnemonic,vectors" : children ? "symbol" : "mnemonic";

	if (flame && children)
		return pdx_fail(err, PDX_USAGE,
				"--children does not go with --format %s; pdx export writes call "
				"stacks in that format",
				cli->format);
	view.children = children;
	view.one_event = flame;
	PDX_TRY(cli_view_keys(&view, cli, keys, err));
	PDX_TRY(cli_view_open(&view, cli, cli->input, err));
	if (children)
		PDX_TRY(cli_view_need_recording(&view, "--children", "call stacks", err));
	PDX_TRY(cli_view_count(&view, cli, children ? PDX_DETAIL_STACKS : 0, err));
	return flame ? write_flame(&view, cli, err) : cli_view_write(&view, cli, NULL, err);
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
		    "pdx mix --by comm,dso,symbol --format csv -o hot.csv\n"
		    "pdx mix --children\n"
		    "pdx mix --format svg -o mix.svg\n",
	.groups = CLI_VIEW,
	.options = options,
	.formats = "text,csv,json,folded,svg",
	.run = run,
};
