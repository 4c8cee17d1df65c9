#include "analysis/calls/query.h"

#include "analysis/calls/neighbours.h"
#include "analysis/calls/tree.h"
#include "analysis/choice/function.h"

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

static enum pdx_status find_neighbours(struct pdx_calls_view *view, const struct pdx_query *query,
				       struct pdx_error *err)
{
	struct pdx_measure calls;

	if (!view->cost.event || !view->cost.event->has_edges)
		return pdx_calls_find_neighbours(view, NULL, err);
	PDX_TRY(pdx_measure_of_calls(&calls, view->profile, &query->filter, err));
	return pdx_calls_find_neighbours(view, &calls, err);
}

static enum pdx_status conclude(const struct pdx_calls_view *view, struct pdx_input *input,
				struct pdx_error *err)
{
	if (!view->neighbours.count) {
		pdx_error_set(
			err, PDX_NOT_FOUND, PDX_NO_OFFSET,
			"the stacks hold no function called %.200s; pdx mix --children lists those that they hold",
			view->request->symbol);
		return pdx_error_in_file(PDX_NOT_FOUND, input->path, err);
	}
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

static enum pdx_status count(struct pdx_calls_view *view, struct pdx_input *input,
			     struct pdx_query *query, struct pdx_error *err)
{
	const struct pdx_calls_request *request = view->request;

	query->details |= PDX_DETAIL_STACKS | PDX_DETAIL_SYMBOL | PDX_DETAIL_FUNCTION;
	if (request->symbol)
		query->details |= PDX_DETAIL_EDGES;
	/* These act on the finished profile, which has no single calls. */
	if (!query->filter.where.count && !pdx_filter_has_code(&query->filter) &&
	    !(query->details & PDX_DETAIL_GUEST_FRAMES))
		query->timed_function = request->symbol;
	PDX_TRY(pdx_input_query(input, query, err));
	view->profile = &query->profile;
	view->cost = pdx_cost_of_shares(view->profile);
	PDX_TRY(pdx_cost_choose(&view->cost, view->profile, &query->grouping.metrics, err));
	PDX_TRY(pdx_cost_need_stacks(&view->cost, err));
	view->total = view->cut = (struct pdx_amount){ 0 };
	add_totals(view);
	return request->symbol ? find_neighbours(view, query, err) : pdx_calls_grow_tree(view, err);
}

enum pdx_status pdx_calls_query(struct pdx_calls_view *view, struct pdx_input *input,
				struct pdx_query *query, struct pdx_calls_request *request,
				struct pdx_error *err)
{
	const struct pdx_query unrun = *query;
	const char *chosen = NULL;

	view->request = request;
	PDX_TRY(count(view, input, query, err));
	if (!request->symbol)
		return PDX_OK;
	if (!view->neighbours.count)
		PDX_TRY(pdx_choose_function(view->profile, request->symbol, true, &chosen,
					    input->diags, err));
	if (!chosen)
		return conclude(view, input, err);
	if (!(request->symbol = pdx_arena_string(&view->names, chosen)))
		return pdx_fail_memory(err);
	if (view->profile->durations.timed) {
		/* Calls are timed while they are counted, and that was under the wrong name. */
		pdx_query_fini(query);
		*query = unrun;
		PDX_TRY(count(view, input, query, err));
	} else {
		PDX_TRY(find_neighbours(view, query, err));
	}
	return conclude(view, input, err);
}
