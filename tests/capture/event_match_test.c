/* The spellings of events, and what commands make of them. */
#include "capture/event_match.h"

#include "capture/fixture.h"

Test(capture_event_match, spellings)
{
	static const struct {
		const char *a, *b;
		bool names, alike, other_pmu;
	} cases[] = {
		{ "cycles", "cpu/cycles/P", true, true, true },
		{ "cycles:P", "cpu/cycles/P", true, true, true },
		{ "cpu/cycles/P", "cycles:P", true, true, true },
		{ "cycles:k", "cpu/cycles/u", false, true, false },
		{ "cycles", "cpu_core/cycles:P/", true, true, true },
		{ "cycles", "armv8_pmuv3_0/cycles,period=5/", true, true, true },
		{ "mem-loads", "cpu/mem-loads,ldlat=30/P", true, false, false },
		{ "cycles", "cpu/ref-cycles/", false, false, false },
		{ "cpu_atom/cycles/P", "cpu_core/cycles/ppp", false, false, true },
		{ "cpu_atom/event=0x3c/", "cpu_core/event=0x3c/", false, false, true },
		{ "cpu_atom/cycles/", "cpu_core/instructions/", false, false, false },
		{ "cycles", "cycles/freq=99/u", true, true, false },
		{ "no-inherit", "cycles/no-inherit/", false, false, false },
		{ "cpu/event=1/", "cpu/event=2/", false, false, false },
		{ "sched", "sched:sched_switch", false, false, false },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		const char *a = cases[i].a, *b = cases[i].b;

		cr_expect_eq(pdx_names_event(a, b), cases[i].names, "%s, %s", a, b);
		cr_expect_eq(pdx_events_count_alike(a, b), cases[i].alike, "%s, %s", a, b);
		cr_expect_eq(pdx_events_differ_in_pmu(a, b), cases[i].other_pmu, "%s, %s", a, b);
	}
}

/* Each event's samples are those of a process of their own: 1, 2 and so on. */
static void write_events(const char *file, const char *const names[3], const unsigned counts[3])
{
	struct perf_writer *w = perf_writer_open(scratch(file), NULL);

	for (unsigned i = 0; i < 3; i++)
		perf_writer_event(w, names[i], NULL);
	for (unsigned i = 0; i < 3; i++)
		for (unsigned n = 0; n < counts[i]; n++)
			add_sample(
				w,
				(struct perf_origin){ (int)i + 1, (int)i + 1, 1 + n, .event = i },
				0x10);
	perf_writer_close(w);
}

static const char *const HYBRID[] = { "cpu_atom/cycles/P", "cpu_core/cycles/P", "page-faults" };

Test(capture_event_match, the_default_is_the_busiest_kind_of_core)
{
	write_events("a.data", HYBRID, (unsigned[]){ 2, 5, 20 });
	write_events("b.data", HYBRID, (unsigned[]){ 4, 2, 20 });
	expect_contains(run_ok("pdx mix --by pid $SCRATCH/a.data"),
			"5 samples of cpu_core/cycles/P");
	expect_contains(run_ok("pdx analyze $SCRATCH/a.data"), "2 samples of cpu_atom/cycles/P");
	expect_contains(
		run_ok("cd $SCRATCH; pdx batch a.data b.data -o all; pdx merge all -o all.pdx; pdx mix --by pid all.pdx"),
		"7 samples of cpu_core/cycles/P");
	expect_contains(
		run_ok("cd $SCRATCH; pdx batch a.data --pid 3 -o some; pdx merge some -o some.pdx; pdx mix --by pid some.pdx"),
		"20 samples of page-faults");
}

Test(capture_event_match, diff_pairs_events_across_pmus)
{
	write_events("a.data", (const char *[]){ "cycles:P", "instructions", "dummy" },
		     (unsigned[]){ 3, 4, 0 });
	write_events("b.data", (const char *[]){ "cpu/cycles/P", "cpu/instructions/", "dummy" },
		     (unsigned[]){ 3, 4, 0 });
	run_ok("cd $SCRATCH; pdx diff a.data b.data --by pid --fail-above 1");
	cr_expect_str_eq(
		run_ok("cd $SCRATCH; pdx diff a.data b.data --by event,pid --format csv | wc -l"),
		"3\n");
}
