#include "base/error.h"
#include "output/escape.h"
#include "support/perf_writer.h"
#include "support/run.h"

#define FRACTAL "--symfs test-data/samples/symfs test-data/samples/fractal.data"
#define RIPPLE "--symfs test-data/pt/symfs test-data/pt/ripple.data"

static const char *fractal_samples(void)
{
	return run_ok(
		"awk '{ s += $2 } END { printf \"%%d\", s }' test-data/samples/fractal.folded");
}

static void expect_two_screens(const char *text)
{
	size_t lines = 0;

	for (const char *end; (end = strchr(text, '\n')); text = end + 1, lines++) {
		const char *line = formatted("%.*s", (int)(end - text), text);
		/* A suggested command repeats the user's paths, and stays on one line to be pasted.
		 */
		const char *paths = strstr(line, " · pdx ") ? strstr(line, " --symfs ") : NULL;

		cr_expect_leq(pdx_plain_width(line) - (paths ? strlen(paths) : 0), 100);
	}
	cr_expect_leq(lines, 72);
}

Test(overview, samples)
{
	struct run got = run("pdx analyze --strict " FRACTAL);
	const char *const parts[] = {
		formatted("%s samples of cpu-clock:u", fractal_samples()),
		"2 threads of 2 processes",
		"counts are sampled",
		"subject to skid",
		"no samples were lost",
		"vfmadd231pd",
		"AVX2",
		"ymm",
		"highest level seen is x86-64-v3",
		"draw_row",
		"steps -= x * x + y * y < 4;",
		"Context switches",
		"summarise",
	};

	cr_assert_eq(got.status, 0);
	cr_expect_str_eq(got.err, "");
	for (size_t i = 0; i < PDX_COUNT(parts); i++)
		expect_contains(got.out, parts[i]);
	expect_lacks(got.out, "\033");
	expect_lacks(got.out, "Lifted");
	expect_two_screens(got.out);
}

/* The rows of a section in JSON, each as the values of some members. */
static const char *members(const char *input, const char *section, const char *names)
{
	return run_ok(
		"pdx analyze --format json %s | sed -n '/\"%s\": {/,/^    }/p' | tr -d '\",{}' | "
		"awk '/ dso: / { for (i = 1; i < NF; i++) if ($i ~ /^(%s):$/) printf \"%%s \", $(i + 1); "
		"print \"\" }'",
		input, section, names);
}

/* No loop of ripple starts at a function's first instruction, which so runs once in each call. */
Test(overview, the_most_called_functions)
{
	const char *truth = run_ok(
		"nm test-data/pt/symfs/opt/demo/ripple | awk 'NR == FNR { runs[$1] = $2; next } "
		"{ sub(/^0*/, \"0x\") } $2 == \"t\" { print $3, runs[$1], \"\" }' "
		"test-data/profile/version-1.tsv - | sort");
	static const char *const inputs[] = { RIPPLE, "test-data/profile/version-2.pdx" };

	for (size_t i = 0; i < PDX_COUNT(inputs); i++) {
		const char *rows = write_scratch_text(
			"rows", members(inputs[i], "called_functions", "function|calls"));

		cr_expect_str_eq(run_ok("sort -s -c -rnk2 %s && sort %s", rows, rows), truth);
	}
	expect_contains(run_ok("pdx analyze " RIPPLE), "Most called");
	expect_contains(run_ok("pdx analyze --through median " RIPPLE), "quicksort");
	expect_lacks(run_ok("pdx analyze --decoder libipt " RIPPLE), "Most called");
	expect_lacks(run_ok("pdx analyze test-data/profile/version-1.pdx"), "Most called");
	expect_lacks(run_ok("pdx analyze " FRACTAL), "Most called");
}

Test(overview, a_trace)
{
	const char *text = run_ok("pdx analyze " RIPPLE);

	expect_contains(text, "counts are exact for the traced part");
	expect_contains(text, "highest level seen is x86-64-v3");
	expect_contains(text, "step_wave");
	expect_lacks(text, "skid");
	expect_two_screens(text);
	expect_contains(run_ok("pdx analyze --symbols quicksort " RIPPLE),
			"x86-64-v1, the baseline");
}

Test(overview, json)
{
	const char *json = run_ok("pdx analyze --format json " FRACTAL);

	expect_contains(json, "\"schema\": \"pdx.analyze/1\"");
	expect_contains(json, formatted("\"total\": %s,", fractal_samples()));
	expect_contains(json, "\"hostname\": null");
	expect_contains(json, "\"x86_64_level\": \"x86-64-v3\"");
	expect_contains(json, "{\"symbol\": \"checksum\", \"dso\": \"/opt/demo/fractal\"");
	expect_lacks(run_ok("pdx analyze --format json --top 1 " FRACTAL), "\"checksum\"");
}

Test(overview, a_missing_binary_has_a_remedy)
{
	struct run got = run("pdx analyze --symfs $SCRATCH test-data/samples/fractal.data");

	cr_expect_eq(got.status, 0);
	expect_contains(got.out,
			"100% of the samples are [unknown], in /opt/demo/fractal: not found");
	expect_contains(got.out, "→ run pdx pack");
	expect_lacks(got.out, "x86-64-v");
	cr_expect_str_empty(got.err);
	cr_expect_eq(
		run("pdx analyze --strict --symfs $SCRATCH test-data/samples/fractal.data").status,
		1);
}

Test(overview, other_events_are_named)
{
	const char *input = "--symfs test-data/samples/symfs test-data/samples/two-events.data";

	expect_contains(run_ok("pdx analyze %s", input), "page-faults");
	expect_contains(run_ok("pdx analyze --event page-faults/period=1/u %s", input),
			"say nothing of time");
}

Test(overview, losses_and_thread_times)
{
	const uint64_t ms = 1000000;
	const unsigned out = PERF_RECORD_MISC_SWITCH_OUT,
		       preempted = PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	struct perf_writer *w = perf_writer_open(scratch("perf.data"), NULL);
	struct perf_event_attr attr = perf_default_attr();
	struct perf_origin at = { .pid = 7, .tid = 7, .time = ms };

	attr.context_switch = 1;
	perf_writer_event(w, "cycles", &attr);
	perf_writer_comm(w, at, "worker", true);
	perf_writer_switch(w, at, 0);
	perf_writer_sample(w, at, &(struct perf_sample){ .ip = 0x1000, .period = 1 });
	perf_writer_lost_samples(w, at, 41);
	at.time += 3 * ms;
	perf_writer_switch(w, at, out | preempted);
	at.time += 2 * ms;
	perf_writer_switch(w, at, 0);
	at.time += 4 * ms;
	perf_writer_switch(w, at, out);
	perf_writer_close(w);

	const char *text = run_ok("pdx analyze $SCRATCH/perf.data");
	const char *json = run_ok("pdx analyze --format json $SCRATCH/perf.data");

	expect_contains(text, " 41 ");
	expect_lacks(text, "no samples were lost");
	expect_contains(text, "Threads left a CPU 2 times, 1 of them by preemption");
	expect_contains(text, "7.0 ms");
	expect_contains(json, "\"lost_samples\": 41,");
	expect_contains(json, "\"on_cpu\": 7000000, \"off_cpu\": 2000000, \"waiting\": 2000000");
	expect_lacks(run_ok("pdx analyze --comms other $SCRATCH/perf.data"), "7.0 ms");
}

Test(overview, a_saved_profile)
{
	const char *text = run_ok("pdx batch " FRACTAL
				  " -o $SCRATCH/saved && pdx analyze $SCRATCH/saved/*.pdx");

	expect_contains(text, formatted("%s samples of cpu-clock:u", fractal_samples()));
	expect_contains(text, "highest level seen is x86-64-v3");
	expect_contains(text, "fractal.c");
}

Test(overview, lifted_code)
{
	const char *input = "--symfs test-data/lifted/symfs test-data/lifted/game.data";
	const char *text = run_ok("pdx analyze %s", input);

	expect_contains(text, "Lifted code");
	expect_contains(
		text,
		run_ok("pdx lifted --format csv %s | awk -F, '$1 == \"addresses\" && !n++ { printf $2 }'",
		       input));
	expect_contains(text, "0x00");
}

Test(overview, the_output_of_perf_stat_gets_the_bandwidth_report)
{
	const char *log =
		write_scratch_text("stat.log", " Performance counter stats for 'system wide':\n\n"
					       "  1024.00 MiB  uncore_imc/cas_count_read/\n"
					       "   512.00 MiB  uncore_imc/cas_count_write/\n\n"
					       "  2.000000000 seconds time elapsed\n");

	cr_expect_str_eq(run_ok("pdx analyze %s", log), run_ok("pdx bandwidth %s", log));
	expect_contains(run_ok("pdx analyze --format json -i %s", log), "pdx.bandwidth/1");
	cr_expect_eq(run("pdx analyze --pid 7 %s", log).status, 2);
}
