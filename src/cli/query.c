#include "cli/query.h"

#include "capture/sniff.h"

enum { TEXT_ROWS = 25 };

enum pdx_status cli_open(struct cli *cli, struct pdx_error *err)
{
	return pdx_input_init(&cli->opened, cli->input, &cli->search, &cli->diags, err);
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
	const struct pdx_names lists[] = { cli_values(cli, "src"), cli_values(cli, "source-dir") };

	for (size_t i = 0; i < PDX_COUNT(lists); i++)
		for (size_t j = 0; j < lists[i].count; j++)
			if (!pdx_vec_push(&cli->source_directories, lists[i].items[j]))
				return pdx_fail_memory(err);

	struct pdx_source_search search = {
		.maps = cli_values(cli, "source-map"),
		.directories = { cli->source_directories.items, cli->source_directories.count },
		.bundle_root = recording ? pdx_bundle_root(recording->bundle) : NULL,
		.symfs = cli->search.symfs,
		.fallback = fallback,
		.input = cli->input,
	};

	return pdx_sources_new(&cli->sources, &search, err);
}

enum pdx_status cli_query(const struct cli *cli, const char *default_keys, struct pdx_query *query,
			  struct pdx_error *err)
{
	struct pdx_names lists = cli_values(cli, "by");
	unsigned libipt = 0;

	PDX_TRY(cli_choice(cli, "decoder", "graph,libipt", &libipt, err));
	*query = (struct pdx_query){
		.filter = cli->filter,
		.grouping.children = cli_given(cli, "children"),
		.metrics = cli_values(cli, "metrics"),
		.details = cli_given(cli, "children") ? PDX_DETAIL_STACKS : 0,
		.explain_emptiness = true,
		.engine = libipt ? PDX_PT_ENGINE_LIBIPT : PDX_PT_ENGINE_GRAPH,
		.threads = cli->threads,
		.progress = cli->progress,
	};
	if (!lists.count && default_keys)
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

void cli_write_groups(struct cli *cli, const struct pdx_groups *groups,
		      const struct pdx_table *table)
{
	if (cli_format_is(cli, "text"))
		pdx_groups_write_text(groups, table, cli_groups_layout(cli).top, cli->colour,
				      cli->out);
	else if (cli_format_is(cli, "csv"))
		pdx_table_write_csv(table, &(struct pdx_table_style){ 0 }, cli->out);
	else
		pdx_groups_write_json(groups, table, &cli->diags, cli->out);
}

enum pdx_status cli_write_flame(struct cli *cli, const struct pdx_query *query,
				const struct pdx_flame *flame, const char *subject,
				struct pdx_error *err)
{
	if (cli_format_is(cli, "folded"))
		return pdx_flame_write_folded(flame, cli_table_style(cli, 0).top, cli->out, err);

	PDX_CLEANUP(pdx_arena_fini) struct pdx_arena arena = { 0 };
	const struct pdx_profile_event *event =
		query->profile.events.count ? query->profile.events.items : NULL;
	const char *title = event && pdx_keys_find(&query->grouping.keys, "event") < 0
				    ? pdx_arena_printf(&arena, "%s: %s", subject, event->name)
				    : subject;

	if (cli->top_given)
		pdx_diagnose(&cli->diags, PDX_SEVERITY_INFO, OPTION_IGNORED, .subject = "--top",
			     .detail = "a flame graph");
	if (!title)
		return pdx_fail_memory(err);
	return pdx_flame_write_svg(
		flame, title, pdx_metric_unit(&query->grouping.metrics, event && event->traced),
		cli->out, err);
}
