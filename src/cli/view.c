#include "cli/view.h"

#include "output/colour.h"
#include "output/escape.h"
#include "output/real.h"
#include "profile/query/gaps.h"
#include "profile/store/saved.h"

enum { TEXT_ROWS = 25, MOST_GAPS = 4 };

enum pdx_status cli_view_keys(struct cli_view *view, struct cli *cli, const char *default_keys,
			      struct pdx_error *err)
{
	struct pdx_names lists = cli_values(cli, "by");

	if (!lists.count)
		return pdx_keys_parse(&view->keys, default_keys, err);
	for (size_t i = 0; i < lists.count; i++)
		PDX_TRY(pdx_keys_parse(&view->keys, lists.items[i], err));
	return PDX_OK;
}

enum pdx_status cli_view_open(struct cli_view *view, struct cli *cli, const char *path,
			      struct pdx_error *err)
{
	unsigned engine = PDX_PT_ENGINE_GRAPH;

	PDX_TRY(cli_choice(cli, "decoder", "graph,libipt", &engine, err));
	view->path = path;
	view->request = (struct pdx_profile_request){
		.filter = &cli->filter,
		.collapse = true,
		.engine = engine ? PDX_PT_ENGINE_LIBIPT : PDX_PT_ENGINE_GRAPH,
		.threads = cli->threads,
	};
	if (pdx_is_saved_profile(path))
		return pdx_saved_load(&view->profile, path, &cli->diags, err);
	PDX_TRY(pdx_images_new(&view->images, &cli->search, err));
	PDX_TRY(pdx_recording_open(&view->recording, path, view->images, &cli->diags, err));
	view->recording->progress = cli->progress;
	view->recording->read_ahead = cli->threads > 1;
	return PDX_OK;
}

enum pdx_status cli_view_need_recording(const struct cli_view *view, const char *what,
					const char *lacking, struct pdx_error *err)
{
	if (view->recording)
		return PDX_OK;
	pdx_error_set(err, PDX_UNSUPPORTED, PDX_NO_OFFSET,
		      "%s needs %s, which a saved profile does not hold; use the capture itself",
		      what, lacking);
	return pdx_error_in_file(PDX_UNSUPPORTED, view->path, err);
}

static enum pdx_status select_saved(struct cli_view *view, struct cli *cli, struct pdx_error *err)
{
	const struct pdx_profile_request *request = &view->request;

	if (request->times || (request->filter && request->filter->time))
		return cli_view_need_recording(view, "--time", "times", err);
	if (request->details & PDX_DETAIL_STACKS)
		return cli_view_need_recording(view, "this view", "call stacks", err);
	return pdx_error_in_file(pdx_profile_select(&view->profile, request, &cli->diags, err),
				 view->path, err);
}

static enum pdx_status keep_events_apart(struct cli_view *view, struct pdx_error *err)
{
	const struct pdx_profile *profile = &view->profile;
	struct pdx_keys keys = { 0 };
	bool several = false;

	pdx_vec_each (event, &profile->events)
		several |= event->name != profile->events.items[0].name;
	if (!several || !view->keys.count || pdx_keys_find(&view->keys, "event") >= 0)
		return PDX_OK;
	PDX_TRY(pdx_keys_parse(&keys, "event", err));
	for (size_t i = 0; i < view->keys.count; i++)
		keys.items[keys.count++] = view->keys.items[i];
	view->keys = keys;
	return PDX_OK;
}

bool cli_view_is_filtered(const struct cli *cli)
{
	const struct pdx_filter *filter = &cli->filter;

	return filter->pids.list.count || filter->tids.list.count || filter->cpus.list.count ||
	       filter->comms.count || filter->dsos.count || filter->symbols.count || filter->time;
}

static void note_emptiness(const struct cli_view *view, struct cli *cli)
{
	if (view->profile.entries.count)
		return;
	if (!view->profile.events.count)
		pdx_note(
			&cli->diags, PDX_SEVERITY_WARNING,
			"%s holds no samples and no Intel PT branches; pdx info shows what it holds",
			view->path);
	else if (cli->filter.time && view->recording &&
		 view->recording->times.first <= view->recording->times.last)
		pdx_note(
			&cli->diags, PDX_SEVERITY_WARNING,
			"the filters select nothing in %s, whose times run from %.6f to %.6f; --time "
			"takes seconds of that clock, or percentages such as 10%%-20%%",
			view->path, (double)view->recording->times.first / 1e9,
			(double)view->recording->times.last / 1e9);
	else if (cli_view_is_filtered(cli))
		pdx_note(&cli->diags, PDX_SEVERITY_WARNING,
			 "the filters select nothing in %s; see what it holds with pdx mix --by "
			 "comm,pid,dso,symbol",
			 view->path);
}

enum pdx_status cli_view_count(struct cli_view *view, struct cli *cli, unsigned details,
			       struct pdx_error *err)
{
	struct pdx_profile_request *request = &view->request;

	request->details |= details | pdx_keys_details(&view->keys);
	request->all_events |= pdx_keys_find(&view->keys, "event") >= 0 ||
			       (view->keys.count && cli->filter.events.count && !view->one_event);
	if (view->recording)
		PDX_TRY(pdx_profile_build(&view->profile, view->recording, request, err));
	else
		PDX_TRY(select_saved(view, cli, err));
	PDX_TRY(keep_events_apart(view, err));
	if (view->keep_quiet)
		return PDX_OK;
	note_emptiness(view, cli);
	return pdx_profile_note_gaps(&view->profile, request->details,
				     cli->verbose ? SIZE_MAX : MOST_GAPS, &cli->diags, err);
}

static enum pdx_status write_event_text(const struct pdx_groups *groups,
					const struct pdx_groups_layout *layout, struct cli *cli,
					struct pdx_error *err)
{
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	const struct pdx_group_event *event = layout->only;
	struct pdx_out *out = cli->out;
	struct pdx_amount rest = { 0 };

	PDX_TRY(pdx_groups_table(groups, layout, &table, err));
	pdx_paint(out, cli->colour, PDX_BOLD);
	pdx_out_printf(out, "%s %s%s %s ", PDX_GROUPED(event->total.count),
		       pdx_count_unit(event->traced), pdx_plural(event->total.count),
		       event->traced ? "traced by" : "of");
	pdx_write_plain(out, event->name);
	pdx_paint(out, cli->colour, PDX_PLAIN);
	pdx_out_string(out, event->row_count ? "\n\n" : "\n");
	if (event->row_count)
		pdx_table_write_text(&table, &(struct pdx_table_style){ .colour = cli->colour },
				     out);

	size_t shown = pdx_table_rows(&table), left_out = event->row_count - shown;

	if (!left_out)
		return PDX_OK;
	for (size_t i = shown; i < event->row_count; i++)
		pdx_amount_add(&rest, groups->rows.items[event->first_row + i].self);
	pdx_paint(out, cli->colour, PDX_DIM);
	pdx_out_printf(out, "... and %s more row%s with %.2f%%; --top 0 shows all",
		       PDX_GROUPED(left_out), pdx_plural(left_out),
		       100 * pdx_amount_share(rest, event->total));
	pdx_paint(out, cli->colour, PDX_PLAIN);
	pdx_out_char(out, '\n');
	return PDX_OK;
}

static void write_json(const struct pdx_groups *groups, const struct pdx_table *table,
		       struct cli *cli)
{
	struct pdx_json json = { .out = cli->out };
	uint64_t total = 0;

	pdx_json_document(&json, "profile");
	pdx_json_array(&json, "keys");
	for (size_t i = 0; i < groups->keys.count; i++)
		pdx_json_string(&json, NULL, groups->keys.items[i]->name);
	pdx_json_end_array(&json);
	pdx_json_array(&json, "events");
	pdx_vec_each (event, &groups->events) {
		pdx_json_row(&json, NULL);
		pdx_json_string(&json, "name", event->name);
		pdx_json_bool(&json, "traced", event->traced);
		pdx_json_count(&json, "count", event->total.count);
		pdx_json_count(&json, "weight", event->total.weight);
		pdx_json_end_object(&json);
		total = pdx_saturating_add(total, event->total.count);
	}
	pdx_json_end_array(&json);
	pdx_json_count(&json, "total", total);
	pdx_json_bool(&json, "partial", cli->diags.partial);
	pdx_table_write_json(table, &(struct pdx_table_style){ 0 }, "rows", &json);
	pdx_json_end_object(&json);
}

enum pdx_status cli_view_write(const struct cli_view *view, struct cli *cli,
			       const struct pdx_extra_column *extra, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups groups = { 0 };
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	struct pdx_groups_layout layout = {
		.for_people = cli_format_is(cli, "text"),
		.top = cli_table_style(cli, TEXT_ROWS).top,
		.extra = extra,
	};

	PDX_TRY(pdx_profile_group(&view->profile, &view->keys, view->children, &groups, err));
	if (layout.for_people) {
		pdx_vec_each (event, &groups.events) {
			if (layout.only)
				pdx_out_char(cli->out, '\n');
			layout.only = event;
			PDX_TRY(write_event_text(&groups, &layout, cli, err));
		}
		return PDX_OK;
	}
	PDX_TRY(pdx_groups_table(&groups, &layout, &table, err));
	if (cli_format_is(cli, "csv"))
		pdx_table_write_csv(&table, &(struct pdx_table_style){ 0 }, cli->out);
	else
		write_json(&groups, &table, cli);
	return PDX_OK;
}

enum pdx_status cli_view_write_flame(const struct cli_view *view, struct cli *cli,
				     const struct pdx_flame *flame, const char *subject,
				     struct pdx_error *err)
{
	if (cli_format_is(cli, "folded"))
		return pdx_flame_write_folded(flame, cli_table_style(cli, 0).top, cli->out, err);

	PDX_CLEANUP(pdx_arena_fini) struct pdx_arena arena = { 0 };
	const struct pdx_profile_event *event =
		view->profile.events.count ? view->profile.events.items : NULL;
	const char *title = event && pdx_keys_find(&view->keys, "event") < 0
				    ? pdx_arena_printf(&arena, "%s: %s", subject, event->name)
				    : subject;

	if (cli->top_given)
		pdx_note(&cli->diags, PDX_SEVERITY_INFO, "--top has no effect on a flame graph");
	if (!title)
		return pdx_fail_memory(err);
	return pdx_flame_write_svg(flame, title, pdx_count_unit(event && event->traced), cli->out,
				   err);
}

void cli_view_close(struct cli_view *view)
{
	pdx_profile_fini(&view->profile);
	pdx_recording_close(view->recording);
	pdx_images_free(view->images);
	*view = (struct cli_view){ 0 };
}
