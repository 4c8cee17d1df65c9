/* pdx export --format perfetto, against the generator's truth. Field numbers are Perfetto's. */
#include <inttypes.h>

#include "base/number.h"
#include "base/out.h"
#include "export/fixture.h"
#include "export/true_stacks.h"

enum { MOST_TRACKS = 64, MOST_NAMES = 1024, MOST_DEPTH = 255 };
enum { BEGIN = 1, END, INSTANT, COUNTER };

struct track {
	bool described;
	int tid;
	size_t depth;
	uint64_t time;
};

struct reader {
	struct track tracks[MOST_TRACKS];
	const char *names[MOST_NAMES], *categories[MOST_NAMES];
	struct pdx_out lines;
};

/* Criterion's assertions are too slow for each packet. */
static void require(bool holds, const char *what)
{
	if (!holds)
		cr_assert_fail("%s", what);
}

static void take_event(struct reader *reader, struct field event, uint64_t time)
{
	uint64_t type = field_of(event, 9).value, id = field_of(event, 11).value;
	uint64_t name = field_of(event, 10).value, category = field_of(event, 3).value;
	struct field argument = field_of(event, 4);

	require(id < MOST_TRACKS && reader->tracks[id].described, "a track is not described");

	struct track *track = &reader->tracks[id];

	require(type == INSTANT || time >= track->time, "time goes back");
	track->time = type == INSTANT ? track->time : time;
	if (type == END) {
		require(track->depth > 0, "an end has no beginning");
		track->depth--;
	}
	if (type == BEGIN || type == INSTANT)
		require(name < MOST_NAMES && category < MOST_NAMES && reader->names[name] &&
				reader->categories[category],
			"a name is not interned");
	pdx_out_printf(&reader->lines, "%c\t%d\t%zu\t%s\t%s\t%" PRIu64 "\t%" PRIx64 "\n",
		       "?BEIC"[type % 5], track -> tid, track -> depth,
		       name ? reader -> names[name] : "", name ? reader->categories[category] : "",
		       time, field_of(argument, 3).value + field_of(event, 30).value);
	track->depth += type == BEGIN;
	require(track->depth < MOST_DEPTH, "slices nest too deep");
}

static void take_packet(struct reader *reader, struct field packet)
{
	struct field track = field_of(packet, 60), interned = field_of(packet, 12), entry;

	if (track.number) {
		uint64_t id = field_of(track, 1).value;

		require(id < MOST_TRACKS, "too many tracks");
		reader->tracks[id].described = true;
		reader->tracks[id].tid = (int)field_of(field_of(track, 4), 2).value;
	}
	while (take_field(&interned, &entry)) {
		uint64_t id = field_of(entry, 1).value;

		require(id < MOST_NAMES, "too many names");
		(entry.number == 1 ? reader->categories : reader->names)[id] =
			text_of(field_of(entry, 2));
	}
	if (field_of(packet, 11).number)
		take_event(reader, field_of(packet, 11), field_of(packet, 8).value);
}

/*
 * Exports, and checks that the nesting is sound. Returns the notes, and leaves a line for each
 * event for query(): type, tid, depth, name, category, time, and a payload or count in hex.
 */
static const char *export(const char *input, const char *options)
{
	struct run got = run("pdx export --format perfetto %s %s >$SCRATCH/trace", input, options);
	struct reader reader = { .lines = pdx_out_to_memory() };

	cr_assert_eq(got.status, 0, "%s", got.err);
	for (struct field rest = read_message(scratch("trace")), packet;
	     take_field(&rest, &packet);)
		take_packet(&reader, packet);
	for (size_t i = 0; i < MOST_TRACKS; i++)
		require(!reader.tracks[i].depth, "a slice never ends");
	write_scratch("events", reader.lines.bytes, reader.lines.used);
	pdx_out_fini(&reader.lines);
	return got.err;
}

/* Runs an awk program over those lines, and then the rest of a pipeline. */
static const char *query(const char *program, const char *rest)
{
	return run_ok("awk -F'\\t' '{ type = $1; tid = $2; depth = $3; name = $4; category = $5; "
		      "time = $6; value = $7; call = type == \"B\" && category ~ /^\\// } %s' "
		      "$SCRATCH/events %s",
		      program, rest);
}

static uint64_t count_where(const char *condition)
{
	return strtoull(query(formatted("%s { n++ } END { print n + 0 }", condition), ""), NULL,
			10);
}

#define BY_THREAD "| sort -s -n -k1,1"

Test(perfetto, slices_are_the_true_calls)
{
	static const char *const scenarios[] = {
		"plain",     "no-timing", "per-cpu", "signals",
		"libraries", "threads",	  "code32",  "per-thread"
	};

	for (size_t i = 0; i < PDX_COUNT(scenarios); i++) {
		struct synth_capture *capture = generate_scenario(scenarios[i]);

		export(input_of(capture), "");
		expect_same_lines(query("call { print tid, depth, name }", BY_THREAD),
				  true_stacks_of(capture).stays, scenarios[i]);
		synth_free(capture);
	}
}

Test(perfetto, every_scenario_nests_soundly_and_has_the_true_events)
{
	static const struct {
		enum synth_event_kind kind;
		const char *name;
	} kinds[] = { { SYNTH_EVENT_PTWRITE, "ptwrite" },
		      { SYNTH_EVENT_MWAIT, "mwait" },
		      { SYNTH_EVENT_PWRE, "pwre" },
		      { SYNTH_EVENT_EXSTOP, "exstop" },
		      { SYNTH_EVENT_PWRX, "pwrx" } };

	for (const struct synth_scenario *scenario = synth_scenarios; scenario->name; scenario++) {
		struct synth_capture *capture = generate_scenario(scenario->name);

		export(input_of(capture), "");
		cr_expect_eq(count_where("call") > 0, !scenario->options.no_branch, "%s",
			     scenario->name);
		for (size_t i = 0; i < PDX_COUNT(kinds); i++)
			if (capture->events_of_kind[kinds[i].kind])
				cr_expect_eq(
					count_where(formatted("name == \"%s\"", kinds[i].name)),
					capture->events_of_kind[kinds[i].kind], "%s: %s",
					scenario->name, kinds[i].name);
		synth_free(capture);
	}
}

Test(perfetto, ptwrites_have_their_payloads_threads_and_times)
{
	struct synth_capture *capture = generate_scenario("ptwrite");
	const char *line;

	export(input_of(capture), "");
	line = query("name == \"ptwrite\" { print tid, value, time }", "");
	cr_assert_gt(capture->events_of_kind[SYNTH_EVENT_PTWRITE], 0);
	for (size_t i = 0; i < capture->event_count; i++) {
		const struct synth_event *event = &capture->events[i];
		char *end;

		if (event->kind != SYNTH_EVENT_PTWRITE)
			continue;
		cr_assert_eq(strtol(line, &end, 10), event->tid);
		cr_assert_eq(strtoull(end, &end, 16), event->value);
		/* The trace tells the time about once in a microsecond. */
		cr_assert_lt(llabs(strtoll(end, &end, 10) - (long long)event->time), 2000);
		line = end;
	}
	synth_free(capture);
}

Test(perfetto, switches_and_frequencies_are_drawn)
{
	struct synth_capture *capture = generate_scenario("cbr");
	const char *input = input_of(capture);

	export(input, "");
	cr_expect_eq(count_where("type == \"C\""), capture->events_of_kind[SYNTH_EVENT_CBR]);
	cr_expect_eq(count_where("name == \"alpha 4101\""), capture->threads[0].slices);
	cr_expect_eq(count_where("name == \"switch in\""), capture->threads[0].slices);
	synth_free(capture);
}

Test(perfetto, lost_trace_ends_every_slice)
{
	struct synth_capture *capture = generate_scenario("overflow");

	export(input_of(capture), "");
	cr_expect_eq(count_where("category == \"error\" && depth == 0"),
		     capture->events_of_kind[SYNTH_EVENT_OVERFLOW]);
	synth_free(capture);

	capture = generate_scenario("snapshots");
	export(input_of(capture), "");
	cr_expect_gt(count_where("category == \"error\""), 0);
	cr_expect_eq(count_where("category == \"error\" && depth > 0"), 0);
	synth_free(capture);
}

Test(perfetto, a_time_range_starts_with_the_whole_stack)
{
	const char *outside = "time < 9987654500000 || time > 9987654720000 || "
			      "(time > 9987654520000 && time < 9987654700000)";

	export(RIPPLE, "--time '9987.6545,9987.65452 9987.6547,9987.65472'");
	cr_expect_str_eq(query("call && depth < 2 { print depth, name }", "| sort -u"),
			 "0 start\n1 draw_frame\n");
	cr_expect_eq(count_where("call && depth == 0"), 2, "once in each range");
	cr_expect_eq(count_where(outside), 0);
}

Test(perfetto, filters_select_functions_threads_and_cpus)
{
	const char *frames = "call && name == \"draw_frame\"";

	export(RIPPLE, "");

	uint64_t all = count_where(frames);

	export(RIPPLE, "--symbols draw_frame,shade");
	cr_expect_str_eq(query("type == \"B\" && tid { print depth, name }", "| sort -u"),
			 "0 draw_frame\n1 shade\n");
	cr_expect_eq(count_where(frames), all);

	expect_contains(export(RIPPLE, "--comms absent"), "the timeline is empty");
	export(RIPPLE, "--event cbr");
	cr_expect(!count_where("call") && count_where("type == \"C\""));

	struct synth_options options = synth_scenario_options("per-cpu");

	options.instructions = 60000;

	struct synth_capture *capture = synth_generate(&options, scratch("long"));

	export(input_of(capture), "--pid 4102");
	cr_expect_str_eq(query("call { print tid }", "| sort -u"), "4102\n");

	/* The outermost slice begins anew each time that the thread comes to the CPU. */
	uint64_t arrivals = 0;
	int cpu = -1;

	for (size_t i = 0; i < capture->step_count; i++) {
		if (capture->steps[i].tid != 4102)
			continue;
		arrivals += capture->steps[i].cpu == 1 && cpu != 1;
		cpu = capture->steps[i].cpu;
	}
	export(input_of(capture), "--tid 4102 --cpu 1");
	cr_expect_gt(arrivals, 1);
	cr_expect_eq(count_where("call && depth == 0"), arrivals);
	synth_free(capture);
}

/* "TID DEPTH NAME START END" for the slices of threads that last this long, by their ends. */
static const char *slices_of_at_least(unsigned nanoseconds)
{
	return query(
		formatted(
			"tid && type == \"B\" { names[tid, depth] = name; starts[tid, depth] = time } "
			"tid && type == \"E\" && time - starts[tid, depth] >= %u "
			"{ print tid, depth, names[tid, depth], starts[tid, depth], time }",
			nanoseconds),
		BY_THREAD);
}

Test(perfetto, a_least_duration_leaves_out_just_the_shorter_calls)
{
	static const struct {
		const char *scenario, *options, *duration;
		unsigned nanoseconds;
	} cases[] = {
		{ "per-cpu", "", "1", 1 },	   { "per-cpu", "--dsos beta", "0.7us", 700 },
		{ "signals", "", "300ns", 300 },   { "overflow", "", "0.0002ms", 200 },
		{ "snapshots", "", "1e-7s", 100 }, { "no-timing", "", "50", 50 },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct synth_capture *capture = generate_scenario(cases[i].scenario);

		export(input_of(capture), cases[i].options);

		const char *expected = slices_of_at_least(cases[i].nanoseconds);
		uint64_t all = count_where("tid && type == \"B\"");
		uint64_t others = count_where("!tid || type !~ /[BE]/");
		const char *notes =
			export(input_of(capture), formatted("%s --min-duration %s",
							    cases[i].options, cases[i].duration));
		uint64_t kept = count_where("tid && type == \"B\"");

		expect_same_lines(slices_of_at_least(0), expected, cases[i].scenario);
		cr_expect_lt(kept, all);
		cr_expect_eq(count_where("!tid || type !~ /[BE]/"), others);
		expect_contains(notes, formatted("left out: %s of %s ", PDX_GROUPED(all - kept),
						 PDX_GROUPED(all)));
		synth_free(capture);
	}
	expect_contains(run("pdx export --min-duration 1us -o $SCRATCH/a.pftrace " FRACTAL).err,
			"--min-duration has no effect");
}

Test(perfetto, a_trace_without_times_counts_instructions)
{
	struct synth_capture *capture = generate_scenario("no-timing");
	const char *input = input_of(capture);

	expect_contains(export(input, ""), "each instruction is drawn as a nanosecond");
	cr_expect_str_eq(query("END { print time }", ""),
			 formatted("%" PRIu64 "\n", capture->instructions));
	expect_contains(run("pdx export --format perfetto --time 1,2 %s", input).err,
			"has no times");
	synth_free(capture);
}
