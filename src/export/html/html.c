#include "export/html/html.h"

#include "analysis/bandwidth/tables.h"
#include "export/html/parts.h"

enum {
	MOST_PLOT_STEPS = 4000,
	LONE_SECTION_BYTES = 1000 * 1000, /* without a profile, the sections are all there is */
};

static void add_trust(struct pdx_html_data *data)
{
	const struct pdx_overview *overview = &data->overview;
	struct pdx_json *json = &data->json;

	pdx_json_array(json, "headlines");
	pdx_vec_each (headline, &overview->headlines) {
		pdx_json_object(json, NULL);
		pdx_json_string(json, "label", headline->label);
		pdx_json_string(json, "text", headline->text);
		pdx_json_end_object(json);
	}
	pdx_json_end_array(json);
	pdx_json_array(json, "trust");
	pdx_vec_each (statement, &overview->trust) {
		pdx_json_object(json, NULL);
		pdx_json_count(json, "level", statement->level);
		pdx_json_string(json, "text", statement->text);
		pdx_json_string(json, "remedy", statement->remedy);
		pdx_json_end_object(json);
	}
	pdx_json_end_array(json);
}

static enum pdx_status add_section(struct pdx_html_data *data, const struct pdx_section *section,
				   struct pdx_error *err)
{
	struct pdx_json *json = &data->json;
	struct pdx_html_table wanted = {
		.table = &section->table,
		.title = section->title,
		.row_count = section->row_count,
		.most_bytes = data->profile ? PDX_HTML_SECTION_BYTES : LONE_SECTION_BYTES,
	};

	pdx_json_object(json, NULL);
	pdx_json_string(json, "name", section->name);
	pdx_json_string(json, "title", section->title);
	pdx_json_string(json, "summary", section->summary);
	pdx_json_string(json, "command", section->command);
	PDX_TRY(pdx_html_add_table(data, "table", &wanted, err));
	pdx_json_end_object(json);
	return PDX_OK;
}

static enum pdx_status add_sections(struct pdx_html_data *data, struct pdx_error *err)
{
	pdx_json_array(&data->json, "sections");
	pdx_vec_each (section, &data->overview.sections)
		/* The profile's own list of functions and the whole lifted report replace these. */
		if (!pdx_equal(section->name, "functions") &&
		    !pdx_equal(section->name, "split_functions") &&
		    !pdx_starts_with(section->name, "lifted_"))
			PDX_TRY(add_section(data, section, err));
	pdx_json_end_array(&data->json);
	return PDX_OK;
}

/* One step with the mean rates of several. A rate that any of them lacks stays unknown. */
static struct pdx_plot_step mean_step(const struct pdx_plot_step *steps, size_t count)
{
	struct pdx_plot_step mean = { .start = steps[0].start, .end = steps[count - 1].end };

	for (size_t i = 0; i < count; i++) {
		double part = (steps[i].end - steps[i].start) / (mean.end - mean.start);

		mean.multiplexed |= steps[i].multiplexed;
		for (size_t role = 0; role < PDX_SYSTEM_ROLES; role++)
			mean.rates[role] += steps[i].rates[role] * part;
	}
	return mean;
}

static enum pdx_status shorten_plot(struct pdx_html_data *data, struct pdx_plot *shorter,
				    struct pdx_error *err)
{
	const struct pdx_plot *plot = &data->plot;
	size_t count = plot->steps.count, together = count / MOST_PLOT_STEPS + 1;

	for (size_t i = 0; i < count; i += together) {
		const struct pdx_plot_step *first = &plot->steps.items[i];
		struct pdx_plot_step step =
			together > 1 ? mean_step(first, PDX_MIN(together, count - i)) : *first;

		shorter->of_tasks = plot->of_tasks;
		if (!pdx_vec_push(&shorter->steps, step))
			return pdx_fail_memory(err);
	}
	if (together > 1)
		pdx_html_omit(
			data,
			"Bandwidth over time: single intervals; each step is the mean of %zu.",
			together);
	return PDX_OK;
}

static enum pdx_status add_plot_table(struct pdx_html_data *data, const struct pdx_plot *plot,
				      struct pdx_error *err)
{
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	struct pdx_column columns[2 + PDX_SYSTEM_ROLES] = {
		{ .name = "start", .heading = "from (s)" }, { .name = "end", .heading = "to (s)" }
	};
	struct pdx_html_table wanted = { .table = &table,
					 .title = "Bandwidth over time",
					 .most_bytes = LONE_SECTION_BYTES };

	for (size_t role = 0; role < PDX_SYSTEM_ROLES; role++)
		columns[2 + role].name = pdx_traffic_names[role].title;
	PDX_TRY(pdx_table_add_columns(&table, columns, PDX_COUNT(columns), err));
	pdx_vec_each (step, &plot->steps) {
		struct pdx_cell cells[PDX_COUNT(columns)] = { PDX_REAL_CELL(step->start),
							      PDX_REAL_CELL(step->end) };

		for (size_t role = 0; role < PDX_SYSTEM_ROLES; role++)
			cells[2 + role] = pdx_measured_cell(PDX_CELL_REAL, step->rates[role]);
		PDX_TRY(pdx_table_add_row(&table, cells, err));
	}
	return pdx_html_add_table(data, "steps", &wanted, err);
}

static enum pdx_status add_all(struct pdx_html_data *data, const struct pdx_plot *plot,
			       struct pdx_error *err)
{
	struct pdx_json *json = &data->json;

	pdx_json_object(json, NULL);
	pdx_json_string(json, "version", PDX_VERSION);
	pdx_json_string(json, "input", data->overview.input);
	pdx_json_string(json, "arguments", data->arguments);
	add_trust(data);
	PDX_TRY(add_sections(data, err));
	if (plot->steps.count)
		PDX_TRY(add_plot_table(data, plot, err));
	if (data->overview.lifted.code)
		PDX_TRY(pdx_html_add_lifted(data, err));
	if (data->event) {
		PDX_TRY(pdx_html_add_flames(data, err));
		PDX_TRY(pdx_html_add_loops(data, err));
		PDX_TRY(pdx_html_add_durations(data, err));
	}
	if (data->event && !data->why_no_stacks)
		PDX_TRY(pdx_html_add_calls(data, err));
	if (data->profile)
		PDX_TRY(pdx_html_add_timeline(data, err));
	/* Last, since it takes all the room that is left. */
	if (data->event)
		PDX_TRY(pdx_html_add_profile(data, err));
	pdx_json_array(json, "omissions");
	pdx_vec_each (omission, &data->omissions)
		pdx_json_string(json, NULL, *omission);
	pdx_json_end_array(json);
	pdx_json_array(json, "texts");
	pdx_out_bytes(&data->out, data->text_list.bytes, data->text_list.used);
	pdx_json_end_array(json);
	pdx_json_end_object(json);
	return data->text_list.failure ? pdx_fail_memory(err) : PDX_OK;
}

static void data_init(struct pdx_html_data *data)
{
	data->out = data->text_list = pdx_out_to_memory();
	data->json = (struct pdx_json){ .out = &data->out, .one_line = true };
}

static void data_fini(struct pdx_html_data *data)
{
	pdx_overview_fini(&data->overview);
	pdx_query_fini(&data->times);
	pdx_plot_fini(&data->plot);
	pdx_activity_fini(&data->activity);
	pdx_out_fini(&data->out);
	pdx_out_fini(&data->text_list);
	pdx_strings_fini(&data->texts);
	pdx_vec_fini(&data->omissions);
	pdx_arena_fini(&data->arena);
}

static enum pdx_status write_page(struct pdx_html_data *data, struct pdx_out *out,
				  struct pdx_error *err)
{
	PDX_CLEANUP(pdx_plot_fini) struct pdx_plot plot = { 0 };

	PDX_TRY(shorten_plot(data, &plot, err));
	PDX_TRY(add_all(data, &plot, err));

	const char *json = pdx_out_text(&data->out);

	if (!json)
		return pdx_fail_memory(err);
	pdx_html_write_page(data->overview.input, json, plot.steps.count ? &plot : NULL, out);
	return PDX_OK;
}

enum pdx_status pdx_html_of_profile(const struct pdx_overview_request *request, struct pdx_out *out,
				    struct pdx_error *err)
{
	PDX_CLEANUP(data_fini)
	struct pdx_html_data data = { .request = request, .recording = request->input->recording };
	const struct pdx_overview_arguments *given = &request->arguments;
	struct pdx_overview_request built = *request;

	data_init(&data);
	data.arguments = given->common ? pdx_arena_printf(&data.arena, "%s%s%s", given->event,
							  given->of_views, given->common)
				       : "";
	if (!data.arguments)
		return pdx_fail_memory(err);
	PDX_TRY(pdx_html_count(&data, err));
	built.lifted_hosts = true;
	built.lifted_trace_stacks = !data.why_no_stacks;
	PDX_TRY(pdx_overview_build(&data.overview, &built, err));
	if (data.event && data.recording)
		PDX_TRY(pdx_html_count_times(&data, err));
	return write_page(&data, out, err);
}

enum pdx_status pdx_html_of_memory(struct pdx_memory_request request, struct pdx_out *out,
				   struct pdx_error *err)
{
	PDX_CLEANUP(data_fini) struct pdx_html_data data = { .arguments = "" };

	data_init(&data);
	request.plot = &data.plot;
	PDX_TRY(pdx_overview_of_memory(&data.overview, &request, err));
	return write_page(&data, out, err);
}
