/* The page's flame graphs: of call stacks where there are any, of the code, and of the mix. */
#include "profile/query/flames.h"
#include "export/html/parts.h"

enum { DEEPEST_FRAME = 200, SHORTEST_ROW = sizeof("[0,0,0,0,0]") - 1 };

struct graph {
	const char *name, *title, *caption;
	size_t most_bytes;
	struct pdx_cost cost;
	const char *remarks[2]; /* or NULL */
};

/* A caller stays before its callees, so any first part of this order is a whole tree. */
static int compare_boxes(const void *left, const void *right)
{
	const struct pdx_flame_box *a = left, *b = right;
	int order = PDX_COMPARE(b->total, a->total);

	order = order ? order : PDX_COMPARE(a->depth, b->depth);
	return order ? order : PDX_COMPARE(a->start, b->start);
}

static enum pdx_status tabulate(const struct pdx_flame_layout *layout, struct pdx_table *table,
				struct pdx_error *err)
{
	static const struct pdx_column columns[] = {
		{ .name = "name" },  { .name = "depth" }, { .name = "start" },
		{ .name = "total" }, { .name = "self" },
	};

	PDX_TRY(pdx_table_add_columns(table, columns, PDX_COUNT(columns), err));
	pdx_vec_each (box, &layout->boxes) {
		const struct pdx_cell cells[] = {
			PDX_TEXT_CELL(box->name),   PDX_COUNT_CELL(box->depth),
			PDX_COUNT_CELL(box->start), PDX_COUNT_CELL(box->total),
			PDX_COUNT_CELL(box->self),
		};

		PDX_TRY(pdx_table_add_row(table, cells, err));
	}
	return PDX_OK;
}

static enum pdx_status add_graph(struct pdx_html_data *data, const struct graph *graph,
				 const struct pdx_flame *flame, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_flame_layout_fini) struct pdx_flame_layout layout = { 0 };
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	struct pdx_json *json = &data->json;
	struct pdx_html_table wanted = { .table = &table,
					 .title = graph->title,
					 .most_bytes = graph->most_bytes };
	struct pdx_flame_cut cut = { .most_depth = DEEPEST_FRAME,
				     .enough_boxes = graph->most_bytes / SHORTEST_ROW + 1 };

	PDX_TRY(pdx_flame_lay_out(flame, cut, &layout, err));
	wanted.row_count = flame->frames.nodes.count - layout.frames_too_deep;
	pdx_vec_sort(&layout.boxes, compare_boxes);
	PDX_TRY(tabulate(&layout, &table, err));
	if (layout.frames_too_deep)
		pdx_html_omit(data, "%s: frames more than %d deep.", graph->title, DEEPEST_FRAME);
	pdx_json_object(json, NULL);
	pdx_json_string(json, "name", graph->name);
	pdx_json_count(json, "total", layout.total);
	pdx_json_string(json, "unit", graph->cost.unit);
	pdx_json_bool(json, "nanoseconds", graph->cost.nanoseconds);
	pdx_json_array(json, "captions");
	pdx_json_string(json, NULL, graph->caption);
	if (!graph->cost.operand.count && !graph->cost.metric)
		pdx_json_string(json, NULL, "Each sample is as wide as its period.");
	for (size_t i = 0; i < PDX_COUNT(graph->remarks); i++)
		if (graph->remarks[i])
			pdx_json_string(json, NULL, graph->remarks[i]);
	pdx_json_end_array(json);
	PDX_TRY(pdx_html_add_table(data, "frames", &wanted, err));
	pdx_json_end_object(json);
	return PDX_OK;
}

static enum pdx_status add_stacks(struct pdx_html_data *data, const struct pdx_profile *profile,
				  struct graph graph, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_flame_fini) struct pdx_flame flame = { 0 };

	pdx_vec_each (context, &profile->contexts)
		if (pdx_unwinding_stopped(context->stack_end))
			graph.remarks[0] = PDX_CUT_FRAME
				" stands for the callers that unwinding did not reach.";
	PDX_TRY(pdx_flame_add_stacks(&flame, profile, &graph.cost, PDX_FLAME_CALLERS, err));
	return flame.amounts.count || !graph.cost.metric ? add_graph(data, &graph, &flame, err)
							 : PDX_OK;
}

static enum pdx_status add_counted_stacks(struct pdx_html_data *data, struct pdx_error *err)
{
	const struct pdx_profile *profile = &data->overview.stacks.profile;
	struct graph graph = {
		.name = "Call stacks",
		.title = "Flame graph of call stacks",
		.caption =
			data->event->recorded
				? "Each thread name, then its calls, from the stacks of the samples."
				: "Each thread name, then its calls, rebuilt from the trace.",
		.most_bytes = PDX_HTML_STACK_BYTES,
		.cost = pdx_cost_of_shares(profile),
	};

	return add_stacks(data, profile, graph, err);
}

/* As pdx export --metrics would draw one of the query's metrics. */
static enum pdx_status add_metric(struct pdx_html_data *data, const struct pdx_query *query,
				  size_t index, struct graph graph, struct pdx_error *err)
{
	struct pdx_metrics one = query->grouping.metrics;

	one.items[0] = one.items[index];
	one.count = 1;
	graph.most_bytes = PDX_HTML_METRIC_BYTES;
	PDX_TRY(pdx_cost_choose(&graph.cost, &query->profile, &one, err));
	return add_stacks(data, &query->profile, graph, err);
}

static enum pdx_status add_times(struct pdx_html_data *data, struct pdx_error *err)
{
	static const struct graph time = {
		.name = "Time on the CPU",
		.title = "Flame graph of time on the CPU",
		.caption =
			"Each thread name, then its calls. Time is shared among the instructions between timing packets.",
	};
	static const struct graph waits = {
		.name = "Time off the CPU",
		.title = "Flame graph of time off the CPU",
		.caption =
			"Each thread name, the calls in which it left the CPU, then how it waited. Threads add up.",
	};

	if (data->has_time)
		PDX_TRY(add_metric(data, &data->times, 0, time, err));
	return data->has_waits ? add_metric(data, &data->times, data->has_time ? 1 : 0, waits, err)
			       : PDX_OK;
}

static enum pdx_status add_code(struct pdx_html_data *data, const char *lack, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_flame_fini) struct pdx_flame flame = { 0 };
	struct graph graph = {
		.name = "Inlined code",
		.title = "Flame graph of inlined code",
		.caption = "Each thread name, its functions, then what was inlined into them.",
		.most_bytes = PDX_HTML_FLAME_BYTES,
		.cost = pdx_cost_of_shares(data->profile),
		.remarks = { "Callers are not shown.", lack },
	};

	PDX_TRY(pdx_flame_add_stacks(&flame, data->profile, &graph.cost, PDX_FLAME_INLINES, err));
	return add_graph(data, &graph, &flame, err);
}

static enum pdx_status add_mix(struct pdx_html_data *data, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups groups = { 0 };
	PDX_CLEANUP(pdx_flame_fini) struct pdx_flame flame = { 0 };
	struct graph graph = {
		.name = "Instruction mix",
		.title = "Flame graph of the instruction mix",
		.caption = "Each ISA extension, its mnemonics, then the functions that use them.",
		.most_bytes = PDX_HTML_FLAME_BYTES,
		.cost = pdx_cost_of_shares(data->profile),
	};

	PDX_TRY(pdx_profile_group_by(data->profile, "isa,mnemonic,symbol", &groups, err));
	PDX_TRY(pdx_flame_add_groups(&flame, &groups, &graph.cost, err));
	return add_graph(data, &graph, &flame, err);
}

enum pdx_status pdx_html_add_flames(struct pdx_html_data *data, struct pdx_error *err)
{
	const char *lack = data->why_no_stacks;

	pdx_json_array(&data->json, "flames");
	if (lack)
		pdx_html_omit(data, "%s", lack);
	else
		PDX_TRY(add_counted_stacks(data, err));
	PDX_TRY(add_times(data, err));
	PDX_TRY(add_code(data, lack, err));
	PDX_TRY(add_mix(data, err));
	pdx_json_end_array(&data->json);
	return PDX_OK;
}
