#include "machine/schedule.h"

#include <limits.h>

#include "capture/event_match.h"
#include "capture/tracepoint/tracing.h"

/* Bits of sched_switch's prev_state. Before Linux 4.14, an idle kernel thread is "D|N". */
enum { TASK_UNINTERRUPTIBLE = 0x2, TASK_DEAD = 0x30, TASK_NO_LOAD = 0x400 };

enum state { UNSEEN, RUNNING, SLEEPING, WAITING, EXITED };

struct thread_state {
	int32_t key; /* the tid */
	int32_t cpu;
	enum state state;
	bool switched; /* a record of its own has shown it switching */
	bool forked;   /* during the capture */
	uint64_t since;
	uint64_t first_return; /* from a wait that began before the capture; else 0 */
	uint64_t earliest_sample, told_at;
	enum pdx_wait wait;
	enum pdx_wait told; /* by a sched_switch whose switch record is still to come */
	struct pdx_thread_times times;
};

/* 0 if the event is of no use. Stacks matter most, then that every switch has a sample. */
static unsigned worth_for_waits(const struct pdx_event *event, bool has_records)
{
	const struct perf_event_attr *attr = &event->attr;
	const uint64_t needed = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	bool counts_switches = attr->type == PERF_TYPE_SOFTWARE &&
			       attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES &&
			       !attr->exclude_kernel;
	/* Without its format, the tracepoint still marks the place. */
	bool named_so = pdx_names_event("sched:sched_switch", event->name);

	if (event->off_cpu)
		return UINT_MAX;
	if ((attr->sample_type & needed) != needed ||
	    !(pdx_is_sched_switch(event) || (has_records && (counts_switches || named_so))))
		return 0;
	/* An event without a period is only read, as a member of a group. */
	return (attr->sample_period ? 16U : 0) +
	       (attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER) ? 8U : 0) +
	       (!attr->freq && attr->sample_period == 1 ? 4U : 0) + (counts_switches ? 1U : 2U);
}

const struct pdx_event *pdx_wait_source(const struct pdx_capture *capture)
{
	const struct pdx_capture_info *info = pdx_capture_info(capture);
	const struct pdx_event *source = NULL;
	bool has_records = false;
	unsigned best = 0;

	for (size_t i = 0; i < info->event_count; i++)
		has_records |= info->events[i]->attr.context_switch;
	for (size_t i = 0; i < info->event_count; i++) {
		unsigned worth = worth_for_waits(info->events[i], has_records);

		source = worth > best ? info->events[i] : source;
		best = PDX_MAX(best, worth);
	}
	return source;
}

int32_t pdx_schedule_leaver(const struct pdx_schedule *schedule, const struct pdx_record *sample)
{
	struct pdx_switch change;

	/* In a PID namespace, a tracepoint's fields hold other numbers than the records do. */
	return !schedule->by_records && pdx_switch_parse(sample, &change) ? change.tid
									  : sample->tid;
}

void pdx_schedule_init(struct pdx_schedule *schedule, const struct pdx_capture *capture)
{
	const struct pdx_capture_info *info = pdx_capture_info(capture);

	schedule->states = PDX_MAP(struct thread_state);
	/* SWITCH records mark preemptions from Linux 4.17 on. */
	schedule->marks_preemptions =
		!info->os_release || strverscmp(info->os_release, "4.17") >= 0;
	for (size_t i = 0; i < info->event_count; i++) {
		schedule->by_records |= info->events[i]->attr.context_switch;
		schedule->by_tracepoint |= pdx_is_sched_switch(info->events[i]);
	}
}

void pdx_schedule_fini(struct pdx_schedule *schedule)
{
	pdx_map_fini(&schedule->states);
	pdx_vec_fini(&schedule->threads);
}

uint64_t pdx_selected_time(const struct pdx_ranges *times, uint64_t start, uint64_t end)
{
	uint64_t sum = 0;

	if (!times || !times->list.count)
		return end - start;
	pdx_vec_each (range, &times->list)
		if (range->first < end && range->last > start)
			sum += PDX_MIN(end, range->last) - PDX_MAX(start, range->first);
	return sum;
}

static bool is_off_cpu(enum state state)
{
	return state == SLEEPING || state == WAITING;
}

static enum pdx_status end_wait(struct pdx_schedule *schedule, const struct thread_state *thread,
				enum pdx_wait_bounds bounds, uint64_t time, struct pdx_error *err)
{
	struct pdx_wait_interval wait = {
		.pid = thread->times.pid,
		.tid = thread->key,
		.cpu = thread->cpu,
		.start = bounds == PDX_WAIT_NO_START ? time : thread->since,
		.end = time,
		.earliest_sample = thread->earliest_sample,
		.wait = thread->wait,
		.bounds = bounds,
	};

	if (!schedule->watcher.take)
		return PDX_OK;
	if (bounds <= PDX_WAIT_OUTLASTS && schedule->latest_loss > wait.start)
		wait.bounds = PDX_WAIT_OVER_LOSS;
	return schedule->watcher.take(schedule->watcher.context, &wait, err);
}

/* Ends the thread's present state. `paired` says that what happens now can follow that state. */
static enum pdx_status enter(struct pdx_schedule *schedule, struct thread_state *thread,
			     enum state state, bool paired, uint64_t time, struct pdx_error *err)
{
	struct pdx_run_interval interval = {
		thread->times.pid,
		thread->key,
		thread->cpu,
		thread->since,
		PDX_MAX(time, thread->since),
		state == WAITING,
		!paired,
	};
	uint64_t length = pdx_selected_time(schedule->times, interval.start, interval.end);
	enum state before = thread->state;

	if (is_off_cpu(before)) {
		schedule->returns += state == RUNNING;
		schedule->missed_returns += !paired;
		PDX_TRY(end_wait(schedule, thread,
				 !paired	    ? PDX_WAIT_NO_RETURN
				 : state == RUNNING ? PDX_WAIT_WHOLE
						    : PDX_WAIT_OUTLASTS,
				 interval.end, err));
	}
	thread->earliest_sample =
		PDX_MAX(thread->since + is_off_cpu(before), schedule->latest_loss);
	thread->state = state;
	thread->since = thread->times.last_seen = interval.end;
	if (before == UNSEEN)
		return PDX_OK;
	if (!paired) {
		thread->times.unknown += length;
	} else if (before != RUNNING) {
		thread->times.off_cpu += length;
		thread->times.waiting += before == WAITING ? length : 0;
		return PDX_OK;
	} else {
		thread->times.on_cpu += length;
		thread->times.run_seen |= interval.start < interval.end;
	}
	if (schedule->take_interval && thread->switched && length)
		return schedule->take_interval(schedule->context, &interval, err);
	return PDX_OK;
}

static struct thread_state *find_thread(struct pdx_schedule *schedule, int32_t pid, int32_t tid)
{
	bool added;
	struct thread_state *thread = pdx_map_insert(&schedule->states, &tid, &added);

	if (thread && (added || pid != PDX_NO_ID))
		thread->times.pid = pid;
	return thread;
}

/* Why a sample of sched_switch says that its thread leaves. PDX_WAIT_UNTOLD if that has died. */
static enum pdx_wait wait_of_sample(struct pdx_schedule *schedule, const struct pdx_record *sample,
				    const struct pdx_switch *change)
{
	if (change->preempted)
		return PDX_WAIT_PREEMPTED;
	if (schedule->state_event != sample->event) {
		schedule->state_event = sample->event;
		schedule->state_field =
			pdx_tracepoint_field(sample->event->tracepoint, "prev_state");
	}

	struct pdx_cursor bytes = pdx_field_bytes(schedule->state_field, sample->parts.raw);
	uint64_t state = pdx_field_number(&bytes, schedule->state_field->size, false);

	if (state & TASK_DEAD)
		return PDX_WAIT_UNTOLD;
	return state & TASK_UNINTERRUPTIBLE && !(state & TASK_NO_LOAD) ? PDX_WAIT_IO
								       : PDX_WAIT_SLEEPING;
}

static enum pdx_wait wait_of_record(const struct pdx_schedule *schedule,
				    const struct thread_state *thread,
				    const struct pdx_switch *change)
{
	if (thread->told && thread->told_at >= schedule->latest_loss)
		return thread->told;
	if (change->preempted)
		return PDX_WAIT_PREEMPTED;
	return schedule->marks_preemptions ? PDX_WAIT_BLOCKED : PDX_WAIT_ANY;
}

/* Where records give the switches, a sample of sched_switch adds only the reason. */
static enum pdx_status add_reason(struct pdx_schedule *schedule, const struct pdx_record *sample,
				  const struct pdx_switch *change, struct pdx_error *err)
{
	struct thread_state *thread = find_thread(schedule, sample->pid, sample->tid);

	if (!thread)
		return pdx_fail_memory(err);
	thread->told = wait_of_sample(schedule, sample, change);
	thread->told_at = sample->time;
	return PDX_OK;
}

static enum pdx_status switch_out(struct pdx_schedule *schedule, const struct pdx_record *record,
				  const struct pdx_switch *change, struct pdx_error *err)
{
	struct thread_state *thread = find_thread(
		schedule, record->tid == change->tid ? record->pid : PDX_NO_ID, change->tid);

	if (!thread)
		return pdx_fail_memory(err);
	if (!schedule->times || pdx_ranges_contain(schedule->times, record->time)) {
		thread->times.switches++;
		thread->times.preemptions += change->preempted;
	}
	thread->switched = true;
	thread->cpu = record->cpu;
	if (thread->state == EXITED)
		return PDX_OK;

	enum pdx_wait wait = record->type == PERF_RECORD_SAMPLE
				     ? wait_of_sample(schedule, record, change)
				     : wait_of_record(schedule, thread, change);
	enum state state = change->preempted ? WAITING : SLEEPING;

	PDX_TRY(enter(schedule, thread, wait ? state : EXITED, thread->state == RUNNING,
		      record->time, err));
	thread->wait = wait;
	thread->told = PDX_WAIT_UNTOLD;
	return PDX_OK;
}

static enum pdx_status switch_in(struct pdx_schedule *schedule, const struct pdx_record *record,
				 int32_t pid, int32_t tid, struct pdx_error *err)
{
	struct thread_state *thread = find_thread(schedule, pid, tid);

	if (!thread)
		return pdx_fail_memory(err);
	if (thread->state == EXITED)
		return PDX_OK;
	if (thread->state == UNSEEN && !thread->forked)
		thread->first_return = record->time;
	PDX_TRY(enter(schedule, thread, RUNNING, thread->state != RUNNING, record->time, err));
	thread->told = PDX_WAIT_UNTOLD;
	thread->switched |= record->type != PERF_RECORD_SAMPLE;
	thread->cpu = record->cpu;
	return PDX_OK;
}

static enum pdx_status add_switch(struct pdx_schedule *schedule, const struct pdx_record *record,
				  const struct pdx_switch *change, struct pdx_error *err)
{
	schedule->idle_left |= change->out && !change->tid;
	if (change->tid > 0)
		PDX_TRY(change->out ? switch_out(schedule, record, change, err)
				    : switch_in(schedule, record, record->pid, change->tid, err));
	if (record->type == PERF_RECORD_SAMPLE && change->other_tid > 0)
		return switch_in(schedule, record, PDX_NO_ID, change->other_tid, err);
	return PDX_OK;
}

/* Moves a thread to the results. */
static enum pdx_status retire(struct pdx_schedule *schedule, struct thread_state *thread,
			      struct pdx_error *err)
{
	/* One that never switched was only named by a switch of a recorded thread. */
	if (thread->switched && thread->first_return)
		PDX_TRY(end_wait(schedule, thread, PDX_WAIT_NO_START, thread->first_return, err));
	thread->times.tid = thread->key;
	schedule->switches += thread->times.switches;
	schedule->preemptions += thread->times.preemptions;
	if (thread->switched && !pdx_vec_push(&schedule->threads, thread->times))
		return pdx_fail_memory(err);
	*thread = (struct thread_state){ .key = thread->key, .times.pid = PDX_NO_ID };
	return PDX_OK;
}

static enum pdx_status add_fork_or_exit(struct pdx_schedule *schedule,
					const struct pdx_record *record, struct pdx_error *err)
{
	struct pdx_fork fork;

	if ((!schedule->by_records && !schedule->by_tracepoint && !schedule->states.count) ||
	    !pdx_fork_parse(record, &fork))
		return PDX_OK;

	struct thread_state *thread = find_thread(schedule, PDX_NO_ID, fork.tid);

	if (!thread)
		return pdx_fail_memory(err);
	if (record->type == PERF_RECORD_FORK) {
		if (is_off_cpu(thread->state))
			PDX_TRY(end_wait(schedule, thread, PDX_WAIT_NO_RETURN,
					 PDX_MAX(record->time, thread->since), err));
		PDX_TRY(retire(schedule, thread, err));
		/* Those that perf makes up for older threads have no time, and never come here. */
		thread->forked = true;
		return PDX_OK;
	}
	if (thread->state == EXITED)
		return PDX_OK;
	return enter(schedule, thread, EXITED, thread->state == RUNNING, record->time, err);
}

/* A thread that causes a record is running, which matters until its first switch. */
static enum pdx_status add_sighting(struct pdx_schedule *schedule, const struct pdx_record *record,
				    struct pdx_error *err)
{
	struct thread_state *thread = find_thread(schedule, record->pid, record->tid);

	if (!thread)
		return pdx_fail_memory(err);

	/*
	 * A thread that calls exec takes over the number of its process's first, which has exited.
	 */
	if (thread->state == EXITED && record->type == PERF_RECORD_COMM)
		thread->state = UNSEEN;
	if (thread->state != UNSEEN)
		return PDX_OK;
	thread->cpu = record->cpu;
	return enter(schedule, thread, RUNNING, true, record->time, err);
}

enum pdx_status pdx_schedule_add(struct pdx_schedule *schedule, const struct pdx_record *record,
				 struct pdx_error *err)
{
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	struct pdx_switch change;

	if (record->time == PDX_NO_TIME || record->machine_pid ||
	    (is_sample && !schedule->by_records && !schedule->by_tracepoint))
		return PDX_OK;
	schedule->latest = PDX_MAX(schedule->latest, record->time);
	if (!(is_sample && schedule->by_records) && pdx_switch_parse(record, &change))
		return add_switch(schedule, record, &change, err);
	if (is_sample && schedule->watcher.take && pdx_switch_parse(record, &change))
		return add_reason(schedule, record, &change, err);
	if (record->type == PERF_RECORD_LOST)
		schedule->latest_loss = schedule->latest;
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
		return add_fork_or_exit(schedule, record, err);

	/* A tracepoint may fire between a switch and the record of it. */
	bool shows_running = is_sample ? !record->event->tracepoint
				       : record->type == PERF_RECORD_COMM ||
						 record->type == PERF_RECORD_ITRACE_START;

	return shows_running && record->tid > 0 ? add_sighting(schedule, record, err) : PDX_OK;
}

void pdx_schedule_pass_samples(struct pdx_schedule *schedule, uint64_t time)
{
	if (time != PDX_NO_TIME && (schedule->by_records || schedule->by_tracepoint))
		schedule->latest = PDX_MAX(schedule->latest, time);
}

static int compare_threads(const void *left, const void *right)
{
	const struct pdx_thread_times *a = left, *b = right;
	int order = PDX_COMPARE(b->on_cpu, a->on_cpu);

	order = order ? order : PDX_COMPARE(a->tid, b->tid);
	return order ? order : PDX_COMPARE(a->last_seen, b->last_seen);
}

enum pdx_status pdx_schedule_finish(struct pdx_schedule *schedule, struct pdx_error *err)
{
	/* Recorded for one program, sched_switch shows its threads leave but seldom come back. */
	bool shows_returns = schedule->by_records || !schedule->by_tracepoint ||
			     schedule->idle_left ||
			     schedule->returns > 100 * schedule->missed_returns;

	pdx_map_each (struct thread_state, thread, &schedule->states) {
		if (thread->state != EXITED)
			PDX_TRY(enter(schedule, thread, EXITED,
				      shows_returns || !is_off_cpu(thread->state), schedule->latest,
				      err));
		PDX_TRY(retire(schedule, thread, err));
	}
	pdx_vec_sort(&schedule->threads, compare_threads);
	return PDX_OK;
}
