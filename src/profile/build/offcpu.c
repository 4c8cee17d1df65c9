#include "profile/build/offcpu.h"

#include "profile/query/waits.h"

/* The latest sample at which a thread left a CPU. */
struct departure {
	int32_t key; /* the tid */
	uint64_t time;
	enum pdx_stack_end stack_end;
	struct pdx_entry_key place;
};

struct pdx_offcpu {
	struct pdx_counter *counter;
	const struct pdx_event *source;
	bool shares_pass;
	struct pdx_consumer consumer;
	struct pdx_selector selector;
	struct pdx_schedule schedule;
	struct pdx_map departures;
	struct pdx_wait_gaps gaps;
};

static enum pdx_status count_wait(struct pdx_offcpu *offcpu, const struct departure *from,
				  enum pdx_wait wait, uint64_t length, struct pdx_error *err)
{
	struct pdx_entry_key key = from->place;

	PDX_TRY(pdx_counter_refine_context(offcpu->counter, &key.context, from->stack_end, wait,
					   err));
	return pdx_counter_add(offcpu->counter, &key, 1, length, err);
}

/*
 * A sample of perf record --off-cpu is a wait that ends at its time, or a sum without a time. perf
 * leaves out the waits that follow a preemption, and does not say more of the others.
 */
static enum pdx_status count_whole_wait(struct pdx_offcpu *offcpu, const struct departure *from,
					uint64_t length, struct pdx_error *err)
{
	const struct pdx_ranges *times = &offcpu->selector.times;

	if (times->list.count && from->time == PDX_NO_TIME) {
		pdx_amount_add(&offcpu->gaps.untimed, (struct pdx_amount){ 1, length });
		return PDX_OK;
	}
	if (times->list.count)
		length = pdx_selected_time(times, from->time - PDX_MIN(length, from->time),
					   from->time);
	return length ? count_wait(offcpu, from, PDX_WAIT_BLOCKED, length, err) : PDX_OK;
}

static enum pdx_status take_samples(void *context, const struct pdx_samples *samples,
				    struct pdx_error *err)
{
	struct pdx_offcpu *offcpu = context;
	const struct pdx_record *record = samples->record;
	struct departure from = { .place.stack = PDX_NO_STACK };

	/* A member of a group is read where its leader is sampled, which need not be a switch. */
	if (record->event != offcpu->source || record->event != record->recorder)
		return PDX_OK;
	PDX_TRY(pdx_counter_context(offcpu->counter, samples->task, record->event->index,
				    record->cpu, &from.place.context, err));
	if (from.place.context == PDX_FILTERED_OUT)
		return PDX_OK;
	if (offcpu->consumer.needs & PDX_NEED_STACKS) {
		from.stack_end = samples->stack->end;
		PDX_TRY(pdx_counter_callers(offcpu->counter, samples->stack, &from.place.stack,
					    err));
	}
	for (size_t i = 0; i < samples->count; i++) {
		from.place.at = samples->items[i].at;
		from.time = samples->items[i].time;
		if (offcpu->source->off_cpu)
			PDX_TRY(count_whole_wait(offcpu, &from, samples->items[i].period, err));
	}
	if (offcpu->source->off_cpu)
		return PDX_OK;
	from.key = pdx_schedule_leaver(&offcpu->schedule, record);

	struct departure *latest = pdx_map_insert(&offcpu->departures, &from.key, NULL);

	if (!latest)
		return pdx_fail_memory(err);
	*latest = from;
	return PDX_OK;
}

/* Of a wait without a sample, only the thread and the CPU are known. */
static enum pdx_status depart_unseen(struct pdx_offcpu *offcpu,
				     const struct pdx_wait_interval *wait, struct departure *from,
				     struct pdx_error *err)
{
	struct pdx_record record = { .pid = wait->pid,
				     .tid = wait->tid,
				     .cpu = wait->cpu,
				     .time = wait->start,
				     .moment = wait->start };
	const struct pdx_task *task =
		pdx_machine_sample_task(offcpu->counter->recording->machine, &record);

	if (!task)
		return pdx_fail_memory(err);
	*from = (struct departure){ .place = { .at.binary = PDX_NO_BINARY,
					       .stack = PDX_NO_STACK } };
	return pdx_counter_context(offcpu->counter, task, offcpu->source->index, wait->cpu,
				   &from->place.context, err);
}

static enum pdx_status take_wait(void *context, const struct pdx_wait_interval *wait,
				 struct pdx_error *err)
{
	struct pdx_offcpu *offcpu = context;
	struct pdx_wait_gaps *gaps = &offcpu->gaps;
	const struct departure *from = pdx_map_find(&offcpu->departures, &wait->tid);
	struct pdx_amount amount;
	struct departure unseen;

	if (!from || from->time < wait->earliest_sample || from->time > wait->start) {
		PDX_TRY(depart_unseen(offcpu, wait, &unseen, err));
		if (unseen.place.context == PDX_FILTERED_OUT)
			return PDX_OK;
		from = &unseen;
	}
	if (!pdx_wait_is_counted(gaps, wait, &offcpu->selector.times, &amount))
		return PDX_OK;
	if (from == &unseen)
		pdx_amount_add(&gaps->no_stack, amount);
	return count_wait(offcpu, from, wait->wait, amount.weight, err);
}

enum pdx_status pdx_offcpu_new(struct pdx_offcpu **offcpu, struct pdx_counter *counter,
			       const struct pdx_consumer **consumers, struct pdx_error *err)
{
	const struct pdx_query *query = counter->query;
	const struct pdx_event *source = pdx_wait_source(counter->recording->capture);

	*offcpu = NULL;
	if (!source || !(query->details & PDX_DETAIL_WAITS))
		return PDX_OK;

	struct pdx_offcpu *made = *offcpu = calloc(1, sizeof(*made));

	if (!made)
		return pdx_fail_memory(err);
	made->counter = counter;
	made->source = source;
	made->departures = PDX_MAP(struct departure);
	made->schedule.watcher = (struct pdx_wait_watcher){ take_wait, made };
	made->consumer = (struct pdx_consumer){
		.context = made,
		.needs = query->details & PDX_DETAIL_STACKS ? PDX_NEED_STACKS : 0,
		.threads = query->threads,
		.take_samples = take_samples,
		.schedule = source->off_cpu ? NULL : &made->schedule,
	};

	/* A wait that reaches into the selected times has its sample outside of them. */
	made->shares_pass = !pdx_filter_has_time(&query->filter);
	for (const struct pdx_consumer *each = *consumers; each; each = each->next)
		made->shares_pass &= !each->schedule;
	if (made->shares_pass) {
		made->consumer.next = *consumers;
		*consumers = &made->consumer;
	}
	return pdx_recording_select(counter->recording, &query->filter, &made->selector, err);
}

void pdx_offcpu_free(struct pdx_offcpu *offcpu)
{
	if (!offcpu)
		return;
	pdx_selector_fini(&offcpu->selector);
	pdx_schedule_fini(&offcpu->schedule);
	pdx_map_fini(&offcpu->departures);
	free(offcpu);
}

static enum pdx_status count_in_own_pass(struct pdx_offcpu *offcpu, struct pdx_error *err)
{
	const struct pdx_filter *filter = &offcpu->selector.filter;
	struct pdx_filter at_any_time = { .pids = filter->pids,
					  .tids = filter->tids,
					  .cpus = filter->cpus,
					  .comms = filter->comms,
					  .events = { &offcpu->source->name, 1 } };
	struct pdx_stream *stream;

	PDX_TRY(pdx_stream_open(&stream, offcpu->counter->recording, &at_any_time, err));

	enum pdx_status status = pdx_stream_run(stream, &offcpu->consumer, err);

	pdx_stream_close(stream);
	return status;
}

enum pdx_status pdx_offcpu_finish(struct pdx_offcpu *offcpu, struct pdx_error *err)
{
	struct pdx_query *query = offcpu->counter->query;

	if (!offcpu->shares_pass)
		PDX_TRY(count_in_own_pass(offcpu, err));
	query->profile.captures.items[0].waits = offcpu->gaps;
	if (offcpu->source->off_cpu || offcpu->schedule.by_records || offcpu->schedule.returns)
		return PDX_OK;

	/* No sample of sched_switch showed a thread come back. */
	pdx_vec_each (event, &query->profile.events)
		event->offers = event->recorded ? 0 : event->offers;
	return query->to_be_saved ? PDX_OK : pdx_fail_without_waits(&query->profile, err);
}
