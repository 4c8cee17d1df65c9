#include "profile/query/select.h"

#include "profile/query/where.h"

enum pdx_status pdx_profile_drop(struct pdx_profile *profile, struct pdx_error *err)
{
	uint32_t *numbers = calloc(profile->contexts.count + 1, sizeof(*numbers));
	const struct pdx_site *sites = profile->sites.items;
	size_t contexts = 0, entries = 0, edges = 0;

	if (!numbers)
		return pdx_fail_memory(err);
	for (size_t i = 0; i < profile->contexts.count; i++) {
		numbers[i] = profile->contexts.items[i].event == PDX_DROPPED ? PDX_DROPPED
									     : (uint32_t)contexts;
		if (numbers[i] != PDX_DROPPED)
			profile->contexts.items[contexts++] = profile->contexts.items[i];
	}
	pdx_vec_each (entry, &profile->entries) {
		entry->context = numbers[entry->context];
		if (entry->context != PDX_DROPPED && !sites[entry->site].unselected)
			profile->entries.items[entries++] = *entry;
	}
	pdx_vec_each (edge, &profile->edges) {
		edge->context = numbers[edge->context];
		if (edge->context != PDX_DROPPED &&
		    !(sites[edge->from].unselected && sites[edge->to].unselected))
			profile->edges.items[edges++] = *edge;
	}
	profile->contexts.count = contexts;
	profile->entries.count = entries;
	profile->edges.count = edges;
	free(numbers);
	return PDX_OK;
}

enum pdx_status pdx_profile_select(struct pdx_profile *profile, const struct pdx_filter *filter,
				   struct pdx_error *err)
{
	pdx_vec_each (context, &profile->contexts) {
		struct pdx_task task = { .pid = context->pid,
					 .tid = context->tid,
					 .comm = context->comm };
		struct pdx_key_subject subject = pdx_context_subject(profile, context);

		if (!pdx_filter_context(filter, &task, context->cpu) ||
		    !pdx_where_holds(filter->where, &subject))
			context->event = PDX_DROPPED;
	}
	pdx_vec_each (site, &profile->sites) {
		struct pdx_key_subject subject = pdx_site_subject(profile, site, 0);

		site->unselected |= !pdx_filter_code(filter, site->dso, site->symbol) ||
				    !pdx_where_holds(filter->where, &subject);
	}
	return pdx_profile_drop(profile, err);
}
