#include "analysis/diff/write.h"
#include "cli/commands.h"
#include "cli/view.h"

#define DEFAULT_KEYS "symbol"

enum { TEXT_ROWS = 30, EXIT_REGRESSION = 3 };

struct side {
	struct cli_view view;
	struct pdx_groups groups;
};

static void side_fini(struct side *side)
{
	pdx_groups_fini(&side->groups);
	cli_view_close(&side->view);
}

/* Notes that name no file would not tell the sides apart. */
static enum pdx_status count_side(struct side *side, struct cli *cli, const char *letter,
				  const char *path, struct pdx_error *err)
{
	struct pdx_diagnostics earlier = cli->diags;

	cli->diags = (struct pdx_diagnostics){ 0 };

	enum pdx_status status = cli_view_open(&side->view, cli, path, err);

	if (status == PDX_OK)
		status = cli_view_count(&side->view, cli, 0, err);
	pdx_diagnostics_append(&earlier, &cli->diags, letter);
	pdx_diagnostics_fini(&cli->diags);
	cli->diags = earlier;
	return status;
}

static enum pdx_status count_sides(struct side *a, struct side *b, struct cli *cli,
				   struct pdx_error *err)
{
	PDX_TRY(cli_view_keys(&a->view, cli, DEFAULT_KEYS, err));
	b->view.keys = a->view.keys;
	PDX_TRY(count_side(a, cli, "A", cli->operands.items[0], err));
	PDX_TRY(count_side(b, cli, "B", cli->operands.items[1], err));

	/* Counting adds the key `event` to a side in which --event matched several. */
	const struct pdx_keys *keys =
		b->view.keys.count > a->view.keys.count ? &b->view.keys : &a->view.keys;

	PDX_TRY(pdx_profile_group(&a->view.profile, keys, false, &a->groups, err));
	return pdx_profile_group(&b->view.profile, keys, false, &b->groups, err);
}

struct build {
	const char *key; /* the build id */
	const char *dso;
};

/* Only a warning depends on the list, so one that memory cut short will do. */
static struct pdx_map list_builds(const struct pdx_profile *profile)
{
	struct pdx_map builds = PDX_MAP(struct build);

	pdx_vec_each (site, &profile->sites) {
		struct build *build = site->dso && site->build_id
					      ? pdx_map_insert(&builds, &site->build_id, NULL)
					      : NULL;

		if (build)
			build->dso = site->dso;
	}
	return builds;
}

/* The name of a binary that has one build in A and another in B, or NULL. */
static const char *rebuilt_binary(const struct pdx_profile *a, const struct pdx_profile *b)
{
	PDX_CLEANUP(pdx_map_fini) struct pdx_map builds_a = list_builds(a);
	PDX_CLEANUP(pdx_map_fini) struct pdx_map builds_b = list_builds(b);

	pdx_map_each (struct build, before, &builds_a)
		pdx_map_each (struct build, after, &builds_b)
			if (pdx_equal(pdx_base_name(before->dso), pdx_base_name(after->dso)) &&
			    !pdx_equal(before->key, after->key))
				return before->dso;
	return NULL;
}

static void note_doubts(struct cli *cli, const struct pdx_diff *diff, const struct side *a,
			const struct side *b)
{
	const char *rebuilt = pdx_keys_find(&diff->keys, "address") < 0
				      ? NULL
				      : rebuilt_binary(&a->view.profile, &b->view.profile);

	if (rebuilt)
		pdx_note(&cli->diags, PDX_SEVERITY_WARNING,
			 "%s was rebuilt, so equal addresses may be different code; compare --by "
			 "symbol, file,line or symbol,mnemonic",
			 rebuilt);
	pdx_vec_each (event, &diff->events) {
		const char *name_a = event->a->name, *name_b = event->b->name;

		if (name_a && name_b && !pdx_equal(name_a, name_b))
			pdx_note(
				&cli->diags, PDX_SEVERITY_WARNING, "A counts %s and B counts %s%s",
				name_a, name_b,
				event->comparable
					? ""
					: ", so only shares are compared; --event chooses another");
	}
}

/* A gate that compares nothing would let everything through. */
static enum pdx_status check_gate(const struct pdx_diff *diff, struct pdx_error *err)
{
	pdx_vec_each (event, &diff->events)
		if (event->comparable && event->total.a.count && event->total.b.count)
			return PDX_OK;
	return pdx_fail(err, PDX_UNSUPPORTED,
			"--fail-above needs an event that both A and B counted; check --event and "
			"the filters");
}

static enum pdx_status apply_gate(struct cli *cli, const struct pdx_diff *diff, double percent,
				  struct pdx_error *err)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out label = pdx_out_to_memory();
	const struct pdx_diff_row *worst = pdx_diff_worst(diff);
	struct pdx_error regression;

	PDX_TRY(check_gate(diff, err));
	if (!worst || worst->impact <= percent / 100)
		return PDX_OK;
	pdx_diff_write_label(diff, worst, &label);
	if (!pdx_out_text(&label))
		return pdx_fail_memory(err);
	pdx_error_set(&regression, PDX_UNSUPPORTED, PDX_NO_OFFSET,
		      "regression above %g%%: %.600s grew by %.2f%% of A's total", percent,
		      pdx_out_text(&label), 100 * worst->impact);
	cli_print_notes(cli);
	cli_print_error(cli, &regression);
	cli->exit_status = EXIT_REGRESSION;
	return PDX_OK;
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(side_fini) struct side a = { 0 };
	PDX_CLEANUP(side_fini) struct side b = { 0 };
	PDX_CLEANUP(pdx_diff_fini) struct pdx_diff diff = { 0 };
	struct pdx_diff_report report = { &diff, cli->operands.items[0], cli->operands.items[1],
					  cli_table_style(cli, TEXT_ROWS) };
	double percent = 0;

	if (pdx_equal(report.path_a, "-") && pdx_equal(report.path_b, "-"))
		return pdx_fail(err, PDX_USAGE, "only one of A and B can be standard input");
	PDX_TRY(cli_real(cli, "fail-above", &percent, err));
	PDX_TRY(count_sides(&a, &b, cli, err));
	PDX_TRY(pdx_diff_groups(&diff, &a.groups, &b.groups, err));
	note_doubts(cli, &diff, &a, &b);
	if (cli_given(cli, "fail-above"))
		PDX_TRY(apply_gate(cli, &diff, percent, err));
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
		    "pdx diff main.pdx branch.pdx --by symbol,isa --fail-above 2\n",
	.groups = CLI_VIEW & ~CLI_INPUT,
	.options = options,
	.formats = "text,csv,json",
	.least_operands = 2,
	.most_operands = 2,
	.run = run,
};
