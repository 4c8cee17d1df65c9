/* The sections that only a trace gives. */
#include "analysis/overview/parts.h"
#include "profile/build/site_nameless.h"

/* The functions of a profile. `share` is that of the first metric. */
static enum pdx_status rank(const struct pdx_profile *profile, const struct pdx_metrics *metrics,
			    struct pdx_groups *groups, struct pdx_error *err)
{
	struct pdx_grouping grouping = { .keys = { { &pdx_short_function_key }, 1 },
					 .metrics = *metrics };

	grouping.metrics.measures[0] = grouping.metrics.measures[1];
	PDX_TRY(pdx_keys_parse(&grouping.keys, "dso", err));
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
	static const char *const list = "calls,share,executed,executed/calls";
	static const struct pdx_section calls = {
		.name = "called_functions",
		.title = "Most called",
		.command = "pdx mix --by function --metrics calls,executed/calls",
		.brief_columns = "calls,executed/calls,function,dso",
		.brief_rows = 3,
		.brief_header = true,
	};
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups groups = { 0 };
	struct pdx_metrics metrics;

	pdx_vec_each (event, &b->profile->events)
		if (!event->has_edges)
			return PDX_OK;
	if (!b->profile->edges.count)
		return PDX_OK;
	PDX_TRY(pdx_metrics_bind(&metrics, (struct pdx_names){ &list, 1 },
				 &b->request->query->profile, &(struct pdx_filter){ 0 }, err));
	PDX_TRY(rank(b->profile, &metrics, &groups, err));
	pdx_overview_fact(b, "calls", PDX_COUNT_CELL(groups.events.items->totals[0].count));
	return add_ranked(b, &groups, calls, err);
}

enum {
	TIME = PDX_OFFER(PDX_QUANTITY_TIME),
	CYCLES = PDX_OFFER(PDX_QUANTITY_CYCLES),
};

/* By what the trace offers. */
static const struct timing {
	const char *metrics, *title, *command;
} timings[(TIME | CYCLES) + 1] = {
#define TIMING(first, others) \
	{ \
		first ",share,executed" others, "Hot functions by " first, \
			"pdx mix --by function --metrics " first ",executed" others \
	}
	[TIME] = TIMING("time", ""),
	[CYCLES] = TIMING("cycles", ",ipc"),
	[TIME | CYCLES] = TIMING("time", ",cycles,ipc"),
#undef TIMING
};

/* Of a merged profile, only what every capture has. */
static const struct timing *timing_of(const struct pdx_overview_builder *b)
{
	unsigned offers = b->total.count && b->event->traced ? TIME | CYCLES : 0;

	pdx_vec_each (event, &b->profile->events)
		offers &= event->offers;
	return offers ? &timings[offers] : NULL;
}

enum pdx_status pdx_overview_count_time(struct pdx_overview_builder *b, struct pdx_error *err)
{
	const struct timing *timing = timing_of(b);
	struct pdx_query *query = &b->overview->timing;
	uint64_t totals[PDX_QUANTITIES] = { 0 };

	if (!timing)
		return PDX_OK;
	*query = pdx_query_beside(b->request->query, PDX_DETAIL_SYMBOL);
	query->metrics = (struct pdx_names){ &timing->metrics, 1 };
	query->without_trace = false;
	PDX_TRY(pdx_input_query(b->request->input, query, err));

	const struct pdx_profile *profile = &query->profile;

	pdx_vec_each (entry, &profile->entries) {
		uint64_t *total =
			&totals[profile->events.items[profile->contexts.items[entry->context].event]
					.quantity];

		*total = pdx_saturating_add(*total, entry->weight);
	}
	if ((b->cpu_time = totals[PDX_QUANTITY_TIME]))
		pdx_overview_fact(b, "time", PDX_COUNT_CELL(b->cpu_time));
	if (totals[PDX_QUANTITY_CYCLES])
		pdx_overview_fact(b, "cycles", PDX_COUNT_CELL(totals[PDX_QUANTITY_CYCLES]));
	return b->recording ? pdx_sites_name_nameless(&query->profile, b->recording->resolver, err)
			    : PDX_OK;
}

enum pdx_status pdx_overview_add_timed(struct pdx_overview_builder *b, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups groups = { 0 };
	const struct pdx_query *query = &b->overview->timing;
	const struct timing *timing = timing_of(b);
	size_t before = b->overview->sections.count;

	if (!timing)
		return PDX_OK;
	PDX_TRY(rank(&query->profile, &query->grouping.metrics, &groups, err));
	PDX_TRY(add_ranked(
		b, &groups,
		(struct pdx_section){ .name = "timed_functions",
				      .title = timing->title,
				      .command = timing->command,
				      .brief_columns =
					      timing == &timings[CYCLES]
						      ? "share,cycles,executed,ipc,function,dso"
						      : "share,time,executed,ipc,function,dso",
				      .brief_rows = 6,
				      .brief_header = true },
		err));
	/* For people, it takes the place of the functions by executions alone. */
	pdx_vec_each (section, &b->overview->sections)
		if (b->overview->sections.count > before &&
		    (pdx_equal(section->name, "functions") ||
		     pdx_equal(section->name, "split_functions")))
			section->brief_columns = NULL;
	return PDX_OK;
}
