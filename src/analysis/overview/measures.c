/* The sections of what else the samples measured: branch records, memory and further events. */
#include "analysis/overview/parts.h"

struct measure_table {
	const char *keys, *metrics; /* without metrics, they are count, weight and share */
	struct pdx_section section;
};

/* Adds nothing if the profile cannot give the metrics, or knows no value of the first key. */
static enum pdx_status add_table(struct pdx_overview_builder *b, struct pdx_profile *profile,
				 const struct measure_table *wanted, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups groups = { 0 };
	struct pdx_groups_layout layout = { .top = pdx_overview_rows(b, &wanted->section) };
	struct pdx_grouping grouping = { 0 };
	bool known = false;

	PDX_TRY(pdx_keys_parse(&grouping.keys, wanted->keys, err));
	if (wanted->metrics) {
		enum pdx_status status = pdx_metrics_bind(&grouping.metrics,
							  (struct pdx_names){ &wanted->metrics, 1 },
							  profile, &(struct pdx_filter){ 0 }, err);

		if (status != PDX_OK)
			return status == PDX_NO_MEMORY ? status : PDX_OK;
		grouping.metrics.measures[0].event = grouping.metrics.measures[1].event;
	}
	PDX_TRY(pdx_profile_group(profile, &grouping, &groups, err));
	pdx_vec_each (row, &groups.rows)
		known |= !pdx_cell_is_unknown(&row->values[0]);
	if (!known)
		return PDX_OK;

	struct pdx_section *section = pdx_overview_section(b, &wanted->section);

	if (!section)
		return pdx_fail_memory(err);
	section->row_count = groups.rows.count;
	return pdx_groups_table(&groups, &layout, &section->table, err);
}

static enum pdx_status add_estimate(struct pdx_overview_builder *b, struct pdx_error *err)
{
	static const struct measure_table tables[] = {
		{ .keys = "mnemonic",
		  .section = { .name = "estimated_mnemonics",
			       .title = "Executed, as estimated",
			       .command = "pdx mix --event " PDX_ESTIMATE_EVENT,
			       .brief_columns = "mnemonic,share",
			       .brief_rows = 8,
			       .narrow = true } },
		{ .keys = "symbol",
		  .section = { .name = "estimated_functions",
			       .title = "The same by function",
			       .command = "pdx mix --by symbol --event " PDX_ESTIMATE_EVENT,
			       .brief_columns = "symbol,share",
			       .brief_rows = 8,
			       .narrow = true } },
	};
	struct pdx_profile *estimate = &b->overview->estimate.profile;

	if (!estimate->entries.count || !b->event || b->event->traced)
		return PDX_OK;
	pdx_overview_fact(b, "estimated_executions",
			  PDX_COUNT_CELL(pdx_profile_basis(estimate).total.count));
	for (size_t i = 0; i < PDX_COUNT(tables); i++)
		PDX_TRY(add_table(b, estimate, &tables[i], err));
	return PDX_OK;
}

/* Events are never added together, so this table has no shares. */
static enum pdx_status add_events(struct pdx_overview_builder *b, struct pdx_error *err)
{
	static const struct pdx_section events = { .name = "events",
						   .title = "Events",
						   .command = "pdx mix --by event,symbol",
						   .brief_columns = "event,count,weight",
						   .brief_rows = 8,
						   .brief_header = true };
	static const struct pdx_column columns[] = { { .name = "event" },
						     { .name = "count" },
						     { .name = "weight" } };
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups groups = { 0 };

	PDX_TRY(pdx_profile_group_by(&b->overview->every_event.profile, "event", &groups, err));
	if (groups.rows.count + (b->event && b->event->traced) < 2)
		return PDX_OK;

	struct pdx_section *section = pdx_overview_section(b, &events);

	if (!section)
		return pdx_fail_memory(err);

	size_t most = pdx_overview_rows(b, section);

	section->row_count = groups.rows.count;
	PDX_TRY(pdx_table_add_columns(&section->table, columns, PDX_COUNT(columns), err));
	for (size_t i = 0; i < groups.rows.count && (!most || i < most); i++) {
		const struct pdx_group *row = &groups.rows.items[i];
		const struct pdx_cell cells[] = { row->values[0], PDX_COUNT_CELL(row->amount.count),
						  PDX_COUNT_CELL(row->amount.weight) };

		PDX_TRY(pdx_table_add_row(&section->table, cells, err));
	}
	return PDX_OK;
}

enum pdx_status pdx_overview_add_measures(struct pdx_overview_builder *b, struct pdx_error *err)
{
	static const struct measure_table memory = {
		"memory",
		"count,share,latency",
		{ .name = "memory",
		  .title = "Memory accesses",
		  .command = "pdx mix --by memory,symbol --metrics count,latency",
		  .brief_columns = "memory,count,latency,share",
		  .brief_rows = 6,
		  .brief_header = true },
	};
	static const struct measure_table ipc = {
		"symbol,dso",
		"cycles,instructions,ipc",
		{ .name = "ipc",
		  .title = "Instructions per cycle",
		  .command = "pdx mix --by symbol --metrics cycles,ipc",
		  .brief_columns = "cycles,ipc,symbol",
		  .brief_rows = 6,
		  .brief_header = true },
	};

	PDX_TRY(add_estimate(b, err));
	if (b->profile->details & PDX_DETAIL_MEMORY)
		PDX_TRY(add_table(b, &b->request->query->profile, &memory, err));
	if (!b->overview->every_event.profile.entries.count)
		return PDX_OK;
	PDX_TRY(add_events(b, err));
	return add_table(b, &b->overview->every_event.profile, &ipc, err);
}
