#include "analysis/diff/query.h"
#include "analysis/diff/write.h"
#include "capture/sniff.h"
#include "cli/commands.h"
#include "cli/paths.h"
#include "cli/query.h"
#include "jobs/batch_inputs.h"

#define DEFAULT_KEYS "symbol"

enum { TEXT_ROWS = 30, EXIT_REGRESSION = 3 };

static enum pdx_status apply_gate(struct cli *cli, const struct pdx_diff *diff, double percent,
				  struct pdx_error *err)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out label = pdx_out_to_memory();
	const struct pdx_diff_row *worst;
	struct pdx_error regression;

	PDX_TRY(pdx_diff_worst(diff, &worst, err));
	pdx_vec_each (event, &diff->events)
		if (!event->noise_known && !event->exact && event->a.name && event->b.name)
			pdx_diagnose(&cli->diags, PDX_SEVERITY_WARNING, NOISE_UNKNOWN,
				     .detail = pdx_diff_why_noise_is_unknown(diff, event));
	if (!worst || worst->impact <= percent / 100)
		return PDX_OK;
	pdx_diff_write_label(diff, worst, &label);
	if (!pdx_out_text(&label))
		return pdx_fail_memory(err);
	pdx_error_set(&regression, PDX_UNSUPPORTED, PDX_NO_OFFSET,
		      "regression above %g%%: %.600s grew by %.2f%s", percent, pdx_out_text(&label),
		      100 * worst->impact,
		      diff->only_shares ? " points of share" : "% of A's total");
	cli_print_diagnostics(cli);
	cli_print_error(cli, &regression);
	cli->exit_status = EXIT_REGRESSION;
	return PDX_OK;
}

static enum pdx_status list_folder(struct cli *cli, const char *folder, struct cli_paths *runs,
				   struct pdx_error *err)
{
	PDX_CLEANUP(pdx_batch_inputs_fini) struct pdx_batch_inputs captures = { 0 };

	PDX_TRY(cli_paths_add_saved(runs, folder, err));
	PDX_TRY(pdx_batch_inputs_find(&captures, (struct pdx_names){ &folder, 1 }, &cli->diags,
				      err));
	if (runs->paths.count && captures.list.count)
		return pdx_fail(
			err, PDX_UNSUPPORTED,
			"holds both captures and saved profiles, which may be the same runs; keep them apart");
	pdx_vec_each (capture, &captures.list)
		PDX_TRY(cli_paths_add(runs, pdx_arena_string(&runs->arena, capture->name), err));
	return runs->paths.count
		       ? PDX_OK
		       : pdx_fail(err, PDX_NOT_FOUND, "holds no capture and no *.pdx file");
}

static enum pdx_status list_runs(struct cli *cli, const char *path, struct cli_paths *runs,
				 struct pdx_error *err)
{
	enum pdx_file_kind kind;

	PDX_TRY(pdx_identify_path(path, &kind, err));
	PDX_TRY(kind == PDX_KIND_DIRECTORY
			? pdx_error_in_file(list_folder(cli, path, runs, err), path, err)
			: cli_paths_add(runs, path, err));
	pdx_vec_each (run, &runs->paths)
		PDX_TRY(cli_protect_input(cli, *run, err));
	return PDX_OK;
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	static const char *const as_in_perf[] = { "perf.data.old", "perf.data" };
	PDX_CLEANUP(cli_paths_fini) struct cli_paths a = { 0 };
	PDX_CLEANUP(cli_paths_fini) struct cli_paths b = { 0 };
	PDX_CLEANUP(pdx_comparison_fini) struct pdx_comparison comparison = { 0 };
	const char *const *paths = cli->operands.count ? cli->operands.items : as_in_perf;
	struct pdx_query query;
	double percent = 0;

	if (cli->operands.count == 1)
		return pdx_fail(err, PDX_USAGE, "too few arguments: give both A and B, or neither");
	if (pdx_equal(paths[0], "-") && pdx_equal(paths[1], "-"))
		return pdx_fail(err, PDX_USAGE, "only one of A and B can be standard input");
	PDX_TRY(cli_real(cli, "fail-above", &percent, err));
	PDX_TRY(cli_query(cli, DEFAULT_KEYS, &query, err));
	PDX_TRY(list_runs(cli, paths[0], &a, err));
	PDX_TRY(list_runs(cli, paths[1], &b, err));
	cli->inputs_are_runs = a.paths.count > 1 || b.paths.count > 1;

	struct pdx_comparison_request request = {
		.paths = { { a.paths.items, a.paths.count }, { b.paths.items, b.paths.count } },
		.search = &cli->search,
		.guests = { cli->guest, cli->guest },
		.query = &query,
		.only_shares = cli_given(cli, "shares"),
	};
	struct pdx_diff_report report = { &comparison.diff, paths[0],
					  paths[1],	    cli_table_style(cli, TEXT_ROWS),
					  &cli->diags,	    cli->verbose };

	PDX_TRY(cli_values_before(cli, "src-a", &request.guests[0].directories, err));
	PDX_TRY(cli_values_before(cli, "src-b", &request.guests[1].directories, err));
	PDX_TRY(pdx_compare(&comparison, &request, &cli->diags, err));
	for (size_t i = 0; i < 2; i++)
		pdx_vec_each (file, &comparison.sides[i].files)
			PDX_TRY(cli_protect_sources(cli, file->sources, err));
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
	{ "children", 0, NULL, "charge callers too", 0 },
	{ "shares", 0, NULL, "compare only the shares, as for runs of different lengths", 0 },
	{ "fail-above", 0, "PERCENT",
	  "exit with 3 if the total or a row grew by more than PERCENT of A's total", 0 },
	{ "src-a", 0, "DIR", "as --src, for A alone", 0 },
	{ "src-b", 0, "DIR", "as --src, for B alone", 0 },
	{ 0 },
};

const struct cli_command cli_diff = {
	.name = "diff",
	.summary = "compare two captures or saved profiles",
	.operands = "[A B]",
	.description =
		"Shows how B differs from the baseline A, largest change first. Rows are matched\n"
		"by their keys, so a rebuild that moves code does not matter. A side may be a\n"
		"folder or a merged profile of several runs, whose mean is compared. A change\n"
		"within the noise is marked, and never fails --fail-above. The default is\n"
		"perf.data.old and perf.data.\n",
	.examples = "pdx diff before.data after.data\n"
		    "pdx diff main-runs/ branch-runs/ --by symbol,isa --fail-above 2\n"
		    "pdx diff old.data new.data --by guest_kind --src-a old/gen --src-b gen\n",
	.groups = (CLI_VIEW & ~CLI_INPUT) | CLI_METRICS,
	.options = options,
	.formats = "text,csv,json",
	.most_operands = 2,
	.run = run,
};
