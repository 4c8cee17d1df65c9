/*
 * The records of a sample show a short stretch of the run exactly. The sample stands for its
 * period, so each part of the stretch counts period / (what the event counted in the stretch)
 * times.
 */
#include "profile/build/estimate.h"

#include <math.h>

#include "capture/branch_records.h"
#include "code/straight_run.h"

enum { RECENT_RUNS = 1 << 15, MOST_RECORDS = 1 << 10, MEAN_INSN_LENGTH = 4 };

/* From one record's target to the next record's branch, and that branch. */
struct run {
	struct run_key {
		struct pdx_image_address start, end, target;
		uint32_t context, event;
	} key;
	struct pdx_straight_run code;
	struct pdx_branch_outcomes outcomes;
};

/* All that a record needs of its run, so that the run itself stays out of the cache. */
struct recent_run {
	uint64_t start, end, target; /* as recorded */
	uint64_t generation;
	const struct pdx_task *task;
	uint32_t context, event, run;
	uint32_t insns, branches;
	enum pdx_run_verdict verdict;
};

struct source {
	bool usable, filtered;
	enum pdx_period_unit unit;
	uint64_t runs, impossible, without_code, samples, unscaled;
};

struct pdx_estimator {
	struct pdx_counter *counter;
	struct pdx_address_cache *addresses;
	struct pdx_consumer consumer;
	struct source *sources; /* for each event */
	struct pdx_graph graph;
	struct pdx_map runs;
	PDX_VEC(double) times; /* that each of them ran */
	struct recent_run recent[RECENT_RUNS];
};

/* False if memory ran out. */
static bool find_run(struct pdx_estimator *estimator, struct recent_run *wanted, uint64_t moment)
{
	const uint64_t ips[] = { wanted->target, wanted->end, wanted->start };
	struct pdx_image_address at[PDX_COUNT(ips)];
	const struct pdx_region *region = NULL;
	bool added;

	for (size_t i = 0; i < PDX_COUNT(ips); i++) {
		if (!(region = pdx_resolve_region(estimator->addresses, wanted->task, ips[i],
						  moment)))
			return false;
		at[i] = pdx_region_address(region, ips[i]);
	}

	struct run_key key = { at[2], at[1], at[0], wanted->context, wanted->event };
	struct run *run = pdx_map_insert(&estimator->runs, &key, &added);

	if (!run || (added && !pdx_vec_push(&estimator->times, 0)) ||
	    (added && !pdx_straight_run_follow(&run->code, &estimator->graph, region, wanted->start,
					       wanted->end, wanted->target)))
		return false;
	if (added && run->code.verdict == PDX_RUN_NO_CODE) {
		run->code.insns = (uint32_t)(wanted->end - wanted->start) / MEAN_INSN_LENGTH + 1;
		run->code.branches = 1;
	}
	wanted->run = pdx_map_index(&estimator->runs, run);
	wanted->insns = run->code.insns;
	wanted->branches = run->code.branches;
	wanted->verdict = run->code.verdict;
	return true;
}

static inline const struct recent_run *recall_run(struct pdx_estimator *estimator,
						  struct recent_run wanted, uint64_t moment)
{
	uint64_t hash = pdx_hash_add(wanted.start ^ wanted.target << 20, wanted.end);
	struct recent_run *recent = &estimator->recent[hash % RECENT_RUNS];

	if (PDX_UNLIKELY(recent->start != wanted.start || recent->end != wanted.end ||
			 recent->target != wanted.target || recent->task != wanted.task ||
			 recent->generation != wanted.generation ||
			 recent->context != wanted.context || recent->event != wanted.event)) {
		if (!find_run(estimator, &wanted, moment))
			return NULL;
		*recent = wanted;
	}
	return recent;
}

/* The runs of one sample, and what each kind of event counted in them. */
struct stretch {
	uint32_t runs[MOST_RECORDS];
	size_t count;
	uint64_t counted[PDX_PERIOD_TAKEN_BRANCHES + 1];
};

/* Where the stretch does not show the event, its period is taken for instructions. */
static void weigh(struct pdx_estimator *estimator, struct source *source,
		  const struct stretch *stretch, uint64_t period, bool filtered)
{
	size_t count = stretch->count;
	uint64_t counted =
		filtered && source->unit != PDX_PERIOD_CYCLES ? 0 : stretch->counted[source->unit];
	uint64_t insns = stretch->counted[PDX_PERIOD_INSTRUCTIONS];
	double times = counted	  ? (double)period / (double)counted
		       : filtered ? 1
				  : (double)period / (double)PDX_MAX(insns, 1);

	source->samples++;
	source->unscaled += count && !counted;
	for (size_t i = 0; i < count; i++)
		estimator->times.items[stretch->runs[i]] += times;
}

/* The cycles of a filtered record are those since some other branch than the one before. */
static void note_outcome(struct run *run, struct pdx_branch_record record, bool filtered)
{
	run->outcomes.judged += record.predicted || record.mispredicted;
	run->outcomes.mispredicted += record.mispredicted;
	run->outcomes.timed += !filtered && record.cycles;
	run->outcomes.cycles += filtered ? 0 : record.cycles;
}

static enum pdx_status take_samples(void *context, const struct pdx_samples *samples,
				    struct pdx_error *err)
{
	struct pdx_estimator *estimator = context;
	const struct pdx_record *sample = samples->record;
	struct source *source = &estimator->sources[sample->event->index];
	bool filtered = source->filtered;
	struct recent_run wanted = { .generation = estimator->addresses->generation,
				     .task = pdx_sample_mapper(sample, samples->task),
				     .event = sample->event->index };
	struct pdx_branch_record later, earlier;
	struct pdx_sample_details details;
	struct stretch stretch;

	if (!source->usable || !pdx_sample_details(sample, &details) ||
	    !pdx_branch_record_take(&details.branches, &later))
		return PDX_OK;
	PDX_TRY(pdx_counter_context(estimator->counter, samples->task, PDX_TRACE_EVENT, sample->cpu,
				    &wanted.context, err));
	if (wanted.context == PDX_FILTERED_OUT)
		return PDX_OK;
	stretch.count = 0;
	memset(stretch.counted, 0, sizeof(stretch.counted));
	/* Unused records are zero. */
	for (size_t i = 0;
	     i < MOST_RECORDS && pdx_branch_record_take(&details.branches, &earlier) &&
	     (earlier.from || earlier.to);
	     i++, later = earlier) {
		wanted.start = filtered ? later.from : earlier.to;
		wanted.end = later.from;
		wanted.target = later.to;

		const struct recent_run *run = recall_run(estimator, wanted, sample->moment);

		if (!run)
			return pdx_fail_memory(err);
		source->runs++;
		if (run->verdict == PDX_RUN_IMPOSSIBLE) {
			source->impossible++;
			continue;
		}
		source->without_code += run->verdict == PDX_RUN_NO_CODE;
		if (estimator->counter->query->details & PDX_DETAIL_EDGES)
			note_outcome(pdx_map_at(&estimator->runs, run->run), later, filtered);
		stretch.runs[stretch.count++] = run->run;
		stretch.counted[PDX_PERIOD_TAKEN_BRANCHES]++;
		stretch.counted[PDX_PERIOD_CYCLES] += later.cycles;
		stretch.counted[PDX_PERIOD_INSTRUCTIONS] += run->insns;
		stretch.counted[PDX_PERIOD_BRANCHES] += run->branches;
	}
	weigh(estimator, source, &stretch, samples->items->period, filtered);
	return PDX_OK;
}

static bool is_wanted(const struct pdx_filter *filter, const struct pdx_event *event)
{
	return pdx_filter_event(filter, event->name) ||
	       (filter->events.count == 1 && pdx_filter_event(filter, PDX_ESTIMATE_EVENT));
}

enum pdx_status pdx_estimator_new(struct pdx_estimator **estimator, struct pdx_counter *counter,
				  struct pdx_stream *stream, const struct pdx_consumer **consumers,
				  struct pdx_error *err)
{
	const struct pdx_capture_info *info = pdx_capture_info(counter->recording->capture);
	bool possible = false;

	*estimator = NULL;
	for (size_t i = 0; i < info->event_count; i++)
		possible |= pdx_has_branch_records(info->events[i]);
	if (!possible || !(counter->query->details & PDX_DETAIL_ESTIMATE))
		return PDX_OK;

	struct pdx_estimator *made = *estimator = calloc(1, sizeof(*made));

	if (!made || !(made->sources = calloc(info->event_count, sizeof(*made->sources))))
		return pdx_fail_memory(err);
	for (size_t i = 0; i < info->event_count; i++) {
		const struct pdx_event *event = info->events[i];

		made->sources[i] = (struct source){
			.usable = pdx_has_branch_records(event) &&
				  is_wanted(&counter->query->filter, event),
			.filtered = pdx_branch_records_are_filtered(event),
			.unit = pdx_period_unit(info, event),
		};
	}
	made->counter = counter;
	made->addresses = pdx_stream_addresses(stream);
	made->runs = PDX_MAP(struct run);
	made->consumer = (struct pdx_consumer){ .next = *consumers,
						.context = made,
						.needs = PDX_NEED_RECORDS,
						.take_samples = take_samples };
	*consumers = &made->consumer;
	return PDX_OK;
}

void pdx_estimator_free(struct pdx_estimator *estimator)
{
	if (!estimator)
		return;
	pdx_graph_fini(&estimator->graph);
	pdx_map_fini(&estimator->runs);
	pdx_vec_fini(&estimator->times);
	free(estimator->sources);
	free(estimator);
}

/* Events that see the same run must not be added: the one with the most samples serves. */
const struct pdx_event *pdx_estimator_source(const struct pdx_estimator *estimator)
{
	const struct pdx_capture_info *info =
		pdx_capture_info(estimator->counter->recording->capture);
	const struct pdx_event *best = NULL;

	for (size_t i = 0; i < info->event_count; i++)
		if (estimator->sources[i].usable &&
		    info->events[i]->yielded > (best ? best->yielded : 0))
			best = info->events[i];
	return best;
}

static enum pdx_status count_instructions(struct pdx_estimator *estimator, const struct run *run,
					  uint64_t times, struct pdx_error *err)
{
	struct pdx_entry_key key = { run->key.start, run->key.context, PDX_NO_STACK };
	struct pdx_block *block = run->code.first;

	if (!block) {
		uint64_t all = times * run->code.insns;

		return pdx_counter_add(estimator->counter, &key, all, all, err);
	}
	for (uint32_t left = run->code.insns, i = 0; left; left--, i++) {
		if (i == block->insn_count) {
			block = block->next[false];
			i = 0;
		}
		PDX_TRY(pdx_counter_add(estimator->counter, &key, times, times, err));
		key.at.address += block->lengths[i];
	}
	return PDX_OK;
}

/* A view that only adds the estimate to its samples is no worse for the estimate's faults. */
static void diagnose(const struct pdx_estimator *estimator, const struct pdx_event *event)
{
	const struct source *source = &estimator->sources[event->index];
	struct pdx_diagnostics *diags = estimator->counter->recording->diags;
	enum pdx_severity doubt =
		estimator->counter->query->only_estimate ? PDX_SEVERITY_INFO : PDX_SEVERITY_WARNING;
	uint64_t few = source->runs / 100;

	if (source->filtered)
		pdx_diagnose(diags, doubt, BRANCH_RECORDS_FILTERED, .subject = event->name);
	else
		pdx_diagnose(diags, PDX_SEVERITY_INFO, EXECUTIONS_ESTIMATED, .subject = event->name,
			     .amount = source->samples);
	if (source->impossible)
		pdx_diagnose(diags, source->impossible > few ? doubt : PDX_SEVERITY_DETAIL,
			     BRANCH_RECORDS_IMPOSSIBLE, .amount = source->impossible,
			     .total = source->runs);
	if (source->without_code)
		pdx_diagnose(diags, source->without_code > few ? doubt : PDX_SEVERITY_DETAIL,
			     BRANCH_RECORDS_WITHOUT_CODE, .amount = source->without_code,
			     .total = source->runs);
	if (source->unscaled && source->filtered)
		pdx_diagnose(diags, doubt, CALLS_UNSCALED, .subject = event->name);
	else if (source->unscaled)
		pdx_diagnose(diags,
			     source->unscaled > source->samples / 100 ? doubt : PDX_SEVERITY_DETAIL,
			     EXECUTIONS_UNSCALED, .subject = event->name,
			     .amount = source->unscaled, .total = source->samples);
}

enum pdx_status pdx_estimator_finish(struct pdx_estimator *estimator, struct pdx_error *err)
{
	const struct pdx_event *event = pdx_estimator_source(estimator);
	bool edges = estimator->counter->query->details & PDX_DETAIL_EDGES;

	pdx_map_each (struct run, run, &estimator->runs) {
		uint64_t times = (uint64_t)llround(
			fmin(estimator->times.items[pdx_map_index(&estimator->runs, run)], 0x1p46));
		struct pdx_edge_key edge = { run->key.end, run->key.target, run->key.context,
					     run->code.kind };

		if (!times || run->key.event != event->index)
			continue;
		if (!estimator->sources[event->index].filtered)
			PDX_TRY(count_instructions(estimator, run, times, err));
		if (!edges || !run->code.kind)
			continue;
		PDX_TRY(pdx_counter_add_edge(estimator->counter, &edge, times, err));

		struct pdx_counted_edge *counted = pdx_map_find(&estimator->counter->edges, &edge);

		pdx_branch_outcomes_add(&counted->outcomes, &run->outcomes);
	}
	diagnose(estimator, event);
	return PDX_OK;
}
