#include "analysis/calls/query.h"

#include "analysis/calls/neighbours.h"
#include "analysis/calls/tree.h"

enum { MOST_SUGGESTIONS = 5 };

static void add_totals(struct pdx_calls_view *view)
{
	const struct pdx_profile *profile = view->profile;

	pdx_vec_each (entry, &profile->entries) {
		if (!pdx_cost_applies(&view->cost, profile, entry))
			continue;
		pdx_amount_add(&view->total, pdx_cost_of_entry(&view->cost, profile, entry));
		if (pdx_stack_is_cut(profile->contexts.items[entry->context].stack_end))
			pdx_amount_add(&view->cut, pdx_cost_of_entry(&view->cost, profile, entry));
	}
}

static enum pdx_status fail_unknown(const struct pdx_profile *profile, const char *symbol,
				    struct pdx_error *err)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out text = pdx_out_to_memory();
	const char *similar[MOST_SUGGESTIONS];
	size_t count = 0;

	pdx_vec_each (site, &profile->sites) {
		const char *name = pdx_frame_name(site);

		if (count == MOST_SUGGESTIONS || !strcasestr(name, symbol) ||
		    pdx_equal(name, symbol) ||
		    pdx_names_contain((struct pdx_names){ similar, count }, name))
			continue;
		pdx_out_printf(&text, "%s%.120s", count ? ", " : "similar names: ", name);
		similar[count++] = name;
	}
	if (!count)
		pdx_out_string(&text, "pdx mix --children lists those that they hold");
	if (!pdx_out_text(&text))
		return pdx_fail_memory(err);
	return pdx_fail(err, PDX_NOT_FOUND, "the stacks hold no function called %.200s; %s", symbol,
			text.bytes);
}

/* Gives the measure of the metric `calls`, or a zeroed one if the cost's event has no edges. */
static enum pdx_status find_calls(const struct pdx_calls_view *view, const struct pdx_query *query,
				  struct pdx_measure *calls, struct pdx_error *err)
{
	struct pdx_metrics metrics;

	*calls = (struct pdx_measure){ 0 };
	if (!view->cost.event || !view->cost.event->has_edges)
		return PDX_OK;
	PDX_TRY(pdx_metrics_bind(&metrics, (struct pdx_names){ &(const char *){ "calls" }, 1 },
				 view->profile, &query->filter, err));
	*calls = metrics.measures[metrics.items->value.measure];
	return PDX_OK;
}

static enum pdx_status find_neighbours(struct pdx_calls_view *view, struct pdx_input *input,
				       const struct pdx_query *query, struct pdx_error *err)
{
	struct pdx_measure calls;

	PDX_TRY(find_calls(view, query, &calls, err));
	PDX_TRY(pdx_calls_find_neighbours(view, calls.of_edge ? &calls : NULL, err));
	if (!view->neighbours.count)
		return pdx_error_in_file(fail_unknown(view->profile, view->request->symbol, err),
					 input->path, err);
	if (!view->profile->durations.timed)
		pdx_diagnose(input->diags,
			     view->cost.event->traced ? PDX_SEVERITY_INFO : PDX_SEVERITY_DETAIL,
			     CALLS_NOT_TIMED);
	pdx_vec_each (row, &view->neighbours)
		if (view->cost.event->traced && !view->cost.nanoseconds && !row->has_calls &&
		    (row->role == PDX_ROLE_FUNCTION || row->role == PDX_ROLE_CALLEE))
			pdx_diagnose(input->diags, PDX_SEVERITY_INFO, CALLS_NOT_SELECTED);
	return PDX_OK;
}

enum pdx_status pdx_calls_query(struct pdx_calls_view *view, struct pdx_input *input,
				struct pdx_query *query, const struct pdx_calls_request *request,
				struct pdx_error *err)
{
	query->details |= PDX_DETAIL_STACKS | PDX_DETAIL_SYMBOL | PDX_DETAIL_FUNCTION;
	if (request->symbol)
		query->details |= PDX_DETAIL_EDGES;
	/* These act on the finished profile, which has no single calls. */
	if (!query->filter.where.count && !pdx_filter_has_code(&query->filter) &&
	    !(query->details & PDX_DETAIL_GUEST_FRAMES))
		query->timed_function = request->symbol;
	PDX_TRY(pdx_input_query(input, query, err));
	view->request = request;
	view->profile = &query->profile;
	view->cost = pdx_cost_of_shares(view->profile);
	PDX_TRY(pdx_cost_choose(&view->cost, view->profile, &query->grouping.metrics, err));
	PDX_TRY(pdx_cost_need_stacks(&view->cost, err));
	add_totals(view);
	return request->symbol ? find_neighbours(view, input, query, err)
			       : pdx_calls_grow_tree(view, err);
}
