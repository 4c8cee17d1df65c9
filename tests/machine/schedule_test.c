#include "capture/fixture.h"
#include "machine/schedule.h"

enum { OUT = PERF_RECORD_MISC_SWITCH_OUT, PREEMPTED = OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT };

static enum pdx_status add_length(void *context, const struct pdx_run_interval *interval,
				  struct pdx_error *err)
{
	(void)err;
	*(uint64_t *)context += interval->unknown ? 0 : interval->end - interval->start;
	return PDX_OK;
}

/* "TID on/off/waiting/unknown switches/preemptions" for each thread, then the intervals' sum. */
static void expect_schedule(struct perf_writer *w, const char *window, const char *expected)
{
	struct pdx_ranges times = { 0 };
	struct pdx_schedule schedule = { 0 };
	struct pdx_error err;
	const char *text = "";
	uint64_t sum = 0;

	perf_writer_close(w);

	struct reading *r = start_reading(NULL);

	cr_assert(!window || pdx_ranges_parse(&times, window, &err) == PDX_OK);
	pdx_schedule_init(&schedule, r->capture);
	schedule.times = &times;
	schedule.take_interval = add_length;
	schedule.context = &sum;
	for (const struct pdx_record *record; (record = next_record(r));)
		cr_assert_eq(pdx_schedule_add(&schedule, record, &err), PDX_OK);
	cr_assert_eq(pdx_schedule_finish(&schedule, &err), PDX_OK);
	pdx_vec_each (t, &schedule.threads)
		text = formatted("%s%d %d/%d/%d/%d %d/%d, ", text, t->tid, (int)t->on_cpu,
				 (int)t->off_cpu, (int)t->waiting, (int)t->unknown,
				 (int)t->switches, (int)t->preemptions);
	text = formatted("%s%d", text, (int)sum);
	cr_expect_str_eq(text, expected, "got %s", text);
	pdx_schedule_fini(&schedule);
	pdx_ranges_fini(&times);
	end_reading(r);
}

static struct perf_writer *one_thread(void)
{
	struct perf_writer *w = start_capture(NULL, NULL);

	perf_writer_comm(w, AT(1, 1, 10), "a", true);
	perf_writer_switch(w, AT(1, 1, 30), PREEMPTED);
	perf_writer_switch(w, AT(1, 1, 35), 0);
	perf_writer_switch(w, AT(1, 1, 45), OUT);
	perf_writer_switch(w, AT(1, 1, 145), 0);
	perf_writer_exit(w, AT(1, 1, 147), 0);
	add_sample(w, AT(9, 9, 500), 0);
	return w;
}

Test(machine_schedule, from_exec_to_exit)
{
	expect_schedule(one_thread(), NULL, "1 32/105/5/0 2/1, 32");
}

Test(machine_schedule, within_a_window)
{
	expect_schedule(one_thread(), "40-100", "1 5/55/0/0 1/0, 10");
}

Test(machine_schedule, a_switch_recorded_twice_counts_once)
{
	for (int records = 0; records < 2; records++) {
		struct perf_event_attr attr = tracepoint_attr(SCHED_SWITCH_ID);
		static const int tids[] = { 0, 1, 2, 1, 0 };

		attr.context_switch = records;

		struct perf_writer *w = start_capture(NULL, &attr);

		add_tracing_data(w, NULL);
		for (int i = 0; i < 4; i++) {
			int time = 10 * (i + 1), from = tids[i], to = tids[i + 1];

			add_sched_switch(w, AT(from, from, time), i == 1 ? 0x100 : 1, to);
			if (records) {
				perf_writer_switch_cpu_wide(w, AT(from, from, time),
							    i == 1 ? PREEMPTED : OUT, to, to);
				perf_writer_switch_cpu_wide(w, AT(to, to, time), 0, from, from);
			}
		}
		expect_schedule(w, NULL, "1 20/10/10/0 2/1, 2 10/10/0/0 1/0, 30");
	}
}

Test(machine_schedule, unpaired_switches_give_no_time)
{
	struct perf_event_attr attr = tracepoint_attr(SCHED_SWITCH_ID);
	struct perf_writer *w = start_capture(NULL, &attr);

	add_tracing_data(w, NULL);
	add_sched_switch(w, AT(1, 1, 10), 1, 77);
	add_sched_switch(w, AT(1, 1, 50), 0, 77);
	expect_schedule(w, NULL, "1 0/0/0/40 2/1, 0");
}

Test(machine_schedule, a_reused_number_is_another_thread)
{
	struct perf_writer *w = one_thread();

	perf_writer_fork(w, AT(1, 1, 600), 9, 9);
	perf_writer_switch(w, AT(1, 1, 610), 0);
	perf_writer_switch(w, AT(1, 1, 617), OUT);
	expect_schedule(w, NULL, "1 32/105/5/0 2/1, 1 7/0/0/0 1/0, 39");
}
