/* Context switches, and each thread's time on and off the CPU. */
#include "analysis/overview/parts.h"
#include "output/real.h"

static const struct pdx_section switches = {
	.name = "threads",
	.title = "Context switches",
	.command = "pdx events --event switch",
	.brief_columns = "comm,tid,on_cpu,off_cpu,waiting,switches,preemptions",
	.brief_rows = 4,
	.brief_header = true,
};

static const struct pdx_column columns[] = {
	{ .name = "comm", .heading = "thread" },
	{ .name = "pid" },
	{ .name = "tid" },
	{ .name = "on_cpu", .heading = "on CPU", .nanoseconds = true },
	{ .name = "off_cpu", .heading = "off CPU", .nanoseconds = true },
	{ .name = "waiting", .heading = "runnable", .nanoseconds = true },
	{ .name = "switches" },
	{ .name = "preemptions", .heading = "preempted" },
	{ .name = "unknown", .nanoseconds = true },
};

static bool marks_preemptions(const struct pdx_overview_builder *b)
{
	const struct pdx_schedule *schedule = &b->overview->schedule;

	return schedule->preemptions || !schedule->by_records || schedule->marks_preemptions;
}

/* Where part of a thread's time was not measured, none measured is not none spent. */
static struct pdx_cell time_cell(const struct pdx_overview_builder *b, uint64_t time, bool in_doubt)
{
	if (time || !in_doubt)
		return PDX_COUNT_CELL(time);
	return b->request->brief ? PDX_TEXT_CELL("unknown") : PDX_EMPTY_CELL;
}

static bool leaves_much_unknown(const struct pdx_thread_times *sum)
{
	return sum->unknown > sum->on_cpu / 100;
}

static bool gives_offcpu(const struct pdx_overview_builder *b, const struct pdx_thread_times *sum)
{
	const struct pdx_event *source = pdx_wait_source(b->recording->capture);

	return source && source->yielded &&
	       (source->off_cpu || b->overview->schedule.by_records || sum->off_cpu > sum->unknown);
}

static const char *offcpu_command(struct pdx_overview_builder *b)
{
	bool has_stacks = pdx_wait_source(b->recording->capture)->attr.sample_type &
			  (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);

	return pdx_overview_command(
		b, has_stacks ? "pdx mix --metrics offcpu --children --by wait,symbol"
			      : "pdx mix --metrics offcpu --by comm,wait");
}

static enum pdx_status add_thread(struct pdx_overview_builder *b, struct pdx_table *table,
				  const struct pdx_thread_times *thread, const char *comm,
				  struct pdx_error *err)
{
	bool marked = marks_preemptions(b);
	const struct pdx_cell cells[] = {
		PDX_TEXT_CELL(pdx_overview_text(b, "%s", comm ? comm : PDX_UNKNOWN)),
		thread->pid == PDX_NO_ID ? PDX_EMPTY_CELL : PDX_ID_CELL(thread->pid),
		PDX_ID_CELL(thread->tid),
		time_cell(b, thread->on_cpu, thread->unknown || !thread->run_seen),
		time_cell(b, thread->off_cpu, thread->unknown),
		marked ? time_cell(b, thread->waiting, thread->unknown && thread->preemptions)
		       : PDX_EMPTY_CELL,
		PDX_COUNT_CELL(thread->switches),
		marked ? PDX_COUNT_CELL(thread->preemptions) : PDX_EMPTY_CELL,
		PDX_COUNT_CELL(thread->unknown),
	};

	return pdx_table_add_row(table, cells, err);
}

static const char *sum_up(struct pdx_overview_builder *b, const struct pdx_thread_times *sum)
{
	const char *preempted = "; this kernel does not mark preemptions", *unknown = "";

	pdx_overview_fact(b, "switches", PDX_COUNT_CELL(sum->switches));
	if (marks_preemptions(b)) {
		pdx_overview_fact(b, "preemptions", PDX_COUNT_CELL(sum->preemptions));
		preempted = pdx_overview_text(b, ", %s of them by preemption",
					      PDX_GROUPED(sum->preemptions));
	}
	if (leaves_much_unknown(sum))
		unknown = pdx_overview_text(
			b,
			" Switches that do not pair up leave %s unaccounted for, so the other times are lower bounds%s.",
			PDX_DURATION(sum->unknown),
			b->overview->schedule.by_records
				? ""
				: "; perf record --switch-events records both halves");
	if (gives_offcpu(b, sum))
		unknown = pdx_overview_text(b, "%s For the waits, run %s.", unknown,
					    offcpu_command(b));
	return pdx_overview_text(b, "Threads left a CPU %s%s.%s",
				 pdx_overview_counted(b, sum->switches, "time"), preempted,
				 unknown);
}

enum pdx_status pdx_overview_add_switches(struct pdx_overview_builder *b, struct pdx_error *err)
{
	const struct pdx_schedule *schedule = &b->overview->schedule;
	struct pdx_thread_times sum = { 0 };

	if (!b->recording)
		return PDX_OK;
	if (!schedule->by_records && !schedule->by_tracepoint && !schedule->threads.count) {
		pdx_overview_headline(
			b, "Switches",
			gives_offcpu(b, &sum)
				? pdx_overview_text(b, "only as waits; run %s", offcpu_command(b))
				: "not recorded; perf record --switch-events adds them");
		return PDX_OK;
	}

	struct pdx_section *section = pdx_overview_section(b, &switches);
	size_t top = pdx_overview_rows(b, &switches);

	if (!section)
		return pdx_fail_memory(err);
	if (!schedule->by_records)
		section->command = "pdx events --event sched:sched_switch";
	PDX_TRY(pdx_table_add_columns(&section->table, columns, PDX_COUNT(columns), err));
	pdx_vec_each (thread, &schedule->threads) {
		char text[PDX_NUMBER_SIZE];
		const char *comm = pdx_task_comm(
			&(struct pdx_task){ .tid = thread->tid, .comm = thread->comm }, text);

		sum.switches += thread->switches;
		sum.preemptions += thread->preemptions;
		sum.on_cpu = pdx_saturating_add(sum.on_cpu, thread->on_cpu);
		sum.off_cpu = pdx_saturating_add(sum.off_cpu, thread->off_cpu);
		sum.unknown = pdx_saturating_add(sum.unknown, thread->unknown);
		if (section->row_count++ < top || !top)
			PDX_TRY(add_thread(b, &section->table, thread, comm, err));
	}
	section->summary = sum_up(b, &sum);
	if (leaves_much_unknown(&sum))
		section->brief_columns = "comm,tid,on_cpu,off_cpu,unknown,switches,preemptions";
	if (!section->row_count)
		section->brief_columns = NULL;
	return PDX_OK;
}
