/* The metric offcpu, on made-up switches whose lengths can be read off the records. */
#include "capture/fixture.h"

enum { OUT = PERF_RECORD_MISC_SWITCH_OUT, PREEMPTED = OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT };
enum { SLEEPS = 1, IN_IO = 2, ZOMBIE = 0x20, IDLES = 0x80, IDLES_BEFORE_4_14 = 0x402 };
enum { NAP = 0x1000, READ = 0x2000, MAIN = 0x3000 };

#define CAPTURE "$SCRATCH/perf.data"
#define SECOND UINT64_C(1000000000)
#define T(tid, time) AT(1, tid, SECOND + (time))

/* Each place is a binary of its own, so that the key dso names it. */
static struct perf_writer *start_program(struct perf_writer *w)
{
	perf_writer_comm(w, T(1, 0), "app", true);
	perf_writer_mmap(w, T(1, 0), &(struct perf_mmap){ NAP, 0x1000, .path = "/nap" });
	perf_writer_mmap(w, T(1, 0), &(struct perf_mmap){ READ, 0x1000, .path = "/read" });
	perf_writer_mmap(w, T(1, 0), &(struct perf_mmap){ MAIN, 0x1000, .path = "/main" });
	return w;
}

/* The event of that name, and then task-clock. */
static struct perf_writer *start_software(const char *name, uint64_t config, bool records)
{
	struct perf_writer *w = perf_writer_open(scratch("perf.data"), NULL);
	struct perf_event_attr attr = perf_default_attr();

	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = config;
	attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr.context_switch = records;
	perf_writer_event(w, name, &attr);
	attr.config = PERF_COUNT_SW_TASK_CLOCK;
	perf_writer_event(w, "task-clock", &attr);
	return start_program(w);
}

static struct perf_writer *start_switches(void)
{
	return start_software("context-switches", PERF_COUNT_SW_CONTEXT_SWITCHES, true);
}

static struct perf_writer *start_tracepoint(bool records)
{
	struct perf_event_attr attr = tracepoint_attr(SCHED_SWITCH_ID);

	attr.context_switch = records;

	struct perf_writer *w = start_capture(NULL, &attr);

	add_tracing_data(w, NULL);
	return start_program(w);
}

static void sample_at(struct perf_writer *w, struct perf_origin at, uint64_t ip, uint64_t period)
{
	perf_writer_sample(
		w, at,
		&(struct perf_sample){
			.ip = ip,
			.period = period,
			.callchain = PERF_WORDS((uint64_t)PERF_CONTEXT_USER, ip, MAIN + 8) });
}

static void leave(struct perf_writer *w, struct perf_origin at, uint64_t ip, unsigned how)
{
	sample_at(w, at, ip, 1);
	perf_writer_switch(w, at, how);
}

static struct run mix(const char *input, const char *options)
{
	return run("pdx mix %s --format csv %s | tail -n +2 | xargs", input, options);
}

#define expect_rows(input, options, rows) \
	do { \
		struct run got_ = mix(input, options); \
		cr_expect_str_eq(got_.out, rows "\n", "%s: %s%s", options, got_.out, got_.err); \
	} while (0)

static void expect_gap(const char *options, const char *code, int nanoseconds, int waits)
{
	const char *line = run_ok("pdx mix " CAPTURE " --metrics offcpu --by tid --format json %s |"
				  "grep '\"%s\"'",
				  options, code);

	if (nanoseconds)
		expect_contains(line, formatted("\"amount\": %d,", nanoseconds));
	expect_contains(line, formatted("\"total\": %d", waits));
}

static void write_three_waits(void)
{
	struct perf_writer *w = start_switches();
	struct perf_origin tick = T(1, 50);

	tick.event = 1;
	sample_at(w, tick, MAIN, 77);
	leave(w, T(1, 100), NAP, OUT);
	perf_writer_switch(w, T(1, 400), 0);
	leave(w, T(1, 500), READ, OUT);
	perf_writer_switch(w, T(1, 520), 0);
	leave(w, T(1, 600), READ, PREEMPTED);

	struct perf_origin moved = T(1, 605);

	moved.cpu = 1;
	perf_writer_switch(w, moved, 0);
	perf_writer_exit(w, T(1, 700), 0);
	perf_writer_close(w);
}

Test(offcpu, a_wait_weighs_its_length)
{
	write_three_waits();
	expect_rows(CAPTURE, "--metrics offcpu,count --by dso,wait",
		    "/nap,blocked,300,1 /read,blocked,20,1 /read,preempted,5,1");
	expect_rows(CAPTURE, "--metrics offcpu --by dso --children",
		    "/main,325,0 /nap,300,300 /read,25,25");
	expect_rows(CAPTURE, "--metrics time,offcpu --by comm", "app,77,325");
	expect_rows(CAPTURE, "--metrics offcpu,context-switches --by comm", "app,325,3");
	expect_rows(CAPTURE, "--metrics offcpu --by comm --where wait=preempted", "app,5");
	expect_rows(CAPTURE, "--metrics offcpu --by cpu --cpu 0", "0,325");
	expect_rows(CAPTURE, "--metrics offcpu --by comm --dsos /read", "app,25");
	cr_expect_str_empty(
		run("pdx mix --strict --metrics offcpu --by tid " CAPTURE " 2>&1 | grep wait").out);
}

Test(offcpu, time_cuts_a_wait)
{
	write_three_waits();
	expect_rows(CAPTURE, "--metrics offcpu --by dso --time 1.000000200,1.000000250", "/nap,50");
	expect_rows(CAPTURE, "--metrics offcpu,time --by dso --time 1.000000390,1.000000503",
		    "/nap,10,0 /read,3,0");
}

Test(offcpu, is_saved_and_shows_only_when_asked_for)
{
	write_three_waits();
	run_ok("cd $SCRATCH && cp perf.data b.data && pdx batch perf.data b.data -o out && "
	       "pdx merge out -o sum.pdx");
	expect_rows("$SCRATCH/sum.pdx", "--metrics offcpu,context-switches --by wait",
		    "blocked,640,0 preempted,10,0 [unknown],0,6");
	expect_rows("$SCRATCH/sum.pdx", "--metrics count,weight --by event",
		    "context-switches,6,6 task-clock,2,154");
	expect_rows(CAPTURE, "--metrics count,weight --by event",
		    "context-switches,3,3 task-clock,1,77");
	expect_lacks(run("pdx mix $SCRATCH/sum.pdx --event none").err, "off");
	expect_lacks(run("pdx mix $SCRATCH/sum.pdx").err, "off");
	expect_contains(run_ok("pdx diff --metrics offcpu --by comm --format csv " CAPTURE
			       " $SCRATCH/sum.pdx"),
			"325,325,0,0,unchanged");
}

Test(offcpu, a_switch_without_a_sample_borrows_no_stack)
{
	struct perf_writer *w = start_switches();

	leave(w, T(1, 100), NAP, OUT);
	perf_writer_switch(w, T(1, 110), 0);
	perf_writer_switch(w, T(1, 200), OUT);
	perf_writer_switch(w, T(1, 900), 0);
	perf_writer_close(w);
	expect_rows(CAPTURE, "--metrics offcpu --by dso", "[unknown],700 /nap,10");
	expect_rows(CAPTURE, "--metrics offcpu --by comm --comms app", "app,710");
	expect_gap("", "waits_without_stack", 700, 1);
	cr_expect_neq(run("pdx mix --strict --metrics offcpu --by tid " CAPTURE).status, 0);
}

Test(offcpu, says_which_waits_lack_an_end)
{
	struct perf_writer *w = start_switches();

	perf_writer_switch(w, T(2, 10), 0);
	perf_writer_fork(w, T(3, 20), 1, 1);
	perf_writer_switch(w, T(3, 30), 0);
	leave(w, T(1, 100), NAP, OUT);
	leave(w, T(1, 130), READ, OUT);
	perf_writer_switch(w, T(1, 137), 0);
	leave(w, T(1, 200), NAP, OUT);
	perf_writer_lost(w, T(2, 250), 3);
	perf_writer_switch(w, T(1, 300), 0);
	leave(w, T(3, 400), NAP, OUT);
	perf_writer_exit(w, T(3, 404), 0);
	leave(w, T(1, 500), NAP, OUT);
	perf_writer_exit(w, T(2, 1500), 0);
	perf_writer_close(w);
	expect_rows(CAPTURE, "--metrics offcpu --by tid,dso", "1,/nap,1000 1,/read,7");
	expect_gap("", "waits_without_end", 34, 2);
	expect_gap("--tid 3", "waits_without_end", 4, 1);
	expect_gap("", "waits_over_loss", 100, 1);
	expect_gap("", "waits_outlast_capture", 1000, 1);
	expect_gap("", "waits_precede_capture", 0, 1);
}

Test(offcpu, the_tracepoint_tells_the_kinds_apart)
{
	static const unsigned states[] = { SLEEPS, IN_IO, 0, 0x100, IDLES, IDLES_BEFORE_4_14 };

	for (int records = 0; records < 2; records++) {
		struct perf_writer *w = start_tracepoint(records);
		uint64_t time = 0, length = 1;

		for (size_t i = 0; i < PDX_COUNT(states); i++, length *= 10) {
			add_sched_switch(w, T(1, time += 5), states[i], 0);
			if (records) {
				perf_writer_switch(w, T(1, time),
						   i == 2 || i == 3 ? PREEMPTED : OUT);
				perf_writer_switch(w, T(1, time += length), 0);
			} else {
				add_sched_switch(w, AT(0, 0, SECOND + (time += length)), 0, 1);
			}
		}
		add_sched_switch(w, T(1, time + 5), ZOMBIE, 0);
		add_sched_switch(w, AT(0, 0, 2 * SECOND), 0, 0);
		perf_writer_close(w);
		expect_rows(CAPTURE, "--metrics offcpu --by wait",
			    "sleeping,110001 preempted,1100 io,10");
	}
}

Test(offcpu, old_switch_records_tell_no_kind)
{
	struct perf_writer *w = start_switches();

	perf_writer_feature_text(w, PERF_FEATURE_OSRELEASE, "4.9.0");
	leave(w, T(1, 100), NAP, OUT);
	perf_writer_switch(w, T(1, 110), 0);
	perf_writer_close(w);
	expect_rows(CAPTURE, "--metrics offcpu --by wait", "[unknown],10");
}

Test(offcpu, takes_the_waits_of_perf_record_off_cpu)
{
	struct perf_writer *w = start_software("offcpu-time", PERF_COUNT_SW_BPF_OUTPUT, false);

	sample_at(w, T(1, 1000), NAP, 600);
	sample_at(w, AT(1, 1, UINT64_MAX << 32), READ, 40);
	perf_writer_close(w);
	expect_rows(CAPTURE, "--metrics offcpu --by dso,wait", "/nap,blocked,600 /read,blocked,40");
	expect_rows(CAPTURE, "--metrics offcpu --by dso --time 1.0,1.000000500", "/nap,100");
	expect_gap("--time 1.0,1.000000500", "waits_untimed", 40, 1);
}

static void expect_refusal(const char *input, const char *remark)
{
	struct run got = run("pdx mix --metrics offcpu %s", input);

	cr_expect_eq(got.status, 1, "%s", input);
	expect_contains(got.err, "perf record -g -e sched:sched_switch --switch-events");
	expect_contains(got.err, remark);
}

Test(offcpu, says_what_to_record)
{
	struct perf_writer *w =
		start_software("context-switches", PERF_COUNT_SW_CONTEXT_SWITCHES, false);

	sample_at(w, T(1, 100), NAP, 1);
	perf_writer_close(w);
	expect_refusal(CAPTURE, "both halves");
	expect_refusal("test-data/profile/version-1.pdx", "needs");
}

Test(offcpu, times_without_returns_are_unknown)
{
	struct perf_writer *w = start_tracepoint(false);

	add_sched_switch(w, T(2, 100), SLEEPS, 77);
	add_sched_switch(w, T(2, 500), 0, 77);
	add_sched_switch(w, T(1, 900), SLEEPS, 77);
	perf_writer_close(w);
	expect_refusal(CAPTURE, "both halves");
	run_ok("cd $SCRATCH && pdx batch perf.data -o out && pdx merge out -o sum.pdx");
	expect_refusal("$SCRATCH/sum.pdx", "both halves");

	const char *json = run_ok("pdx analyze --format json " CAPTURE);

	expect_contains(json, "\"tid\": 2, \"on_cpu\": null, \"off_cpu\": null, \"waiting\": null, "
			      "\"switches\": 2, \"preemptions\": 1, \"unknown\": 800");
	expect_lacks(json, "offcpu");
	run_ok("pdx analyze " CAPTURE " | grep -E ' 2 +unknown +unknown +[0-9.]+ ns '");
}

Test(offcpu, the_overview_points_to_it)
{
	write_three_waits();
	expect_contains(run_ok("pdx analyze --format json " CAPTURE),
			"pdx mix --metrics offcpu --children");
}

Test(offcpu, a_timeline_needs_times)
{
	struct perf_event_attr attr = perf_default_attr();

	attr.sample_type &= ~(uint64_t)PERF_SAMPLE_TIME;

	struct perf_writer *w = start_capture(NULL, &attr);

	add_sample(w, T(1, 0), NAP);
	perf_writer_close(w);

	struct run got = run("pdx export --format perfetto " CAPTURE);

	cr_expect_eq(got.status, 1);
	cr_expect_eq(got.out_size, 0);
	expect_contains(got.err, "perf record -T");
}
