/* Context switches, and each thread's time on and off the CPU. */
#include "analysis/overview/parts.h"
#include "output/real.h"

static const struct pdx_section switches = {
	.name = "threads",
	.title = "Context switches",
	.command = "pdx events",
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
};

/* SWITCH records mark preemptions from Linux 4.17 on. */
static bool marks_preemptions(const struct pdx_overview_builder *b)
{
	const char *release = pdx_capture_info(b->recording->capture)->os_release;

	return b->overview->schedule.preemptions || !b->overview->schedule.by_records || !release ||
	       strverscmp(release, "4.17") >= 0;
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
		PDX_COUNT_CELL(thread->on_cpu),
		PDX_COUNT_CELL(thread->off_cpu),
		marked ? PDX_COUNT_CELL(thread->waiting) : PDX_EMPTY_CELL,
		PDX_COUNT_CELL(thread->switches),
		marked ? PDX_COUNT_CELL(thread->preemptions) : PDX_EMPTY_CELL,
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
	if (sum->unknown > sum->on_cpu / 100)
		unknown = pdx_overview_text(
			b, " Switches that do not pair up leave %s unaccounted for%s.",
			PDX_DURATION(sum->unknown),
			b->overview->schedule.by_records
				? ""
				: "; perf record --switch-events records both halves");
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
		pdx_overview_headline(b, "Switches",
				      "not recorded; perf record --switch-events adds them");
		return PDX_OK;
	}

	struct pdx_section *section = pdx_overview_section(b, &switches);
	size_t top = pdx_overview_rows(b, &switches);

	if (!section)
		return pdx_fail_memory(err);
	PDX_TRY(pdx_table_add_columns(&section->table, columns, PDX_COUNT(columns), err));
	pdx_vec_each (thread, &schedule->threads) {
		char text[PDX_NUMBER_SIZE];
		const char *comm = pdx_task_comm(
			&(struct pdx_task){ .tid = thread->tid, .comm = thread->comm }, text);

		sum.switches += thread->switches;
		sum.preemptions += thread->preemptions;
		sum.on_cpu = pdx_saturating_add(sum.on_cpu, thread->on_cpu);
		sum.unknown = pdx_saturating_add(sum.unknown, thread->unknown);
		if (section->row_count++ < top || !top)
			PDX_TRY(add_thread(b, &section->table, thread, comm, err));
	}
	section->summary = sum_up(b, &sum);
	if (!section->row_count)
		section->brief_columns = NULL;
	return PDX_OK;
}
