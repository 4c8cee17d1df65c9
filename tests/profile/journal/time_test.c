/* Time and durations from a trace, against the true times of the generator's instructions. */
#include <inttypes.h>
#include <jansson.h>

#include "base/vec.h"
#include "support/ptsynth/ptsynth.h"
#include "support/run.h"

enum { MOST_DEPTH = 4096 };

static const struct synth_options migrating = { .instructions = 60000,
						.threads = 2,
						.cpus = 2,
						.slice_us = 15,
						.irq_us = 10,
						.orderly = true,
						.cyc = true,
						.sequence = true };

struct extent {
	uint64_t start, end;
};

static struct extent extent_of(const struct synth_capture *capture, const char *function)
{
	char *rest;
	uint64_t start = strtoull(run_ok("nm -S %s%s | awk '$4 == \"%s\" { print $1, $2 }'",
					 capture->symfs, capture->threads->path, function),
				  &rest, 16) +
			 capture->threads->bias;

	return (struct extent){ start, start + strtoull(rest, NULL, 16) };
}

static bool holds(struct extent extent, uint64_t ip)
{
	return ip >= extent.start && ip < extent.end;
}

struct true_call {
	int tid;
	uint64_t time, duration;
};

struct true_calls {
	PDX_VEC(struct true_call) list;
	unsigned unfinished;
};

static int compare_durations(const void *left, const void *right)
{
	return PDX_COMPARE(((const struct true_call *)left)->duration,
			   ((const struct true_call *)right)->duration);
}

/* The outermost calls, the shortest first. */
static struct true_calls true_calls_of(const struct synth_capture *capture, struct extent function)
{
	struct true_calls calls = { 0 };

	for (size_t thread = 0; thread < capture->thread_count; thread++) {
		struct true_call call = { .tid = capture->threads[thread].tid };
		bool calls_from_it[MOST_DEPTH] = { false }, inside = false;
		int depth = 0, frames = 0;

		for (const struct synth_step *step = capture->steps;
		     step < capture->steps + capture->step_count; step++) {
			if (step->tid != call.tid || !step->next)
				continue;
			if ((step->kind == SYNTH_CALL || step->kind == SYNTH_CALL_INDIRECT) &&
			    step->next != step->ip + step->size)
				frames += calls_from_it[depth++] = holds(function, step->ip);
			else if (step->kind == SYNTH_RETURN && depth)
				frames -= calls_from_it[--depth];
			if (inside == (frames || holds(function, step->next)))
				continue;
			inside = !inside;
			call.duration = step->time - call.time;
			cr_assert(inside || pdx_vec_push(&calls.list, call));
			call.time = step->time;
		}
		calls.unfinished += inside;
	}
	pdx_vec_sort(&calls.list, compare_durations);
	return calls;
}

static json_t *view(const struct synth_capture *capture, const char *arguments)
{
	json_t *json = json_loads(run_ok("pdx %s --format json --symfs %s %s", arguments,
					 capture->symfs, capture->path),
				  0, NULL);

	cr_assert(json, "%s", arguments);
	return json;
}

static int64_t number(const json_t *object, const char *name)
{
	cr_assert(json_is_integer(json_object_get(object, name)), "%s", name);
	return json_integer_value(json_object_get(object, name));
}

static void expect_near(int64_t found, uint64_t truth, int64_t leeway, const char *what)
{
	cr_expect_leq(llabs(found - (int64_t)truth), leeway, "%s: %" PRId64 ", not %" PRIu64, what,
		      found, truth);
}

static void expect_durations(const struct synth_capture *capture, const char *function,
			     int64_t leeway)
{
	static const struct {
		const char *name;
		size_t percent;
	} percentiles[] = { { "median", 50 }, { "p90", 90 }, { "p99", 99 }, { "max", 100 } };
	struct true_calls truth = true_calls_of(capture, extent_of(capture, function));
	json_t *json = view(capture, formatted("calls %s", function));
	const json_t *durations = json_object_get(json, "durations"), *each;
	size_t count = truth.list.count, i;
	int64_t in_histogram = 0;

	cr_assert_gt(count, 0, "%s", function);
	cr_expect_eq(number(durations, "calls"), (int64_t)count, "%s", function);
	cr_expect_eq(number(durations, "cut"), truth.unfinished, "%s", function);
	for (i = 0; i < sizeof(percentiles) / sizeof(*percentiles); i++)
		expect_near(
			number(durations, percentiles[i].name),
			truth.list.items[(count * percentiles[i].percent + 99) / 100 - 1].duration,
			2 * leeway, percentiles[i].name);
	json_array_foreach(json_object_get(durations, "histogram"), i, each) in_histogram +=
		number(each, "calls");
	cr_expect_eq(in_histogram, (int64_t)count);
	json_array_foreach(json_object_get(json, "slowest"), i, each)
	{
		bool happened = false;

		pdx_vec_each (call, &truth.list)
			happened |= call->tid == number(each, "tid") &&
				    llabs(number(each, "time") - (int64_t)call->time) <= leeway &&
				    llabs(number(each, "duration") - (int64_t)call->duration) <=
					    2 * leeway;
		cr_expect(happened, "%s: no true call is like slow call %zu", function, i);
	}
	pdx_vec_fini(&truth.list);
	json_decref(json);
}

/* The generator's MTC period is 333 ns, and its CYC packets are at most a long block apart. */
Test(trace_time, durations_are_true_within_the_timing_packets)
{
	static const char *const functions[] = { "function_0", "function_3", "function_9",
						 "recurse", "long_block" };

	for (int seed = 1; seed <= 4; seed++) {
		struct synth_options options = migrating;

		options.seed = seed;
		options.cyc = seed > 1;

		struct synth_capture *capture =
			synth_generate(&options, scratch(formatted("%d", seed)));

		for (size_t i = 0; i < sizeof(functions) / sizeof(*functions); i++)
			expect_durations(capture, functions[i], options.cyc ? 60 : 500);
		synth_free(capture);
	}
}

Test(trace_time, the_command_of_a_slow_call_lists_its_return_and_what_led_to_it)
{
	struct synth_capture *capture = synth_generate(&migrating, scratch("it's here"));
	json_t *json = json_loads(
		run_ok("pdx calls long_block --top 8 --format json --symfs \"%s\" \"%s\"",
		       capture->symfs, capture->path),
		0, NULL);
	const json_t *each;
	size_t i;

	cr_expect_eq(json_array_size(json_object_get(json, "slowest")), 8);
	json_array_foreach(json_object_get(json, "slowest"), i, each)
		run_ok("%s | grep -B1 'return .*long_block' | grep -v 'return .*long_block'",
		       json_string_value(json_object_get(each, "command")));
	json_decref(json);
	synth_free(capture);
}

Test(trace_time, a_call_that_an_overflow_or_a_selection_cuts_has_no_duration)
{
	struct synth_options options = migrating;

	options.overflow_every = 3000;

	struct synth_capture *capture = synth_generate(&options, scratch("lossy"));
	json_t *lossy = view(capture, "calls main"),
	       *part = view(capture, "calls main --time 40%-41%");

	cr_expect_eq(number(json_object_get(part, "durations"), "cut") > 0, true);
	cr_expect_eq(number(json_object_get(lossy, "durations"), "calls"), 0);
	cr_expect_gt(number(json_object_get(lossy, "durations"), "cut"),
		     (int64_t)capture->thread_count);
	json_decref(lossy);
	json_decref(part);
	synth_free(capture);
}

/* From its first instruction to its last, a thread is either on a CPU or off it. */
Test(trace_time, time_on_and_off_the_cpu_make_up_a_thread_s_life)
{
	struct synth_capture *capture = synth_generate(&migrating, scratch("life"));
	json_t *json = view(capture, "mix --by tid --metrics time,offcpu,executed");
	const json_t *row;
	size_t i;

	cr_expect_eq(json_array_size(json_object_get(json, "rows")), capture->thread_count);
	json_array_foreach(json_object_get(json, "rows"), i, row)
	{
		uint64_t first = 0, last = 0;

		for (const struct synth_step *step = capture->steps;
		     step < capture->steps + capture->step_count; step++) {
			if (step->tid != number(row, "tid"))
				continue;
			first = first ? first : step->time;
			last = step->time;
		}
		cr_expect_gt(number(row, "offcpu"), 0);
		expect_near(number(row, "time") + number(row, "offcpu"), last - first, 20,
			    "a thread's life");
	}
	json_decref(json);
	synth_free(capture);
}

/* Where tracing stays on, a CPU always runs something. Only the idle task's switches go to none. */
Test(trace_time, the_time_of_whole_cpus_is_counted_once)
{
	struct synth_options options = synth_scenario_options("system-wide");

	options.sequence = true;

	struct synth_capture *capture = synth_generate(&options, scratch("wide"));
	json_t *json = view(capture, "mix --by cpu --metrics time");
	const json_t *row;
	size_t i;

	cr_expect_eq(json_array_size(json_object_get(json, "rows")), options.cpus);
	json_array_foreach(json_object_get(json, "rows"), i, row)
	{
		uint64_t first = 0, last = 0;

		for (const struct synth_step *step = capture->steps;
		     step < capture->steps + capture->step_count; step++) {
			if (step->cpu != number(row, "cpu"))
				continue;
			first = first ? first : step->time;
			last = step->time;
		}
		cr_expect_leq(number(row, "time"), (int64_t)(last - first) * 101 / 100);
		cr_expect_geq(number(row, "time"), (int64_t)(last - first) * 85 / 100);
	}
	json_decref(json);
	synth_free(capture);
}

/* Sharing evenly is right for these, whose instructions are all alike. */
Test(trace_time, a_function_s_time_is_that_of_its_instructions)
{
	struct synth_options options = {
		.instructions = 300000, .cyc = true, .sample_time = true, .sequence = true
	};
	struct synth_capture *capture = synth_generate(&options, scratch("one"));
	json_t *json = view(
		capture, "mix --by symbol --metrics time --symbols recurse,long_block,call_chain");
	const json_t *row;
	size_t i;

	cr_expect_eq(json_array_size(json_object_get(json, "rows")), 3);
	json_array_foreach(json_object_get(json, "rows"), i, row)
	{
		const char *name = json_string_value(json_object_get(row, "symbol"));
		struct extent function = extent_of(capture, name);
		uint64_t truth = 0;

		for (const struct synth_step *step = capture->steps + 1;
		     step < capture->steps + capture->step_count; step++)
			if (holds(function, step->ip))
				truth += step->time - step[-1].time;
		expect_near(number(row, "time"), truth, (int64_t)truth / 20, name);
	}
	json_decref(json);
	synth_free(capture);
}

Test(trace_time, what_a_trace_cannot_give_is_an_error_that_says_what_to_record)
{
	static const char *const cases[][2] = { { "time", "-T -e intel_pt" },
						{ "cycles", "intel_pt/cyc/" },
						{ "ipc", "intel_pt/cyc/" },
						{ "offcpu", "--switch-events" } };
	struct synth_capture *capture =
		synth_generate(&(struct synth_options){ 0 }, scratch("plain"));

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct run result = run("pdx mix --metrics %s --symfs %s %s", cases[i][0],
					capture->symfs, capture->path);

		cr_expect_neq(result.status, 0);
		expect_contains(result.err, cases[i][1]);
	}
	expect_contains(run("pdx calls main --symfs %s %s", capture->symfs, capture->path).err,
			"not timed");
	synth_free(capture);
}

Test(trace_time, a_saved_profile_keeps_cycles_time_and_waits)
{
	struct synth_capture *capture = synth_generate(&migrating, scratch("saved"));
	const char *view = "mix --by dso --metrics cycles,time,offcpu,ipc --format csv";

	run_ok("pdx batch %s --symfs %s -o $SCRATCH/out && pdx merge $SCRATCH/out -o $SCRATCH/all.pdx",
	       capture->path, capture->symfs);
	cr_expect_str_eq(
		run_ok("pdx mix $SCRATCH/all.pdx --by event --format csv | tail -n +2 | cut -d, -f2"),
		formatted("%" PRIu64 "\n", capture->instructions));
	cr_expect_str_eq(run_ok("pdx %s $SCRATCH/all.pdx", view),
			 run_ok("pdx %s --symfs %s %s", view, capture->symfs, capture->path));
	synth_free(capture);
}
