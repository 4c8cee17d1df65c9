#include "analysis/calls/query.h"
#include "analysis/calls/write.h"
#include "cli/commands.h"
#include "cli/query.h"

enum { TEXT_NEIGHBOURS = 20, USUAL_PERCENT = 1 };

static enum pdx_status read_request(const struct cli *cli, struct pdx_calls_request *request,
				    struct pdx_error *err)
{
	const char *symbol = cli->operands.count ? cli->operands.items[0] : NULL;
	double percent = cli->top_given && !cli->top ? 0 : USUAL_PERCENT;
	bool bottom_up = cli_given(cli, "bottom-up");

	if (symbol && (bottom_up || cli_given(cli, "min-share")))
		return pdx_fail(
			err, PDX_USAGE,
			"--%s is for the tree, and '%.200s' is no capture; for a function's tree, use --through SYMBOL",
			bottom_up ? "bottom-up" : "min-share", symbol);
	PDX_TRY(cli_real(cli, "min-share", &percent, err));
	*request = (struct pdx_calls_request){
		.symbol = symbol,
		.bottom_up = bottom_up,
		.top_given = cli->top_given,
		.least_share = percent / 100,
		.top = cli_table_style(cli, symbol ? TEXT_NEIGHBOURS : 0).top,
	};
	return PDX_OK;
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_query_fini) struct pdx_query query = { 0 };
	PDX_CLEANUP(pdx_calls_view_fini) struct pdx_calls_view view = { 0 };
	PDX_CLEANUP(pdx_out_fini) struct pdx_out arguments = pdx_out_to_memory();
	struct pdx_calls_request request;

	PDX_TRY(read_request(cli, &request, err));
	if (!(request.input_arguments = cli_input_arguments(cli, &arguments)))
		return pdx_fail_memory(err);
	PDX_TRY(cli_query(cli, NULL, &query, err));
	PDX_TRY(cli_open_recording(cli, "pdx calls", "call stacks", err));
	PDX_TRY(pdx_calls_query(&view, &cli->opened, &query, &request, err));
	if (cli_format_is(cli, "csv"))
		return pdx_calls_write_csv(&view, cli->out, err);
	if (cli_format_is(cli, "json"))
		return pdx_calls_write_json(&view, &cli->diags, cli->out, err);
	if (!cli->verbose)
		PDX_TRY(pdx_calls_shorten_names(&view, err));
	return pdx_calls_write_text(&view, cli->colour, cli->out, err);
}

static const struct cli_option options[] = {
	{ "bottom-up", 0, NULL, "start the tree at the functions that ran", 0 },
	{ "min-share", 0, "PERCENT", "leave smaller frames out of the tree (default 1)", 0 },
	{ "top", 0, "N", "only N frames under each, or N callers and callees; 0 shows everything",
	  0 },
	CLI_FRAMES_OPTION,
	CLI_ONE_METRIC_OPTION,
	{ 0 },
};

const struct cli_command cli_calls = {
	.name = "calls",
	.summary = "the call tree, or one function's callers and callees",
	.operands = "[SYMBOL] [FILE]",
	.description =
		"Shows the call tree, from the stacks of samples or of an Intel PT trace. With\n"
		"SYMBOL, shows that function's callers and callees, and from a trace how often\n"
		"each call was made, how long the calls took, and the slowest ones. SYMBOL is\n"
		"spelt as pdx mix --by symbol or --by function shows it, or is a glob or a part\n"
		"that fits one name. One operand is FILE if it is a capture or a bundle.\n",
	.examples = "perf record -g ./prog && pdx calls\n"
		    "pdx calls --bottom-up --min-share 5 run.data\n"
		    "pdx calls --through parse\n"
		    "pdx calls malloc --format json\n",
	.groups = CLI_CAPTURE | CLI_WHERE | CLI_TOP,
	.options = options,
	.formats = "text,csv,json",
	.most_operands = 1,
	.run = run,
};
