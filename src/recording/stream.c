#include "recording/stream.h"

#include "recording/stacks/backlog.h"
#include "recording/stacks/reader.h"
#include "recording/stacks/unwind.h"

enum { MOST_SAMPLES = 256 };

struct pdx_stream {
	struct pdx_recording *recording;
	struct pdx_selector selector;
	const struct pdx_consumer *consumers;
	unsigned needs; /* of them all */
	struct pdx_schedule *schedule;
	bool wants_switches;

	struct pdx_sample samples[MOST_SAMPLES];

	/* Under PDX_NEED_STACKS. Dumps go through the backlog, and all else through the reader. */
	struct pdx_rule_store *rules;
	struct pdx_stack_reader *stack_reader;
	struct pdx_backlog *backlog;
	struct pdx_sample_stack stack;
	const struct pdx_sample_stack *unwound; /* of the record that the backlog is giving out */

	struct pdx_address_cache addresses;
};

/* Calls one of the functions of every consumer that has it. */
#define DELIVER(stream, function, ...) \
	for (const struct pdx_consumer *each_ = (stream)->consumers; each_; each_ = each_->next) \
		if (each_->function) \
	PDX_TRY(each_->function(each_->context, __VA_ARGS__))

enum pdx_status pdx_stream_open(struct pdx_stream **stream, struct pdx_recording *recording,
				const struct pdx_filter *filter, struct pdx_error *err)
{
	struct pdx_stream *made = *stream = calloc(1, sizeof(*made));

	if (!made)
		return pdx_fail_memory(err);
	made->recording = recording;
	made->addresses.resolver = recording->resolver;
	made->addresses.filter = &made->selector.filter;

	enum pdx_status status = pdx_recording_select(recording, filter, &made->selector, err);

	if (status != PDX_OK) {
		pdx_stream_close(made);
		*stream = NULL;
	}
	return status;
}

void pdx_stream_close(struct pdx_stream *stream)
{
	if (!stream)
		return;
	pdx_selector_fini(&stream->selector);
	pdx_backlog_free(stream->backlog);
	pdx_stack_reader_free(stream->stack_reader);
	pdx_rule_store_free(stream->rules);
	pdx_vec_fini(&stream->stack.frames);
	pdx_address_cache_fini(&stream->addresses);
	free(stream);
}

struct pdx_address_cache *pdx_stream_addresses(struct pdx_stream *stream)
{
	return &stream->addresses;
}

/* Adds a sample to the batch if its time is selected. False if memory ran out. */
static inline bool add_sample(struct pdx_stream *stream, struct pdx_samples *batch,
			      const struct pdx_task *mapper, struct pdx_brief_sample sample,
			      uint64_t moment)
{
	if (!pdx_selects_time(&stream->selector, sample.time))
		return true;

	const struct pdx_region *region =
		pdx_resolve_region(&stream->addresses, mapper, sample.ip, moment);

	if (PDX_UNLIKELY(!region))
		return false;
	stream->samples[batch->count++] =
		(struct pdx_sample){ pdx_region_address(region, sample.ip), sample.time,
				     sample.period };
	return true;
}

static bool add_alike(struct pdx_stream *stream, struct pdx_samples *batch,
		      const struct pdx_task *mapper)
{
	struct pdx_brief_sample alike[MOST_SAMPLES - 1];
	size_t count = pdx_recording_take_alike(stream->recording, alike, PDX_COUNT(alike));
	struct pdx_sample *next = stream->samples + batch->count;
	const struct pdx_region *region = NULL;
	bool any_time = !stream->selector.times.list.count;

	for (const struct pdx_brief_sample *sample = alike; sample < alike + count; sample++) {
		if (!any_time && !pdx_selects_time(&stream->selector, sample->time))
			continue;
		/* Most samples lie in the mapping of the one before. */
		if (!(region && pdx_region_holds(region, sample->ip, sample->time)) &&
		    !(region = pdx_resolve_region(&stream->addresses, mapper, sample->ip,
						  sample->time)))
			return false;
		*next++ = (struct pdx_sample){ pdx_region_address(region, sample->ip), sample->time,
					       sample->period };
	}
	batch->count = (size_t)(next - stream->samples);
	if (count && stream->schedule)
		pdx_schedule_pass_samples(stream->schedule, alike[count - 1].time);
	return true;
}

static bool add_what_is_needed(struct pdx_stream *stream, struct pdx_samples *batch,
			       const struct pdx_task *mapper)
{
	const struct pdx_record *record = batch->record;

	if (stream->needs & PDX_NEED_NAMES) {
		pdx_address_cache_trim(&stream->addresses);
		batch->resolved =
			pdx_resolve_address(&stream->addresses, mapper, record->ip, record->moment);
		if (!batch->resolved)
			return false;
		batch->count = batch->resolved->selected;
	}
	if (stream->unwound)
		batch->stack = stream->unwound;
	else if (batch->count && stream->needs & PDX_NEED_STACKS)
		return pdx_stack_read(stream->stack_reader, &stream->stack, record, batch->task);
	return true;
}

static inline enum pdx_status take_sample(struct pdx_stream *stream,
					  const struct pdx_record *record,
					  const struct pdx_task *task, struct pdx_error *err)
{
	const struct pdx_task *mapper = pdx_sample_mapper(record, task);
	struct pdx_brief_sample first = { record->ip, record->time, record->period };
	struct pdx_samples batch = {
		.record = record, .task = task, .items = stream->samples, .stack = &stream->stack
	};

	if (!add_sample(stream, &batch, mapper, first, record->moment) ||
	    !(stream->needs ? !batch.count || add_what_is_needed(stream, &batch, mapper)
			    : add_alike(stream, &batch, mapper)))
		return pdx_fail_memory(err);
	if (batch.count)
		DELIVER(stream, take_samples, &batch, err);
	return PDX_OK;
}

static inline bool selects_record(const struct pdx_stream *stream, const struct pdx_record *record)
{
	const struct pdx_filter *filter = &stream->selector.filter;
	struct pdx_switch change;

	if (PDX_LIKELY(record->type == PERF_RECORD_SAMPLE))
		return !filter->events.count || pdx_filter_event(filter, record->event->name);
	return stream->wants_switches && pdx_switch_parse(record, &change) &&
	       pdx_selects_time(&stream->selector, record->time);
}

/* *task is NULL unless the record is a selected sample or switch. False if memory ran out. */
static inline bool find_task(struct pdx_stream *stream, const struct pdx_record *record,
			     const struct pdx_task **task)
{
	*task = NULL;
	if (!selects_record(stream, record))
		return true;

	const struct pdx_task *found = pdx_machine_sample_task(stream->recording->machine, record);

	if (found && pdx_selects_context(&stream->selector, found, record->cpu))
		*task = found;
	return found;
}

static inline enum pdx_status deliver(struct pdx_stream *stream, const struct pdx_record *record,
				      const struct pdx_task *task, struct pdx_error *err)
{
	struct pdx_switch change;

	if (stream->schedule)
		PDX_TRY(pdx_schedule_add(stream->schedule, record, err));
	if (PDX_LIKELY(record->type == PERF_RECORD_SAMPLE))
		return task ? take_sample(stream, record, task, err) : PDX_OK;
	stream->addresses.generation = pdx_machine_generation(stream->recording->machine);
	if (task && pdx_switch_parse(record, &change))
		DELIVER(stream, take_switch, record, task, &change, err);
	return PDX_OK;
}

static enum pdx_status take_record(void *stream, const struct pdx_record *record,
				   struct pdx_error *err)
{
	const struct pdx_task *task;

	return find_task(stream, record, &task) ? deliver(stream, record, task, err)
						: pdx_fail_memory(err);
}

static enum pdx_status take_held_record(void *context, const struct pdx_held_record *held,
					struct pdx_error *err)
{
	struct pdx_stream *stream = context;

	stream->unwound = &held->stack;
	return deliver(stream, &held->record, held->task, err);
}

static enum pdx_status admit_record(void *context, struct pdx_held_record *held,
				    struct pdx_error *err)
{
	struct pdx_stream *stream = context;

	PDX_TRY(pdx_recording_apply(stream->recording, &held->record, held->number, err));
	held->task = NULL;
	return !pdx_selects_time(&stream->selector, held->record.time) ||
			       find_task(stream, &held->record, &held->task)
		       ? PDX_OK
		       : pdx_fail_memory(err);
}

static enum pdx_status hold_record(void *context, const struct pdx_record *record,
				   struct pdx_error *err)
{
	struct pdx_stream *stream = context;

	return pdx_backlog_add(stream->backlog, record, stream->recording->taken, err);
}

/* False if memory ran out. */
static bool prepare_for_stacks(struct pdx_stream *stream, unsigned threads)
{
	const struct pdx_capture_info *info = pdx_capture_info(stream->recording->capture);
	struct pdx_backlog_taker taker = { admit_record, take_held_record, stream, false };

	for (const struct pdx_consumer *each = stream->consumers; each; each = each->next)
		taker.alone |= each->forks;
	if (stream->rules)
		return true;
	if (!(stream->rules = pdx_rule_store_new(stream->recording)) ||
	    !(stream->stack_reader = pdx_stack_reader_new(stream->recording, stream->rules)))
		return false;
	for (size_t i = 0; i < info->event_count; i++)
		if (pdx_event_can_be_unwound(info->events[i], info))
			return (stream->backlog = pdx_backlog_new(stream->recording, stream->rules,
								  threads, taker));
	return true;
}

static enum pdx_status read_records(struct pdx_stream *stream, struct pdx_error *err)
{
	if (!stream->backlog)
		return pdx_recording_read(stream->recording, take_record, stream, err);

	/* Stack dumps come with the mappings of data, each of which would halt the unwinding. */
	stream->recording->applies_late = true;

	enum pdx_status status = pdx_recording_read(stream->recording, hold_record, stream, err);

	stream->recording->applies_late = false;
	return status == PDX_OK ? pdx_backlog_drain(stream->backlog, err) : status;
}

static enum pdx_status take_interval(void *context, const struct pdx_run_interval *interval,
				     struct pdx_error *err)
{
	struct pdx_stream *stream = context;
	const struct pdx_ranges *times = &stream->selector.times;

	if (!pdx_filter_cpu(&stream->selector.filter, interval->cpu))
		return PDX_OK;
	if (!times->list.count)
		DELIVER(stream, take_interval, interval, err);
	pdx_vec_each (range, &times->list) {
		struct pdx_run_interval part = *interval;

		part.start = PDX_MAX(part.start, range->first);
		part.end = PDX_MIN(part.end, range->last);
		if (part.start < part.end)
			DELIVER(stream, take_interval, &part, err);
	}
	return PDX_OK;
}

/* A thread goes by its last name, which is known only now. */
static enum pdx_status finish_schedule(struct pdx_stream *stream, struct pdx_error *err)
{
	struct pdx_schedule *schedule = stream->schedule;
	size_t kept = 0;

	PDX_TRY(pdx_schedule_finish(schedule, err));
	pdx_vec_each (thread, &schedule->threads) {
		uint64_t until;
		struct pdx_task task = { .pid = thread->pid, .tid = thread->tid };

		thread->comm = task.comm = pdx_machine_task(stream->recording->machine, thread->tid,
							    thread->last_seen, &until)
						   ->comm;
		if (pdx_filter_thread(&stream->selector.filter, &task))
			schedule->threads.items[kept++] = *thread;
	}
	schedule->threads.count = kept;
	return PDX_OK;
}

enum pdx_status pdx_stream_run(struct pdx_stream *stream, const struct pdx_consumer *consumers,
			       struct pdx_error *err)
{
	const struct pdx_filter *filter = &stream->selector.filter;
	unsigned threads = 1;

	stream->consumers = consumers;
	stream->needs = pdx_filter_has_code(filter) ? PDX_NEED_NAMES : 0;
	for (const struct pdx_consumer *each = consumers; each; each = each->next) {
		stream->needs |= each->needs;
		if (each->needs & PDX_NEED_STACKS)
			threads = PDX_MAX(threads, each->threads);
		stream->schedule = each->schedule ? each->schedule : stream->schedule;
		stream->wants_switches |= each->take_switch && !pdx_filter_has_code(filter) &&
					  pdx_filter_event(filter, PDX_SWITCH_EVENT);
	}
	if (stream->schedule) {
		pdx_schedule_init(stream->schedule, stream->recording->capture);
		stream->schedule->times = &stream->selector.times;
		stream->schedule->take_interval = take_interval;
		stream->schedule->context = stream;
	}
	if (stream->needs & PDX_NEED_NAMES)
		PDX_TRY(pdx_recording_read(stream->recording, NULL, NULL, err));
	if (stream->needs & PDX_NEED_STACKS && !prepare_for_stacks(stream, threads))
		return pdx_fail_memory(err);
	PDX_TRY(read_records(stream, err));
	DELIVER(stream, finish, err);
	return stream->schedule ? finish_schedule(stream, err) : PDX_OK;
}
