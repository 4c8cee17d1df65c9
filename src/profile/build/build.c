/* Building a profile: count the samples, choose the events, count the trace, name what is left. */
#include "profile/build/build.h"

#include "base/sort.h"
#include "profile/build/counter.h"
#include "profile/build/estimate.h"
#include "profile/build/head_start.h"
#include "profile/build/offcpu.h"
#include "profile/journal/journal.h"
#include "profile/query/events.h"
#include "profile/query/quantities.h"

struct name_use {
	const char *key;
	unsigned count;
};

enum { MOST_QUERIES = 4 };

static enum pdx_status add_capture(struct pdx_profile *profile,
				   const struct pdx_recording *recording, struct pdx_error *err)
{
	const struct pdx_capture_tally *tally = pdx_capture_tally(recording->capture);
	struct pdx_profile_capture capture = {
		.samples = tally->samples,
		.lost_samples = tally->lost_samples,
		.lost_records = tally->lost_records,
		.throttles = tally->throttles,
		.damaged_records = tally->damaged_records,
		.unread_bytes = tally->unread_bytes,
		.trace_bytes = recording->trace.bytes,
		.trace_truncations = recording->trace.truncations,
	};

	PDX_TRY(pdx_intern_known(&profile->strings, recording->name, &capture.name, err));
	PDX_TRY(pdx_intern_known(&profile->strings, pdx_capture_info(recording->capture)->arch,
				 &capture.arch, err));
	return pdx_vec_push(&profile->captures, capture) ? PDX_OK : pdx_fail_memory(err);
}

/* Makes an event a candidate, under a name that no other has. recorded is NULL for the trace. */
static enum pdx_status offer_event(struct pdx_profile *profile, struct pdx_map *names,
				   const char *name, const struct pdx_event *recorded,
				   unsigned offers, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_arena_fini) struct pdx_arena arena = { 0 };
	struct pdx_profile_event event = {
		.capture = profile->captures.items[0].name,
		.traced = !recorded,
		.has_edges = !recorded && profile->details & PDX_DETAIL_EDGES,
		.offers = (uint8_t)offers,
		.recorded = recorded,
	};

	PDX_TRY(pdx_intern_known(&profile->strings, name, &event.name, err));

	struct name_use *use = pdx_map_insert(names, &event.name, NULL);

	if (use && use->count++) {
		name = pdx_arena_printf(&arena, "%s#%u", name, use->count);
		event.name = name ? pdx_intern(&profile->strings, name) : NULL;
	}
	if (!use || !event.name || !pdx_vec_push(&profile->events, event))
		return pdx_fail_memory(err);
	return PDX_OK;
}

static unsigned offers_of_trace(const struct pdx_pt_config *config)
{
	return (config->cyc ? PDX_OFFER(PDX_QUANTITY_CYCLES) : 0) |
	       (config->timed ? PDX_OFFER(PDX_QUANTITY_TIME) : 0) |
	       (config->timed && config->switch_records ? PDX_OFFER(PDX_QUANTITY_WAITS) : 0);
}

static enum pdx_status choose_events(struct pdx_query *query, struct pdx_recording *recording,
				     const struct pdx_estimator *estimator, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_map_fini) struct pdx_map names = PDX_MAP(struct name_use);
	const struct pdx_capture_info *info = pdx_capture_info(recording->capture);
	const struct pdx_pt_config *config = &recording->trace.config;
	struct pdx_profile *profile = &query->profile;
	bool has_trace = recording->trace.bytes && config->branches;
	unsigned traced =
		has_trace && query->engine != PDX_PT_ENGINE_LIBIPT ? offers_of_trace(config) : 0;
	/* A trace knows better than samples where a thread left the CPU. */
	const struct pdx_event *wait_source =
		query->details & PDX_DETAIL_WAITS && !(traced & PDX_OFFER(PDX_QUANTITY_WAITS))
			? pdx_wait_source(recording->capture)
			: NULL;

	profile->details = query->details;
	PDX_TRY(add_capture(profile, recording, err));
	if (has_trace && !query->only_estimate)
		PDX_TRY(offer_event(profile, &names,
				    config->event ? config->event->name : "intel_pt", NULL, traced,
				    err));
	else if (!has_trace && estimator && pdx_estimator_source(estimator))
		PDX_TRY(offer_event(profile, &names, PDX_ESTIMATE_EVENT, NULL, 0, err));
	for (size_t i = 0; i < info->event_count && !query->only_estimate; i++)
		if (info->events[i]->yielded)
			PDX_TRY(offer_event(
				profile, &names, info->events[i]->name, info->events[i],
				info->events[i] == wait_source ? PDX_OFFER(PDX_QUANTITY_WAITS) : 0,
				err));
	return pdx_query_choose_events(query, recording->diags, err);
}

static uint64_t entry_key(const void *item, unsigned level)
{
	const struct pdx_entry *entry = item;

	return level ? entry->stack : (uint64_t)entry->context << 32 | entry->site;
}

static uint64_t edge_key(const void *item, unsigned level)
{
	const struct pdx_profile_edge *edge = item;

	if (level == 2)
		return edge->callers;
	return level ? (uint64_t)edge->to << 32 | edge->kind
		     : (uint64_t)edge->context << 32 | edge->from;
}

static enum pdx_status finish(struct pdx_counter *counter, struct pdx_offcpu *offcpu,
			      struct pdx_estimator *estimator, struct pdx_error *err)
{
	struct pdx_profile *profile = &counter->query->profile;
	const struct pdx_profile_event *first =
		profile->events.count ? profile->events.items : NULL;
	bool estimated = estimator && first && pdx_is_estimate(first->name, first->traced);
	bool traced = false, sampled_waits = false;

	pdx_vec_each (event, &profile->events) {
		traced |= !event->recorded && !estimated && !counter->query->without_trace;
		sampled_waits |= event->recorded && (event->offers || event->quantity);
	}
	PDX_TRY(pdx_counter_flush_samples(counter, err));
	if (traced)
		PDX_TRY((pdx_query_needs_journal(counter->query) ? pdx_count_journal
								 : pdx_count_trace)(
			counter, &profile->captures.items[0].trace, err));
	if (estimated)
		PDX_TRY(pdx_estimator_finish(estimator, err));
	if (offcpu && sampled_waits)
		PDX_TRY(pdx_offcpu_finish(offcpu, err));
	if (counter->recording->read_ahead && !counter->query->next)
		pdx_pager_release(&counter->recording->pager, counter->recording->capture);
	PDX_TRY(pdx_name_counts(counter, err));
	if (!counter->query->to_be_saved)
		PDX_TRY(pdx_profile_separate_quantities(profile, err));
	/* Samples come in the order of the file, and a trace's counts in that of the threads. */
	if (traced && !(pdx_sort(profile->entries.items, profile->entries.count,
				 sizeof(struct pdx_entry), 2, entry_key) &&
			pdx_sort(profile->edges.items, profile->edges.count,
				 sizeof(struct pdx_profile_edge), 3, edge_key)))
		return pdx_fail_memory(err);
	return pdx_resolver_status(counter->recording->resolver, err);
}

struct builder {
	struct pdx_recording *recording;
	struct pdx_stream *stream;
	struct pdx_counter *counters[MOST_QUERIES];
	struct pdx_offcpu *offcpu[MOST_QUERIES];	/* NULL where no waits are counted */
	struct pdx_estimator *estimators[MOST_QUERIES]; /* likewise */
	struct pdx_consumer consumers[MOST_QUERIES];
	size_t count;
	struct pdx_head_start *head_start;
};

static void builder_fini(struct builder *builder)
{
	for (size_t i = 0; i < builder->count; i++) {
		pdx_offcpu_free(builder->offcpu[i]);
		pdx_estimator_free(builder->estimators[i]);
		pdx_counter_free(builder->counters[i]);
	}
	pdx_head_start_free(builder->head_start);
	pdx_stream_close(builder->stream);
}

static bool needs_records(const struct pdx_query *queries)
{
	bool needed = false;

	for (const struct pdx_consumer *each = queries->consumers; each; each = each->next)
		needed |= each->take_samples || each->take_switch || each->schedule;
	for (const struct pdx_query *query = queries; query; query = query->next)
		pdx_vec_each (event, &query->profile.events)
			needed |= event->recorded || pdx_is_estimate(event->name, event->traced);
	return needed;
}

static enum pdx_status build(struct builder *builder, struct pdx_query *queries,
			     struct pdx_error *err)
{
	struct pdx_recording *recording = builder->recording;
	const struct pdx_consumer *consumers = queries->consumers;
	struct pdx_filter by_context = queries->filter;

	/* Events are chosen when it is known which have samples, and code when it is named. */
	by_context.events.count = by_context.dsos.count = by_context.symbols.count = 0;
	PDX_TRY(pdx_stream_open(&builder->stream, recording, &by_context, err));
	for (struct pdx_query *query = queries; query; query = query->next) {
		size_t i = builder->count;

		if (i == MOST_QUERIES)
			return pdx_fail(err, PDX_USAGE, "too many queries share a pass");
		if (!(builder->counters[i] = pdx_counter_new(recording, query)))
			return pdx_fail_memory(err);
		builder->consumers[i] = pdx_counter_consumer(builder->counters[i], consumers);
		consumers = &builder->consumers[builder->count++];
		PDX_TRY(pdx_offcpu_new(&builder->offcpu[i], builder->counters[i], &consumers, err));
		PDX_TRY(pdx_estimator_new(&builder->estimators[i], builder->counters[i], &consumers,
					  err));
	}
	PDX_TRY(pdx_head_start_new(&builder->head_start, queries, recording, &consumers, err));

	bool first_pass = !recording->read;

	if (first_pass)
		PDX_TRY(pdx_stream_run(builder->stream, consumers, err));
	for (size_t i = 0; i < builder->count; i++)
		PDX_TRY(choose_events(builder->counters[i]->query, recording,
				      builder->estimators[i], err));
	if (!first_pass && needs_records(queries))
		PDX_TRY(pdx_stream_run(builder->stream, consumers, err));
	for (size_t i = 0; i < builder->count; i++)
		PDX_TRY(finish(builder->counters[i], builder->offcpu[i], builder->estimators[i],
			       err));
	return PDX_OK;
}

enum pdx_status pdx_profile_build(struct pdx_query *queries, struct pdx_recording *recording,
				  struct pdx_error *err)
{
	PDX_CLEANUP(builder_fini) struct builder builder = { .recording = recording };

	recording->progress = queries->progress;
	recording->read_ahead = queries->threads > 1;
	return pdx_error_in_file(build(&builder, queries, err), recording->path, err);
}
