#include "cli/query.h"

#include "capture/sniff.h"
#include "output/escape.h"
#include "output/real.h"
#include "output/short_names.h"

enum { TEXT_ROWS = 25 };

/* Counts mislead where a frame's share of them is this far from its share of the weight. */
#define MISLEADING_SKEW 0.1

enum pdx_status cli_open(struct cli *cli, struct pdx_error *err)
{
	PDX_TRY(pdx_input_init(&cli->opened, cli->input, &cli->search, &cli->diags, err));
	if (cli->command->groups & CLI_WHERE)
		PDX_TRY(pdx_input_expect_guests(&cli->opened, &cli->search, &cli->guest, err));
	if (!cli_given(cli, "through"))
		return PDX_OK;
	return pdx_input_need_recording(&cli->opened, "--through", "call stacks", err);
}

enum pdx_status cli_open_recording(struct cli *cli, const char *what, const char *lacking,
				   struct pdx_error *err)
{
	PDX_TRY(cli_open(cli, err));
	return pdx_input_need_recording(&cli->opened, what, lacking, err);
}

enum pdx_status cli_open_capture(struct cli *cli, struct pdx_error *err)
{
	PDX_TRY(cli_open(cli, err));
	return cli->opened.recording
		       ? PDX_OK
		       : pdx_fail_kind(err, cli->input, PDX_KIND_SAVED_PROFILE, "a perf capture");
}

enum pdx_status cli_open_sources(struct cli *cli, const char *fallback, struct pdx_error *err)
{
	const struct pdx_recording *recording = cli->opened.recording;
	struct pdx_source_search search = {
		.maps = cli->guest.maps,
		.directories = cli->guest.directories,
		.bundle_root = recording ? pdx_bundle_root(recording->bundle) : NULL,
		.symfs = cli->search.symfs,
		.fallback = fallback,
		.input = cli->input,
	};

	return pdx_sources_new(&cli->sources, &search, err);
}

static enum pdx_status choose_frames(const struct cli *cli, struct pdx_query *query,
				     struct pdx_error *err)
{
	unsigned of_guest = 0;

	PDX_TRY(cli_choice(cli, "by", "symbol,guest_function", &of_guest, err));
	query->details |= of_guest ? PDX_DETAIL_GUEST_FRAMES : 0;
	return PDX_OK;
}

enum pdx_status cli_query(const struct cli *cli, const char *default_keys, struct pdx_query *query,
			  struct pdx_error *err)
{
	struct pdx_names lists = cli_values(cli, "by");
	unsigned libipt = 0;

	PDX_TRY(cli_choice(cli, "decoder", "graph,libipt", &libipt, err));
	*query = (struct pdx_query){
		.filter = cli->filter,
		.metrics = cli_values(cli, "metrics"),
		.explain_emptiness = true,
		.engine = libipt ? PDX_PT_ENGINE_LIBIPT : PDX_PT_ENGINE_GRAPH,
		.threads = cli->threads,
		.progress = cli->progress,
	};
	if (cli_given(cli, "children"))
		pdx_query_charge_callers(query);
	if (!default_keys)
		return choose_frames(cli, query, err);
	if (!lists.count)
		lists = (struct pdx_names){ &default_keys, 1 };
	for (size_t i = 0; i < lists.count; i++)
		PDX_TRY(pdx_keys_parse(&query->grouping.keys, lists.items[i], err));
	return PDX_OK;
}

struct pdx_groups_layout cli_groups_layout(const struct cli *cli)
{
	return (struct pdx_groups_layout){ .for_people = cli_format_is(cli, "text"),
					   .top = cli_table_style(cli, TEXT_ROWS).top };
}

enum pdx_status cli_write_groups(struct cli *cli, const struct pdx_groups *groups,
				 struct pdx_table *table, struct pdx_error *err)
{
	if (cli_format_is(cli, "text") && !cli->verbose)
		PDX_TRY(pdx_table_shorten_names(table, 0, err));
	if (groups->children && !groups->rows.count && pdx_filter_has_code(&cli->filter))
		pdx_diagnose(&cli->diags, PDX_SEVERITY_WARNING, NOTHING_SELECTED,
			     .subject = cli->input);
	if (cli_format_is(cli, "text"))
		pdx_groups_write_text(groups, table, cli_groups_layout(cli).top, cli->colour,
				      cli->out);
	else if (cli_format_is(cli, "csv"))
		pdx_table_write_csv(table, &(struct pdx_table_style){ 0 }, cli->out);
	else
		pdx_groups_write_json(groups, table, &cli->diags, cli->out);
	return PDX_OK;
}

enum pdx_status cli_cost(const struct cli *cli, const struct pdx_query *query,
			 struct pdx_cost *cost, struct pdx_error *err)
{
	*cost = cli_format_is(cli, "svg") ? pdx_cost_of_shares(&query->profile)
					  : pdx_cost_of_counts(&query->profile);
	return pdx_cost_choose(cost, &query->profile, &query->grouping.metrics, err);
}

static enum pdx_status warn_of_skew(struct cli *cli, const struct pdx_flame *flame,
				    struct pdx_error *err)
{
	struct pdx_flame_skew skew;

	PDX_TRY(pdx_flame_find_skew(flame, &skew, err));
	if (skew.difference >= MISLEADING_SKEW)
		pdx_diagnose(&cli->diags, PDX_SEVERITY_WARNING, COUNTS_MISLEAD,
			     .subject = skew.name, .amount = skew.count, .total = skew.whole_count,
			     .detail = PDX_PERCENT(skew.weight, skew.whole_weight));
	return PDX_OK;
}

enum pdx_status cli_write_flame(struct cli *cli, const struct pdx_query *query,
				const struct pdx_cost *cost, const struct pdx_flame *flame,
				const char *subject, struct pdx_error *err)
{
	if (cli_format_is(cli, "folded")) {
		if (!cost->metric && pdx_profile_basis(&query->profile).weighted)
			PDX_TRY(warn_of_skew(cli, flame, err));
		return pdx_flame_write_folded(flame, cli_table_style(cli, 0).top, cli->out, err);
	}

	PDX_CLEANUP(pdx_arena_fini) struct pdx_arena arena = { 0 };
	const struct pdx_profile_event *event = cost->event;
	const char *title = event && pdx_keys_find(&query->grouping.keys, "event") < 0
				    ? pdx_arena_printf(&arena, "%s: %s", subject, event->name)
				    : subject;

	if (cli->top_given)
		pdx_diagnose(&cli->diags, PDX_SEVERITY_INFO, OPTION_IGNORED, .subject = "--top",
			     .detail = "a flame graph");
	if (!title)
		return pdx_fail_memory(err);
	return pdx_flame_write_svg(flame, title, cost->unit, cli->out, err);
}

void cli_repeat_options(const struct cli *cli, const char *const *options, struct pdx_out *text)
{
	for (; *options; options++) {
		struct pdx_names values = cli_values(cli, *options);

		for (size_t i = 0; i < values.count; i++) {
			pdx_out_printf(text, " --%s%s", *options, values.items[i] ? " " : "");
			if (values.items[i])
				pdx_write_shell_word(text, values.items[i]);
		}
	}
}

const char *cli_input_arguments(const struct cli *cli, struct pdx_out *text)
{
	static const char *const options[] = { "symfs",	  "buildid-dir", "kallsyms",
					       "vmlinux", "debuginfod",	 NULL };

	cli_repeat_options(cli, options, text);
	if (pdx_equal(cli->input, "perf.data"))
		return pdx_out_text(text);
	pdx_out_string(text, " -i ");
	pdx_write_shell_word(text, cli->input);
	return pdx_out_text(text);
}
