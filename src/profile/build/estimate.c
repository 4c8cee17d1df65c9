/*
 * Samples with branch records are gathered in batches, on a conveyor. Another thread numbers their
 * runs, which are then weighed, all in the order of the file. At the end the weights become counts.
 */
#include "profile/build/estimate.h"

#include <math.h>

#include "profile/build/run_weights.h"
#include "recording/conveyor.h"

enum { BATCH_SAMPLES = 1024, BATCH_BYTES = 1 << 20, CACHE_LINE = 64 };

struct batch {
	size_t count, size;
	uint8_t *copies; /* of the records that would not last; NULL until there is one */
	struct pdx_run_numbers runs;
	struct pdx_stretch stretches[BATCH_SAMPLES];
};

struct event_use {
	bool usable, filtered;
};

struct pdx_estimator {
	struct pdx_counter *counter;
	struct pdx_consumer consumer;
	struct event_use *uses; /* for each event */
	struct pdx_conveyor *conveyor;
	size_t filling;
	struct pdx_run_weights weights;
	struct batch batches[PDX_CONVEYOR_SLOTS];

	/* These two belong to the other thread. */
	struct pdx_address_cache addresses;
	struct pdx_recorded_runs runs;

	struct pdx_run_source sources[]; /* for each event */
};

static void prefetch(const struct pdx_cursor *records)
{
	for (size_t at = 0; at < records->left; at += CACHE_LINE)
		__builtin_prefetch(records->next + at);
}

static bool number_batch(void *context, size_t slot)
{
	enum { AHEAD = 2 };
	struct pdx_estimator *estimator = context;
	struct batch *batch = &estimator->batches[slot];

	estimator->addresses.generation =
		pdx_machine_generation(estimator->counter->recording->machine);
	batch->runs.numbers.count = batch->runs.new_runs.count = 0;
	for (size_t i = 0; i < batch->count; i++) {
		if (i + AHEAD < batch->count)
			prefetch(&batch->stretches[i + AHEAD].records);
		if (!pdx_recorded_runs_find(&estimator->runs, &batch->stretches[i], &batch->runs))
			return false;
	}
	return true;
}

static bool weigh_batch(void *context, size_t slot)
{
	struct pdx_estimator *estimator = context;
	struct batch *batch = &estimator->batches[slot];

	pdx_vec_each (run, &batch->runs.new_runs)
		if (!pdx_run_weights_meet(&estimator->weights, &estimator->sources[run->key.event],
					  run))
			return false;
	for (const struct pdx_stretch *each = batch->stretches;
	     each < batch->stretches + batch->count; each++)
		pdx_run_weights_add(&estimator->weights, &estimator->sources[each->event], each,
				    &batch->runs);
	batch->count = batch->size = 0;
	return true;
}

static enum pdx_status finish_batches(void *context, struct pdx_error *err)
{
	struct pdx_estimator *estimator = context;

	PDX_TRY(pdx_conveyor_pass_on(estimator->conveyor, &estimator->filling, err));
	return pdx_conveyor_drain(estimator->conveyor, err);
}

/* False if memory ran out. */
static bool keep(struct batch *batch, struct pdx_cursor *records, bool lasting)
{
	if (!lasting) {
		if (!batch->copies && !(batch->copies = malloc(BATCH_BYTES + UINT16_MAX)))
			return false;
		records->next = memcpy(batch->copies + batch->size, records->next, records->left);
	}
	batch->size += records->left;
	return true;
}

static enum pdx_status take_samples(void *context, const struct pdx_samples *samples,
				    struct pdx_error *err)
{
	struct pdx_estimator *estimator = context;
	const struct pdx_record *sample = samples->record;
	struct event_use use = estimator->uses[sample->event->index];
	struct batch *batch = &estimator->batches[estimator->filling];
	struct pdx_cursor records = { 0 };
	struct pdx_sample_details details;
	uint32_t number;

	if (use.usable && pdx_sample_details(sample, &details))
		records = details.branches;
	if (!records.left)
		return PDX_OK;
	PDX_TRY(pdx_counter_context(estimator->counter, samples->task, PDX_TRACE_EVENT, sample->cpu,
				    &number, err));
	if (number == PDX_FILTERED_OUT)
		return PDX_OK;
	if (!keep(batch, &records, sample->lasting))
		return pdx_fail_memory(err);

	struct pdx_stretch *stretch = &batch->stretches[batch->count++];

	/* It was last in another core's cache, and zeroing it as a whole would wait for that. */
	stretch->task = pdx_sample_mapper(sample, samples->task);
	stretch->moment = sample->moment;
	stretch->period = samples->items->period;
	stretch->context = number;
	stretch->event = sample->event->index;
	stretch->filtered = use.filtered;
	stretch->records = records;
	return batch->count == BATCH_SAMPLES || batch->size >= BATCH_BYTES
		       ? pdx_conveyor_pass_on(estimator->conveyor, &estimator->filling, err)
		       : PDX_OK;
}

static bool is_wanted(const struct pdx_filter *filter, const struct pdx_event *event)
{
	return pdx_filter_event(filter, event->name) ||
	       (filter->events.count == 1 && pdx_filter_event(filter, PDX_ESTIMATE_EVENT));
}

enum pdx_status pdx_estimator_new(struct pdx_estimator **estimator, struct pdx_counter *counter,
				  const struct pdx_consumer **consumers, struct pdx_error *err)
{
	const struct pdx_capture_info *info = pdx_capture_info(counter->recording->capture);
	const struct pdx_query *query = counter->query;
	bool possible = false;

	*estimator = NULL;
	for (size_t i = 0; i < info->event_count; i++)
		possible |= pdx_has_branch_records(info->events[i]);
	if (!possible || !(query->details & PDX_DETAIL_ESTIMATE))
		return PDX_OK;

	struct pdx_estimator *made = *estimator =
		calloc(1, sizeof(*made) + info->event_count * sizeof(*made->sources));

	if (!made || !(made->uses = calloc(info->event_count, sizeof(*made->uses))) ||
	    !pdx_recorded_runs_init(&made->runs, &made->addresses) ||
	    !(made->conveyor = pdx_conveyor_new(
		      counter->recording->machine, query->threads,
		      (struct pdx_conveyor_steps){ number_batch, weigh_batch, made })))
		return pdx_fail_memory(err);
	for (size_t i = 0; i < info->event_count; i++) {
		const struct pdx_event *event = info->events[i];

		made->uses[i].usable =
			pdx_has_branch_records(event) && is_wanted(&query->filter, event);
		made->sources[i].filtered = made->uses[i].filtered =
			pdx_branch_records_are_filtered(event);
		made->sources[i].unit = pdx_period_unit(info, event);
	}
	made->counter = counter;
	made->addresses.resolver = counter->recording->resolver;
	made->weights.details = query->details;
	made->consumer = (struct pdx_consumer){ .next = *consumers,
						.context = made,
						.needs = PDX_NEED_RECORDS,
						.take_samples = take_samples,
						.finish = finish_batches };
	*consumers = &made->consumer;
	return PDX_OK;
}

void pdx_estimator_free(struct pdx_estimator *estimator)
{
	if (!estimator)
		return;
	pdx_conveyor_free(estimator->conveyor);
	pdx_run_weights_fini(&estimator->weights);
	pdx_recorded_runs_fini(&estimator->runs);
	for (struct batch *batch = estimator->batches;
	     batch < estimator->batches + PDX_CONVEYOR_SLOTS; batch++) {
		pdx_vec_fini(&batch->runs.numbers);
		pdx_vec_fini(&batch->runs.new_runs);
		free(batch->copies);
	}
	free(estimator->uses);
	free(estimator);
}

/* Events that see the same run must not be added: the one with the most samples serves. */
const struct pdx_event *pdx_estimator_source(const struct pdx_estimator *estimator)
{
	const struct pdx_capture_info *info =
		pdx_capture_info(estimator->counter->recording->capture);
	const struct pdx_event *best = NULL;

	for (size_t i = 0; i < info->event_count; i++)
		if (estimator->uses[i].usable &&
		    info->events[i]->yielded > (best ? best->yielded : 0))
			best = info->events[i];
	return best;
}

/* False if memory ran out. */
static bool count_instructions(struct pdx_block_counts *blocks, const struct pdx_recorded_run *run,
			       uint32_t context, uint64_t times)
{
	struct pdx_block_count_key key = { run->key.start, context, 1 };
	const struct pdx_block *block = run->code.first;
	uint32_t left = run->code.insns;

	if (!block)
		return pdx_block_counts_add(blocks, &key, NULL, times * left);
	for (; left; left -= key.insn_count, block = block->next[false]) {
		key.insn_count = PDX_MIN(left, block->insn_count);
		if (!pdx_block_counts_add(blocks, &key, block->lengths, times))
			return false;
		key.at.address += block->size;
	}
	return true;
}

static enum pdx_status count_run(struct pdx_estimator *estimator, struct pdx_recorded_run *run,
				 uint32_t context, uint64_t times, struct pdx_error *err)
{
	struct pdx_edge_key edge = { .from = run->key.end,
				     .to = run->key.target,
				     .context = context,
				     .kind = run->code.kind };

	if (!times)
		return PDX_OK;
	if (!estimator->uses[run->key.event].filtered &&
	    !count_instructions(&estimator->counter->blocks, run, context, times))
		return pdx_fail_memory(err);
	if (!(estimator->counter->query->details & PDX_DETAIL_EDGES) || !run->code.kind)
		return PDX_OK;
	PDX_TRY(pdx_counter_add_edge(estimator->counter, &edge, times, err));

	struct pdx_counted_edge *counted = pdx_map_find(&estimator->counter->edges, &edge);

	pdx_branch_outcomes_add(&counted->outcomes, &run->outcomes);
	run->outcomes = (struct pdx_branch_outcomes){ 0 };
	return PDX_OK;
}

static uint64_t rounded(double times)
{
	return (uint64_t)llround(fmin(times, 0x1p46));
}

/* They are rounded so that they add up to what the run has without them. */
static enum pdx_status count_replicates(struct pdx_estimator *estimator, size_t number,
					struct pdx_error *err)
{
	struct pdx_recorded_run *run = &estimator->weights.runs.items[number];
	uint64_t all = rounded(estimator->weights.of_runs.items[number].times), given = 0;
	double so_far = 0;

	for (uint32_t i = 0; i < PDX_REPLICATES; i++) {
		uint32_t context = run->key.context;

		so_far += estimator->weights.replicates.items[number].times[i];

		uint64_t due = i + 1 < PDX_REPLICATES ? PDX_MIN(rounded(so_far), all) : all;

		PDX_TRY(pdx_counter_refine_replicate(estimator->counter, &context, i, err));
		PDX_TRY(count_run(estimator, run, context, due - given, err));
		given = due;
	}
	return PDX_OK;
}

/* A view that only adds the estimate to its samples is no worse for the estimate's faults. */
static void diagnose(const struct pdx_estimator *estimator, const struct pdx_event *event)
{
	bool filtered = estimator->uses[event->index].filtered;
	const struct pdx_run_source *source = &estimator->sources[event->index];
	struct pdx_diagnostics *diags = estimator->counter->recording->diags;
	enum pdx_severity doubt =
		estimator->counter->query->only_estimate ? PDX_SEVERITY_INFO : PDX_SEVERITY_WARNING;
	uint64_t few = source->runs / 100;

	if (filtered)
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
	if (source->unscaled && filtered)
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
	const struct pdx_run_weights *weights = &estimator->weights;

	for (size_t i = 0; i < weights->of_runs.count; i++) {
		struct pdx_recorded_run *run = &weights->runs.items[i];

		if (run->key.event != event->index || run->code.verdict == PDX_RUN_IMPOSSIBLE)
			continue;
		if (weights->replicates.count)
			PDX_TRY(count_replicates(estimator, i, err));
		else
			PDX_TRY(count_run(estimator, run, run->key.context,
					  rounded(weights->of_runs.items[i].times), err));
	}
	diagnose(estimator, event);
	return PDX_OK;
}
