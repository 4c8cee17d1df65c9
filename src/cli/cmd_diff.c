#include "analysis/diff/query.h"
#include "analysis/diff/write.h"
#include "cli/commands.h"
#include "cli/query.h"

#define DEFAULT_KEYS "symbol"

enum { TEXT_ROWS = 30, EXIT_REGRESSION = 3 };

static enum pdx_status apply_gate(struct cli *cli, const struct pdx_diff *diff, double percent,
				  struct pdx_error *err)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out label = pdx_out_to_memory();
	const struct pdx_diff_row *worst;
	struct pdx_error regression;

	PDX_TRY(pdx_diff_worst(diff, &worst, err));
	if (!worst || worst->impact <= percent / 100)
		return PDX_OK;
	pdx_diff_write_label(diff, worst, &label);
	if (!pdx_out_text(&label))
		return pdx_fail_memory(err);
	pdx_error_set(&regression, PDX_UNSUPPORTED, PDX_NO_OFFSET,
		      "regression above %g%%: %.600s grew by %.2f%% of A's total", percent,
		      pdx_out_text(&label), 100 * worst->impact);
	cli_print_diagnostics(cli);
	cli_print_error(cli, &regression);
	cli->exit_status = EXIT_REGRESSION;
	return PDX_OK;
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_comparison_fini) struct pdx_comparison comparison = { 0 };
	struct pdx_diff_report report = { &comparison.diff, cli->operands.items[0],
					  cli->operands.items[1], cli_table_style(cli, TEXT_ROWS),
					  &cli->diags };
	struct pdx_guest_search guests[] = { cli->guest, cli->guest };
	struct pdx_query query;
	double percent = 0;

	if (pdx_equal(report.path_a, "-") && pdx_equal(report.path_b, "-"))
		return pdx_fail(err, PDX_USAGE, "only one of A and B can be standard input");
	PDX_TRY(cli_real(cli, "fail-above", &percent, err));
	PDX_TRY(cli_values_before(cli, "src-a", &guests[0].directories, err));
	PDX_TRY(cli_values_before(cli, "src-b", &guests[1].directories, err));
	PDX_TRY(cli_query(cli, DEFAULT_KEYS, &query, err));
	PDX_TRY(pdx_compare(&comparison, cli->operands.items, &cli->search, guests, &query,
			    &cli->diags, err));
	for (size_t i = 0; i < 2; i++)
		PDX_TRY(cli_protect_sources(cli, comparison.sides[i].sources, err));
	if (cli_given(cli, "fail-above"))
		PDX_TRY(apply_gate(cli, report.diff, percent, err));
	if (cli_format_is(cli, "csv"))
		return pdx_diff_write_csv(&report, cli->out, err);
	if (cli_format_is(cli, "json"))
		return pdx_diff_write_json(&report, cli->out, err);
	return pdx_diff_write_text(&report, cli->out, err);
}

static const struct cli_option options[] = {
	CLI_BY_OPTION(DEFAULT_KEYS),
	{ "fail-above", 0, "PERCENT",
	  "exit with 3 if the total or a row grew by more than PERCENT of A's total", 0 },
	{ "src-a", 0, "DIR", "as --src, for A alone", 0 },
	{ "src-b", 0, "DIR", "as --src, for B alone", 0 },
	{ 0 },
};

const struct cli_command cli_diff = {
	.name = "diff",
	.summary = "compare two captures or saved profiles",
	.operands = "A B",
	.description =
		"Shows how B differs from the baseline A, largest change first. Rows are matched\n"
		"by their keys, so a rebuild that moves code does not matter. A change in samples\n"
		"that lies within sampling error is marked, and never fails --fail-above. Counts\n"
		"from Intel PT are exact.\n",
	.examples = "pdx diff before.data after.data\n"
		    "pdx diff main.pdx branch.pdx --by symbol,isa --fail-above 2\n"
		    "pdx diff old.data new.data --by guest_kind --src-a old/gen --src-b gen\n",
	.groups = (CLI_VIEW & ~CLI_INPUT) | CLI_METRICS,
	.options = options,
	.formats = "text,csv,json",
	.least_operands = 2,
	.most_operands = 2,
	.run = run,
};
