#include "machine/schedule.h"

enum state { UNSEEN, RUNNING, SLEEPING, WAITING, EXITED };

struct thread_state {
	int32_t key; /* the tid */
	int32_t cpu;
	enum state state;
	bool switched; /* a record of its own has shown it switching */
	uint64_t since;
	struct pdx_thread_times times;
};

void pdx_schedule_init(struct pdx_schedule *schedule, const struct pdx_capture *capture)
{
	const struct pdx_capture_info *info = pdx_capture_info(capture);

	*schedule = (struct pdx_schedule){ .states = PDX_MAP(struct thread_state) };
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

static uint64_t selected_time(const struct pdx_schedule *schedule, uint64_t start, uint64_t end)
{
	uint64_t sum = 0;

	if (!schedule->times || !schedule->times->list.count)
		return end - start;
	pdx_vec_each (range, &schedule->times->list)
		if (range->first < end && range->last > start)
			sum += PDX_MIN(end, range->last) - PDX_MAX(start, range->first);
	return sum;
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
	};
	uint64_t length = selected_time(schedule, interval.start, interval.end);
	enum state before = thread->state;

	thread->state = state;
	thread->since = thread->times.last_seen = interval.end;
	if (before == UNSEEN)
		return PDX_OK;
	if (!paired) {
		thread->times.unknown += length;
	} else if (before != RUNNING) {
		thread->times.off_cpu += length;
		thread->times.waiting += before == WAITING ? length : 0;
	} else {
		thread->times.on_cpu += length;
		if (schedule->take_interval && thread->switched && length)
			return schedule->take_interval(schedule->context, &interval, err);
	}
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
	return enter(schedule, thread, change->preempted ? WAITING : SLEEPING,
		     thread->state == RUNNING, record->time, err);
}

static enum pdx_status switch_in(struct pdx_schedule *schedule, const struct pdx_record *record,
				 int32_t pid, int32_t tid, struct pdx_error *err)
{
	struct thread_state *thread = find_thread(schedule, pid, tid);

	if (!thread)
		return pdx_fail_memory(err);
	if (thread->state == EXITED)
		return PDX_OK;
	PDX_TRY(enter(schedule, thread, RUNNING, thread->state != RUNNING, record->time, err));
	thread->switched |= record->type != PERF_RECORD_SAMPLE;
	thread->cpu = record->cpu;
	return PDX_OK;
}

static enum pdx_status add_switch(struct pdx_schedule *schedule, const struct pdx_record *record,
				  const struct pdx_switch *change, struct pdx_error *err)
{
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
	struct thread_state *thread =
		pdx_fork_parse(record, &fork) ? pdx_map_find(&schedule->states, &fork.tid) : NULL;

	if (!thread)
		return PDX_OK;
	if (record->type == PERF_RECORD_FORK)
		return retire(schedule, thread, err);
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

	/* A thread that calls exec takes over the number of its process's first, which has exited.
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
	pdx_map_each (struct thread_state, thread, &schedule->states) {
		if (thread->state != EXITED)
			PDX_TRY(enter(schedule, thread, EXITED, true, schedule->latest, err));
		PDX_TRY(retire(schedule, thread, err));
	}
	pdx_vec_sort(&schedule->threads, compare_threads);
	return PDX_OK;
}
