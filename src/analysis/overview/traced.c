/* The sections that only a trace gives. */
#include "analysis/overview/parts.h"

/* The functions of a profile, by a list of metrics. The first of them is the one of `share`. */
static enum pdx_status rank(struct pdx_profile *profile, const char *metrics,
			    struct pdx_groups *groups, struct pdx_error *err)
{
	struct pdx_grouping grouping = { .keys = { { &pdx_short_function_key }, 1 } };

	PDX_TRY(pdx_keys_parse(&grouping.keys, "dso", err));
	PDX_TRY(pdx_metrics_bind(&grouping.metrics, (struct pdx_names){ &metrics, 1 }, profile,
				 &(struct pdx_filter){ 0 }, err));
	grouping.metrics.measures[0] = grouping.metrics.measures[1];
	return pdx_profile_group(profile, &grouping, groups, err);
}

/* Leaves out the rows in which the first metric is 0, and the section if that is all of them. */
static enum pdx_status add_ranked(struct pdx_overview_builder *b, struct pdx_groups *groups,
				  struct pdx_section wanted, struct pdx_error *err)
{
	struct pdx_groups_layout layout = { .top = pdx_overview_rows(b, &wanted) };

	pdx_vec_each (row, &groups->rows)
		wanted.row_count += row->amount.weight != 0;
	if (!wanted.row_count)
		return PDX_OK;
	groups->events.items->row_count = wanted.row_count;

	struct pdx_section *section = pdx_overview_section(b, &wanted);

	return section ? pdx_groups_table(groups, &layout, &section->table, err)
		       : pdx_fail_memory(err);
}

enum pdx_status pdx_overview_add_calls(struct pdx_overview_builder *b, struct pdx_error *err)
{
	static const struct pdx_section calls = {
		.name = "called_functions",
		.title = "Most called",
		.command = "pdx mix --by function --metrics calls,executed/calls",
		.brief_columns = "calls,executed/calls,function,dso",
		.brief_rows = 4,
		.brief_header = true,
	};
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups groups = { 0 };

	pdx_vec_each (event, &b->profile->events)
		if (!event->has_edges)
			return PDX_OK;
	if (!b->profile->edges.count)
		return PDX_OK;
	PDX_TRY(rank(&b->request->query->profile, "calls,share,executed,executed/calls", &groups,
		     err));
	pdx_overview_fact(b, "calls", PDX_COUNT_CELL(groups.events.items->totals[0].count));
	return add_ranked(b, &groups, calls, err);
}
