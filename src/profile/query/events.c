#include "profile/query/events.h"

#include "profile/query/select.h"
#include "profile/query/where.h"

enum { MOST_EVENTS_NAMED = 8 };

static bool same_event(const struct pdx_profile_event *a, const struct pdx_profile_event *b)
{
	return a->name == b->name && a->traced == b->traced;
}

static bool is_wanted(const struct pdx_profile_event *event, const struct pdx_filter *filter)
{
	return pdx_filter_event(filter, event->name) &&
	       pdx_where_holds(filter->where, &(struct pdx_key_subject){ .event = event });
}

/* "a, b, c": the distinct events that pass the filter, but for one. NULL if memory ran out. */
static const char *list_events(const struct pdx_profile *profile, const struct pdx_filter *filter,
			       const struct pdx_profile_event *except, struct pdx_out *text)
{
	const struct pdx_profile_event *named[MOST_EVENTS_NAMED];
	size_t count = 0;

	pdx_vec_each (event, &profile->events) {
		bool skipped = !is_wanted(event, filter) || (except && same_event(event, except));

		for (size_t i = 0; i < count; i++)
			skipped |= same_event(event, named[i]);
		if (skipped)
			continue;
		pdx_out_string(text, count ? ", " : "");
		pdx_out_string(text, count < MOST_EVENTS_NAMED ? event->name : "...");
		if (count == MOST_EVENTS_NAMED)
			break;
		named[count++] = event;
	}
	return pdx_out_text(text);
}

static enum pdx_status check_named_events(const struct pdx_profile *profile,
					  const struct pdx_filter *filter, struct pdx_error *err)
{
	for (size_t i = 0; i < filter->events.count; i++) {
		bool found = false;

		pdx_vec_each (event, &profile->events)
			found |= pdx_names_event(filter->events.items[i], event->name);
		if (found)
			continue;

		PDX_CLEANUP(pdx_out_fini) struct pdx_out text = pdx_out_to_memory();
		const char *present = list_events(profile, &(struct pdx_filter){ 0 }, NULL, &text);

		if (!present)
			return pdx_fail_memory(err);
		return pdx_fail(err, PDX_NOT_FOUND, "has no samples of the event '%s'; it has %s",
				filter->events.items[i], *present ? present : "none of any event");
	}
	return PDX_OK;
}

static const struct pdx_profile_event *first_event(const struct pdx_profile *profile,
						   const struct pdx_filter *filter)
{
	pdx_vec_each (event, &profile->events)
		if (is_wanted(event, filter))
			return event;
	return NULL;
}

struct event_size {
	const char *key; /* the name */
	uint64_t count;
};

/* Adds up each event over the captures. A recording has no entries yet, but knows its samples. */
static enum pdx_status measure_events(const struct pdx_profile *profile, struct pdx_map *sizes,
				      struct pdx_error *err)
{
	uint64_t *counts = calloc(profile->events.count + 1, sizeof(*counts));
	enum pdx_status status = counts ? PDX_OK : pdx_fail_memory(err);
	bool counted = profile->entries.count;

	for (size_t i = 0; counts && i < profile->entries.count; i++) {
		const struct pdx_entry *entry = &profile->entries.items[i];
		uint64_t *count = &counts[profile->contexts.items[entry->context].event];

		*count = pdx_saturating_add(*count, entry->count);
	}
	for (size_t i = 0; status == PDX_OK && i < profile->events.count; i++) {
		const struct pdx_profile_event *event = &profile->events.items[i];
		struct event_size *size = pdx_map_insert(sizes, &event->name, NULL);

		if (!counted)
			counts[i] = event->recorded ? event->recorded->yielded : event->traced;
		if (size)
			size->count = pdx_saturating_add(size->count, counts[i]);
		else
			status = pdx_fail_memory(err);
	}
	free(counts);
	return status;
}

static uint64_t size_of(const struct pdx_map *sizes, const struct pdx_profile_event *event)
{
	return ((const struct event_size *)pdx_map_find(sizes, &event->name))->count;
}

/* The trace, or else the first event that is not empty, on the kind of core that has most of it. */
static enum pdx_status find_default_event(const struct pdx_profile *profile,
					  const struct pdx_filter *filter,
					  const struct pdx_profile_event **found,
					  struct pdx_error *err)
{
	PDX_CLEANUP(pdx_map_fini) struct pdx_map sizes = PDX_MAP(struct event_size);
	const struct pdx_profile_event *best = *found = first_event(profile, filter);

	if (!best || profile->events.count == 1)
		return PDX_OK;
	PDX_TRY(measure_events(profile, &sizes, err));
	pdx_vec_each (event, &profile->events) {
		uint64_t size = size_of(&sizes, event), best_size = size_of(&sizes, best);

		if (size && is_wanted(event, filter) &&
		    (!best_size || (event->traced && !best->traced) ||
		     (size > best_size && event->traced == best->traced &&
		      pdx_events_differ_in_pmu(event->name, best->name))))
			best = event;
	}
	*found = best;
	return PDX_OK;
}

/*
 * The event of count, weight and share: the first that a metric names, unless --event says which.
 */
static enum pdx_status choose_main_event(struct pdx_query *query, struct pdx_diagnostics *diags,
					 struct pdx_error *err)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out text = pdx_out_to_memory();
	struct pdx_measure *measures = query->grouping.metrics.measures;
	const struct pdx_profile_event *event;

	if (query->grouping.metrics.measure_count > 1 &&
	    !(query->filter.events.count && pdx_metrics_use_main_event(query->metrics))) {
		measures[0] = (struct pdx_measure){ .event = measures[1].event,
						    .traced = measures[1].traced };
		return PDX_OK;
	}
	PDX_TRY(find_default_event(&query->profile, &query->filter, &event, err));
	if (!event)
		return PDX_OK;
	measures[0] = (struct pdx_measure){ .event = event->name, .traced = event->traced };

	const char *others = list_events(&query->profile, &query->filter, event, &text);

	if (others && *others)
		pdx_diagnose(diags, PDX_SEVERITY_INFO, EVENT_CHOSEN, .subject = event->name,
			     .detail = others);
	return others ? PDX_OK : pdx_fail_memory(err);
}

/* Whether --event only says which event to count beside those that the metrics name. */
static bool stand_side_by_side(const struct pdx_query *query)
{
	const struct pdx_profile_event *first = first_event(&query->profile, &query->filter);

	pdx_vec_each (event, &query->profile.events)
		if (is_wanted(event, &query->filter) && !same_event(event, first))
			return false;
	return query->grouping.metrics.measure_count > 1 &&
	       pdx_keys_find(&query->grouping.keys, "event") < 0;
}

/* Where each row has one event, a quotient of two would be 0 or nothing. */
static enum pdx_status check_quotients(const struct pdx_metrics *metrics, struct pdx_error *err)
{
	for (size_t i = 0; i < metrics->count; i++) {
		const struct pdx_metric *metric = &metrics->items[i];
		const char *dividend = metrics->measures[metric->value.measure].event;
		const char *divisor = metrics->measures[metric->divisor.measure].event;

		if (dividend && divisor && dividend != divisor)
			return pdx_fail(
				err, PDX_USAGE,
				"the metric '%s' needs two events in one row; leave out the key event, and give --event one at most",
				metric->name);
	}
	return PDX_OK;
}

static bool is_chosen(const struct pdx_query *query, const struct pdx_profile_event *event)
{
	const struct pdx_metrics *metrics = &query->grouping.metrics;

	/* A trace's edges stay with its own event, even if only time or cycles are measured. */
	bool gives_edges = query->details & PDX_DETAIL_EDGES && event->has_edges;

	for (size_t i = 0; i < metrics->measure_count; i++)
		if ((metrics->measures[i].event &&
		     pdx_measure_applies(&metrics->measures[i], event)) ||
		    (gives_edges && event->offers & PDX_OFFER(metrics->measures[i].quantity)))
			return true;
	return query->all_events && is_wanted(event, &query->filter);
}

/* Only an estimate's edges can stand in a view of stacks, and they know only their own caller. */
static enum pdx_status check_estimate(const struct pdx_query *query, struct pdx_error *err)
{
	const struct pdx_metrics *metrics = &query->grouping.metrics;
	bool through = false;

	for (size_t i = 0; i < query->filter.where.count; i++)
		through |= query->filter.where.items[i].through;
	for (size_t i = 0; query->details & PDX_DETAIL_STACKS && i < metrics->count; i++) {
		const struct pdx_measure *measure =
			&metrics->measures[metrics->items[i].value.measure];

		if (pdx_is_estimate(measure->event, measure->traced) &&
		    (through || !measure->of_edge))
			return pdx_fail(
				err, PDX_UNSUPPORTED,
				"executions that are estimated from branch records have no call stacks");
	}
	return PDX_OK;
}

enum pdx_status pdx_query_choose_events(struct pdx_query *query, struct pdx_diagnostics *diags,
					struct pdx_error *err)
{
	struct pdx_profile *profile = &query->profile;
	uint32_t kept = 0;

	if (query->only_estimate) {
		pdx_metrics_default(&query->grouping.metrics);
		return PDX_OK;
	}
	PDX_TRY(check_named_events(profile, &query->filter, err));
	PDX_TRY(pdx_metrics_bind(&query->grouping.metrics, query->metrics, profile, &query->filter,
				 err));
	query->all_events = query->all_events && !stand_side_by_side(query);
	PDX_TRY(query->all_events ? check_quotients(&query->grouping.metrics, err)
				  : choose_main_event(query, diags, err));
	PDX_TRY(check_estimate(query, err));

	uint32_t *numbers = calloc(profile->events.count + 1, sizeof(*numbers));

	if (!numbers)
		return pdx_fail_memory(err);
	for (size_t i = 0; i < profile->events.count; i++) {
		numbers[i] = is_chosen(query, &profile->events.items[i]) ? kept : PDX_DROPPED;
		if (numbers[i] != PDX_DROPPED)
			profile->events.items[kept++] = profile->events.items[i];
	}
	profile->events.count = kept;
	pdx_vec_each (context, &profile->contexts)
		context->event = numbers[context->event];
	free(numbers);
	return pdx_profile_drop(profile, err);
}
