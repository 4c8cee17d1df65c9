/* The time and the cycles of a trace in each view, against the true times of its instructions. */
#include <jansson.h>
#include <math.h>

#include "base/error.h"
#include "export/fixture.h"

static const struct synth_options one_thread = {
	.instructions = 100000, .cpus = 1, .irq_us = 1000000, .cyc = true, .sequence = true
};

struct truth {
	double instructions, nanoseconds, cycles;
};

/* A system call takes time, and no traced cycles. */
static struct truth truth_of(const struct synth_capture *capture, const char *function)
{
	char *rest;
	uint64_t start = strtoull(run_ok("nm -S %s%s | awk '$4 == \"%s\" { print $1, $2 }'",
					 capture->symfs, capture->threads->path, function),
				  &rest, 16);
	uint64_t size = strtoull(rest, NULL, 16);
	struct truth truth = { 0 };
	double gigahertz = 0;

	for (size_t i = 0; i < capture->event_count; i++)
		if (capture->events[i].kind == SYNTH_EVENT_CBR)
			gigahertz = (double)capture->events[i].value / 10;
	for (size_t i = 0; i < capture->step_count; i++) {
		const struct synth_step *step = &capture->steps[i];
		double length =
			i + 1 < capture->step_count ? (double)(step[1].time - step->time) : 0;

		if (step->ip - capture->threads->bias - start >= size)
			continue;
		truth.instructions++;
		truth.nanoseconds += length;
		truth.cycles += step->kind == SYNTH_SYSCALL ? 0 : length * gigahertz;
	}
	return truth;
}

static json_t *view(const char *arguments, const char *input)
{
	json_t *json = json_loads(run_ok("pdx %s --format json %s", arguments, input), 0, NULL);

	cr_assert(json, "%s", arguments);
	return json;
}

static double number(const json_t *object, const char *name)
{
	cr_assert(json_is_number(json_object_get(object, name)), "%s", name);
	return json_number_value(json_object_get(object, name));
}

static double sum_of(const json_t *rows, const char *name)
{
	double sum = 0;

	for (size_t i = 0; i < json_array_size(rows); i++)
		sum += number(json_array_get(rows, i), name);
	return sum;
}

/* What lies between two timing packets is shared evenly, also across calls and returns. */
static void expect_near(double found, double truth, const char *what)
{
	cr_expect_leq(fabs(found / truth - 1), 0.25, "%s: %.0f, not %.0f", what, found, truth);
}

static const json_t *timed_rows(const json_t *overview)
{
	return json_object_get(
		json_object_get(json_object_get(overview, "sections"), "timed_functions"), "rows");
}

Test(timed_views, the_overview_ranks_by_time_or_else_by_cycles)
{
	for (int timed = 0; timed < 2; timed++) {
		struct synth_options options = one_thread;
		const char *metric = timed ? "time" : "cycles";

		options.cpus = (unsigned)timed;

		struct synth_capture *capture = synth_generate(&options, scratch(metric));
		json_t *json = view("analyze", input_of(capture));
		const json_t *rows = timed_rows(json);

		cr_assert_gt(json_array_size(rows), 3);
		for (size_t i = 0; i < 3; i++) {
			const json_t *row = json_array_get(rows, i);
			struct truth truth = truth_of(
				capture, json_string_value(json_object_get(row, "function")));

			cr_expect_eq(number(row, "executed"), truth.instructions);
			expect_near(number(row, metric), timed ? truth.nanoseconds : truth.cycles,
				    metric);
			cr_expect_geq(number(row, metric),
				      number(json_array_get(rows, i + 1), metric));
			cr_expect_float_eq(number(row, "share"),
					   number(row, metric) / number(json, metric), 1e-9);
		}
		cr_expect_eq(sum_of(rows, "cycles"), number(json, "cycles"));
		expect_contains(run_ok("pdx analyze %s", input_of(capture)),
				formatted("Hot functions by %s", metric));
		json_decref(json);
		synth_free(capture);
	}
}

Test(timed_views, an_overview_without_times_keeps_to_executions)
{
	struct synth_capture *capture = generate_scenario("no-timing");
	const char *const inputs[] = { input_of(capture), "--decoder libipt " RIPPLE, FRACTAL,
				       "test-data/profile/version-1.pdx" };

	for (size_t i = 0; i < PDX_COUNT(inputs); i++) {
		const char *text = run_ok("pdx analyze %s", inputs[i]);

		expect_contains(text, "\nHot functions ");
		expect_lacks(text, "Hot functions by");
		expect_lacks(text, "while on a CPU");
	}
	synth_free(capture);
}

Test(timed_views, a_saved_profile_has_the_same_times_and_rate)
{
	run_ok("pdx batch " RIPPLE
	       " -o $SCRATCH/out && pdx merge $SCRATCH/out -o $SCRATCH/all.pdx");

	json_t *direct = view("analyze", RIPPLE), *saved = view("analyze", "$SCRATCH/all.pdx");
	const json_t *threads = json_object_get(
		json_object_get(json_object_get(direct, "sections"), "threads"), "rows");

	/* The switch records say how long the thread ran, also before its trace starts. */
	expect_near(number(direct, "gflops"), number(direct, "flops") / sum_of(threads, "on_cpu"),
		    "rate");
	cr_expect_float_eq(number(saved, "gflops"), number(direct, "gflops"), 0.001);
	cr_expect_eq(json_array_size(timed_rows(saved)), json_array_size(timed_rows(direct)));
	json_decref(direct);
	json_decref(saved);
}

Test(timed_views, an_annotation_has_cycles_beside_the_counts)
{
	struct synth_capture *capture = synth_generate(&one_thread, scratch("cyc"));
	const char *input = input_of(capture);
	struct truth truth = truth_of(capture, "long_block");
	json_t *json = view("annotate long_block", input);
	const json_t *function = json_array_get(json_object_get(json, "functions"), 0);

	cr_expect_eq(number(function, "count"), truth.instructions);
	expect_near(number(function, "cycles"), truth.cycles, "cycles");
	cr_expect_eq(sum_of(json_object_get(function, "instructions"), "cycles"),
		     number(function, "cycles"));
	expect_contains(run_ok("pdx annotate long_block %s | tr -s ' '", input),
			"\n share count cycles\n");
	expect_contains(run_ok("pdx annotate recurse --metrics cycles %s", input), "; taken ");
	expect_lacks(run_ok("pdx annotate checksum --format json " RIPPLE), "\"cycles\": 0");
	json_decref(json);
	synth_free(capture);
}

Test(timed_views, exports_have_the_metric_and_its_unit)
{
	struct synth_capture *capture = synth_generate(&one_thread, scratch("cyc"));
	const char *input = input_of(capture);
	struct truth truth = truth_of(capture, "long_block");

	for (int timed = 0; timed < 2; timed++) {
		const char *export = formatted("pdx export --symbols long_block --metrics %s %s",
					       timed ? "time" : "cycles", input);
		const char *const totals[] = {
			"| awk '{ n += $NF } END { print n }'",
			"--format callgrind | sed -n 's/^totals: //p'",
			formatted(
				"--format svg | sed -n 's/.*<title>all (\\(.*\\) %s, .*/\\1/p' | tr -d ,",
				timed ? "nanoseconds" : "cycles"),
		};

		for (size_t i = 0; i < PDX_COUNT(totals); i++)
			expect_near(strtod(run_ok("%s %s", export, totals[i]), NULL),
				    timed ? truth.nanoseconds : truth.cycles, totals[i]);
	}
	synth_free(capture);
}
