#include "profile/query/select.h"

#include "profile/query/functions.h"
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

/* The caller of an edge is the site that it leaves. */
static void keep_callers(struct pdx_profile *profile, struct pdx_conditions conditions,
			 bool *site_passes)
{
	static const struct pdx_site no_caller;
	bool outermost_passes =
		pdx_where_holds(conditions, &(struct pdx_key_subject){ .caller = &no_caller });
	size_t entries = 0, edges = 0;

	for (size_t i = 0; i < profile->sites.count; i++)
		site_passes[i] = pdx_where_holds(
			conditions,
			&(struct pdx_key_subject){ .caller = &profile->sites.items[i] });
	pdx_vec_each (entry, &profile->entries)
		if (entry->stack == PDX_NO_STACK
			    ? outermost_passes
			    : site_passes[profile->stacks.items[entry->stack].site])
			profile->entries.items[entries++] = *entry;
	pdx_vec_each (edge, &profile->edges)
		if (site_passes[edge->from])
			profile->edges.items[edges++] = *edge;
	profile->entries.count = entries;
	profile->edges.count = edges;
}

static void keep_through(struct pdx_profile *profile, const char *function, bool *site_passes,
			 bool *stack_passes)
{
	size_t entries = 0, edges = 0;

	for (size_t i = 0; i < profile->sites.count; i++)
		site_passes[i] = pdx_site_is_called(&profile->sites.items[i], function);
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct pdx_stack *stack = &profile->stacks.items[i];

		stack_passes[i] = site_passes[stack->site] ||
				  (stack->caller != PDX_NO_STACK && stack_passes[stack->caller]);
	}
	pdx_vec_each (entry, &profile->entries)
		if (site_passes[entry->site] ||
		    (entry->stack != PDX_NO_STACK && stack_passes[entry->stack]))
			profile->entries.items[entries++] = *entry;
	pdx_vec_each (edge, &profile->edges)
		if (site_passes[edge->from] || site_passes[edge->to] ||
		    (edge->callers && stack_passes[edge->callers - 1]))
			profile->edges.items[edges++] = *edge;
	profile->entries.count = entries;
	profile->edges.count = edges;
}

static enum pdx_status select_by_callers(struct pdx_profile *profile,
					 struct pdx_conditions conditions, struct pdx_error *err)
{
	bool *passes = calloc(profile->sites.count + profile->stacks.count + 1, sizeof(*passes));

	if (!passes)
		return pdx_fail_memory(err);
	keep_callers(profile, conditions, passes);
	for (size_t i = 0; i < conditions.count; i++)
		if (conditions.items[i].through)
			keep_through(profile, conditions.items[i].text, passes,
				     passes + profile->sites.count);
	free(passes);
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
	if (pdx_where_sees_callers(filter->where))
		PDX_TRY(select_by_callers(profile, filter->where, err));
	return pdx_profile_drop(profile, err);
}
