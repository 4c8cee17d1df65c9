/* The ordered walker and the timeline, against the generator's truth and the counting engines. */
#include "recording/timeline.h"

#include <inttypes.h>

#include "pt/count/count.h"
#include "support/ptsynth/ptsynth.h"
#include "support/run.h"

enum { RANDOM_SEEDS = 40, MOST_BUFFERS = 64 };
/* The generator's MTC period, and a little more. */
enum { TIME_TOLERANCE = 2000 };

struct subject {
	const char *name;
	struct synth_capture *truth;
	const char *symfs;
	struct pdx_search search;
	struct pdx_images *images;
	struct pdx_diagnostics diags;
	struct pdx_recording *recording;
};

static void open_subject(struct subject *subject, const char *name, struct synth_options options)
{
	struct pdx_error err;

	*subject =
		(struct subject){ .name = name, .truth = synth_generate(&options, scratch(name)) };
	subject->symfs = subject->truth->symfs;
	subject->search = (struct pdx_search){ .symfs = { &subject->symfs, 1 },
					       .vmlinux = subject->truth->vmlinux };
	cr_assert(pdx_images_new(&subject->images, &subject->search, &err) == PDX_OK &&
			  pdx_recording_open(&subject->recording, subject->truth->path,
					     subject->images, &subject->diags, &err) == PDX_OK,
		  "%s: %s", name, err.message);
}

static void close_subject(struct subject *subject)
{
	pdx_recording_close(subject->recording);
	pdx_images_free(subject->images);
	pdx_diagnostics_fini(&subject->diags);
	synth_free(subject->truth);
}

static struct pdx_timeline *open_timeline(struct subject *subject, const struct pdx_filter *filter,
					  const char *letters, unsigned more_kinds)
{
	struct pdx_timeline_request request = { .filter = filter, .records = true };
	struct pdx_timeline *timeline = NULL;
	struct pdx_error err;

	cr_assert_eq(pdx_itrace_parse(&request.itrace, letters, "", &err), PDX_OK);
	request.itrace.kinds |= more_kinds;
	cr_assert_eq(pdx_timeline_open(&timeline, subject->recording, &request, &err), PDX_OK,
		     "%s: %s", subject->name, err.message);
	return timeline;
}

static const struct pdx_item *next(struct pdx_timeline *timeline)
{
	const struct pdx_item *item = NULL;
	struct pdx_error err;

	if (pdx_timeline_next(timeline, &item, &err) != PDX_OK)
		cr_assert_fail("%s", err.message);
	return item;
}

static const struct pdx_filter everything;

/* The next true step in the item's buffer. A guest's code cannot be followed. */
static const struct synth_step *next_step(const struct synth_capture *truth, size_t *at,
					  const struct pdx_item *item)
{
	while (*at < truth->step_count) {
		const struct synth_step *step = &truth->steps[(*at)++];

		if (step->cpu == item->cpu && !step->in_guest &&
		    (item->cpu != PDX_NO_ID || step->tid == item->task->tid))
			return step;
	}
	return NULL;
}

static bool is_step(const struct subject *subject, const struct pdx_item *item,
		    const struct synth_step *step)
{
	/* Where tracing runs through a switch, only time tells which side an instruction is on. */
	bool any_thread = subject->truth->options.system_wide && item->event->ip >> 63;

	return step && step->ip == item->event->ip &&
	       (any_thread || step->tid == item->task->tid) &&
	       (item->time == PDX_NO_TIME || item->time <= step->time + TIME_TOLERANCE);
}

static void expect_true_steps(struct subject *subject)
{
	struct pdx_timeline *timeline = open_timeline(subject, &everything, "i1i", 0);
	size_t at[MOST_BUFFERS] = { 0 }, count = 0, true_count = 0;
	uint64_t latest = 0;

	for (const struct pdx_item *item; (item = next(timeline));) {
		if (item->kind != PDX_ITEM_TRACE)
			continue;

		int buffer = item->cpu != PDX_NO_ID ? item->cpu : item->task->tid - SYNTH_FIRST_PID;
		const struct synth_step *step =
			next_step(subject->truth, &at[(unsigned)buffer % MOST_BUFFERS], item);

		if (!is_step(subject, item, step) || item->time < latest) {
			cr_expect_fail("%s: instruction %zu, at %#" PRIx64 " in %d at %" PRIu64,
				       subject->name, count, item->event->ip, item->task->tid,
				       item->time);
			break;
		}
		latest = item->time;
		count++;
	}
	for (size_t i = 0; i < subject->truth->step_count; i++)
		true_count += !subject->truth->steps[i].in_guest;
	cr_expect_eq(count, true_count, "%s: %zu instructions, not %zu", subject->name, count,
		     true_count);
	pdx_timeline_close(timeline);
}

/* How many events of each kind there are, and the sum of what they carry. */
struct census {
	uint64_t counts[SYNTH_EVENT_KINDS], sums[SYNTH_EVENT_KINDS];
};

static void enrol(struct census *census, enum synth_event_kind kind, uint64_t value)
{
	census->counts[kind]++;
	census->sums[kind] += value;
}

static void enrol_event(struct census *census, const struct pdx_pt_event *event)
{
	switch (event->kind) {
	case PDX_PT_EVENT_BRANCH:
		if (event->flags & PDX_PT_ABORT)
			enrol(census, SYNTH_EVENT_ABORT, event->to);
		break;
	case PDX_PT_EVENT_ERROR:
		if (event->detail == PDX_PT_TROUBLE_OVERFLOW)
			enrol(census, SYNTH_EVENT_OVERFLOW, 0);
		break;
	case PDX_PT_EVENT_PTWRITE:
		enrol(census, SYNTH_EVENT_PTWRITE, event->value);
		break;
	case PDX_PT_EVENT_MWAIT:
		enrol(census, SYNTH_EVENT_MWAIT, event->value & 0xff);
		break;
	case PDX_PT_EVENT_PWRE:
		enrol(census, SYNTH_EVENT_PWRE, event->value);
		break;
	case PDX_PT_EVENT_EXSTOP:
		enrol(census, SYNTH_EVENT_EXSTOP, !!(event->flags & PDX_PT_EXACT_IP));
		break;
	case PDX_PT_EVENT_PWRX:
		enrol(census, SYNTH_EVENT_PWRX, event->value);
		break;
	case PDX_PT_EVENT_CFE:
		enrol(census, SYNTH_EVENT_CFE, event->detail);
		for (unsigned i = 0; i < event->data->count; i++)
			enrol(census, SYNTH_EVENT_EVD, event->data->items[i].value);
		break;
	default:
		break;
	}
}

static void expect_true_events(struct subject *subject)
{
	static const enum synth_event_kind compared[] = {
		SYNTH_EVENT_ABORT, SYNTH_EVENT_OVERFLOW, SYNTH_EVENT_TRUNCATED, SYNTH_EVENT_PTWRITE,
		SYNTH_EVENT_MWAIT, SYNTH_EVENT_PWRE,	 SYNTH_EVENT_EXSTOP,	SYNTH_EVENT_PWRX,
		SYNTH_EVENT_CFE,   SYNTH_EVENT_EVD,	 SYNTH_EVENT_SAMPLE,
	};
	struct pdx_timeline *timeline = open_timeline(subject, &everything, "bewpI", 0);
	struct census got = { 0 }, wanted = { 0 };

	for (const struct pdx_item *item; (item = next(timeline));) {
		if (item->kind == PDX_ITEM_TRACE)
			enrol_event(&got, item->event);
		else if (item->kind != PDX_ITEM_SWITCH)
			enrol(&got,
			      item->kind == PDX_ITEM_LOSS ? SYNTH_EVENT_TRUNCATED
							  : SYNTH_EVENT_SAMPLE,
			      0);
	}
	for (size_t i = 0; i < subject->truth->event_count; i++)
		enrol(&wanted, subject->truth->events[i].kind, subject->truth->events[i].value);
	for (size_t i = 0; i < PDX_COUNT(compared); i++) {
		enum synth_event_kind kind = compared[i];

		cr_expect(got.counts[kind] == wanted.counts[kind] &&
				  got.sums[kind] == wanted.sums[kind],
			  "%s: %" PRIu64 " events of kind %d, against %" PRIu64, subject->name,
			  got.counts[kind], kind, wanted.counts[kind]);
	}

	const struct pdx_pt_error_counts *tally = pdx_timeline_errors(timeline);

	cr_expect_eq(tally->errors, subject->truth->options.guest ? tally->missing_code : 0,
		     "%s: errors", subject->name);
	pdx_timeline_close(timeline);
}

/* A sum that two sets of counts share only if they are equal. */
static uint64_t weight(const struct pdx_task *task, const struct pdx_binary *binary,
		       uint64_t address)
{
	return pdx_hash_add(pdx_hash_add(pdx_hash_add(0, (uint64_t)task->tid), binary->index),
			    address);
}

static enum pdx_status weigh_count(void *sum, const struct pdx_pt_count *count,
				   struct pdx_error *err)
{
	uint64_t address = count->address;

	(void)err;
	for (unsigned i = 0; i < count->insn_count; i++) {
		address += i ? count->lengths[i - 1] : 0;
		*(uint64_t *)sum += count->count * weight(count->task, count->binary, address);
	}
	return PDX_OK;
}

static uint64_t weigh_engine(struct subject *subject, enum pdx_pt_engine engine)
{
	struct pdx_recording *recording = subject->recording;
	struct pdx_pt_error_counts tally = { 0 };
	struct pdx_error err;
	uint64_t sum = 0;
	struct pdx_pt_count_request request = { .trace = &recording->trace,
						.machine = recording->machine,
						.resolver = recording->resolver,
						.engine = engine,
						.threads = 1,
						.add = weigh_count,
						.context = &sum };

	cr_assert_eq(pdx_pt_count(&request, &tally, &subject->diags, &err), PDX_OK);
	return sum;
}

static uint64_t weigh_runs(struct subject *subject)
{
	struct pdx_timeline *timeline =
		open_timeline(subject, &everything, "x", PDX_PT_WANT(PDX_PT_EVENT_BLOCK));
	uint64_t sum = 0;

	for (const struct pdx_item *item; (item = next(timeline));) {
		if (item->kind != PDX_ITEM_TRACE || item->event->kind != PDX_PT_EVENT_BLOCK)
			continue;

		const struct pdx_pt_event *run = item->event;
		uint64_t address = run->block->address;

		for (unsigned i = 0; i < run->first + run->count;
		     address += run->block->lengths[i++])
			if (i >= run->first)
				sum += weight(item->task, run->block->code->binary, address);
	}
	pdx_timeline_close(timeline);
	return sum;
}

Test(pt_timeline, every_scenario_equals_its_truth)
{
	for (const struct synth_scenario *each = synth_scenarios; each->name; each++) {
		struct subject subject;

		open_subject(&subject, each->name, synth_scenario_options(each->name));
		expect_true_steps(&subject);
		expect_true_events(&subject);
		if (!(each->options.system_wide && each->options.kernel))
			cr_expect_eq(weigh_runs(&subject),
				     weigh_engine(&subject, PDX_PT_ENGINE_GRAPH), "%s", each->name);
		close_subject(&subject);
	}
}

Test(pt_timeline, both_walkers_and_libipt_agree_on_random_programs)
{
	const char *more = getenv("PDX_SEEDS");

	for (int seed = 1001; seed <= 1000 + (more ? atoi(more) : RANDOM_SEEDS); seed++) {
		struct subject subject;

		open_subject(&subject, formatted("seed-%d", seed), synth_random_options(seed));
		expect_true_steps(&subject);
		expect_true_events(&subject);

		uint64_t sum = weigh_runs(&subject);

		cr_expect_eq(sum, weigh_engine(&subject, PDX_PT_ENGINE_GRAPH), "seed %d", seed);
		cr_expect_eq(sum, weigh_engine(&subject, PDX_PT_ENGINE_LIBIPT), "seed %d", seed);
		close_subject(&subject);
	}
}

Test(pt_timeline, both_walkers_lose_the_same_for_want_of_a_library)
{
	for (int seed = 1; seed <= 5; seed++) {
		struct synth_options options = synth_scenario_options("libraries");
		struct subject subject;

		options.seed = seed;
		open_subject(&subject, formatted("seed-%d", seed), options);
		run_ok("find %s -name 'lib*' -type f | sort | head -n 1 | xargs rm", subject.symfs);

		uint64_t sum = weigh_runs(&subject);

		cr_expect(subject.diags.partial);
		cr_expect_eq(sum, weigh_engine(&subject, PDX_PT_ENGINE_GRAPH), "seed %d", seed);
		close_subject(&subject);
	}
}

/* A digest of the items within some times, and how many there were. */
static uint64_t digest_between(struct pdx_timeline *timeline, const struct pdx_range *ranges,
			       size_t range_count, size_t *count)
{
	uint64_t digest = 0;

	*count = 0;
	for (const struct pdx_item *item; (item = next(timeline));) {
		for (size_t i = 0; i < range_count; i++) {
			if (item->time < ranges[i].first || item->time > ranges[i].last)
				continue;
			digest += pdx_hash_add(pdx_hash_add(item->time, item->cycles),
					       pdx_item_ip(item));
			++*count;
		}
	}
	pdx_timeline_close(timeline);
	return digest;
}

static const char *seconds(uint64_t time)
{
	return formatted("%" PRIu64 ".%09" PRIu64, time / 1000000000, time % 1000000000);
}

Test(pt_timeline, skipping_to_a_time_gives_the_same_events)
{
	struct synth_options options = synth_scenario_options("cyc");
	struct pdx_range always = { 0, UINT64_MAX }, ranges[2];
	struct subject subject;
	size_t count, true_count;

	options.instructions = 200000;
	open_subject(&subject, "cyc", options);
	for (size_t i = 0; i < 2; i++) {
		const struct synth_step *step =
			&subject.truth->steps[subject.truth->step_count * (i + 1) / 3];

		ranges[i] = (struct pdx_range){ step[0].time, step[5000].time };
	}

	struct pdx_filter filter = {
		.time = formatted("%s,%s %s,%s", seconds(ranges[0].first), seconds(ranges[0].last),
				  seconds(ranges[1].first), seconds(ranges[1].last))
	};

	cr_expect_eq(digest_between(open_timeline(&subject, &filter, "b", 0), &always, 1, &count),
		     digest_between(open_timeline(&subject, &everything, "b", 0), ranges, 2,
				    &true_count));
	cr_expect(count == true_count && count > 500, "%zu against %zu", count, true_count);
	close_subject(&subject);
}

/* A digest of all that the events say, but for runs, and how many there were. */
static uint64_t digest_events(struct pdx_timeline *timeline, size_t *count)
{
	uint64_t digest = 0;

	*count = 0;
	for (const struct pdx_item *item; (item = next(timeline));) {
		const struct pdx_pt_event *event = item->event;

		if (item->kind != PDX_ITEM_TRACE || event->kind == PDX_PT_EVENT_BLOCK)
			continue;

		const uint64_t parts[] = { event->kind,
					   event->branch,
					   event->flags,
					   event->time,
					   event->ip,
					   event->to,
					   event->value,
					   item->cycles,
					   item->instructions,
					   event->instructions,
					   (uint64_t)item->task->tid };

		for (size_t i = 0; i < PDX_COUNT(parts); i++)
			digest = pdx_hash_add(digest, parts[i]);
		++*count;
	}
	pdx_timeline_close(timeline);
	return digest;
}

/* The walker takes no strides while runs are wanted. With one stream, runs change no order. */
Test(pt_timeline, strides_give_the_events_of_the_careful_walk)
{
	static const char *const letters[] = { "bepwx", "i1ibe", "i1i", "i7ib" };

	for (int seed = 1; seed <= RANDOM_SEEDS; seed++) {
		struct synth_options options = synth_random_options(seed);
		const char *chosen = letters[seed % PDX_COUNT(letters)];
		const unsigned runs = PDX_PT_WANT(PDX_PT_EVENT_BLOCK);
		struct subject subject;
		size_t count, careful_count;

		options.cpus = 1;
		open_subject(&subject, formatted("seed-%d", seed), options);
		cr_expect_eq(digest_events(open_timeline(&subject, &everything, chosen, 0), &count),
			     digest_events(open_timeline(&subject, &everything, chosen, runs),
					   &careful_count),
			     "seed %d", seed);
		cr_expect(count == careful_count && count > 100, "seed %d", seed);
		close_subject(&subject);
	}
}

Test(pt_timeline, many_cpus_come_out_in_time_order)
{
	struct synth_options options = {
		.processes = 300, .cpus = 256, .functions = 3, .instructions = 300, .cyc = true
	};
	uint64_t latest = 0, count = 0, backwards = 0;
	struct subject subject;

	open_subject(&subject, "many", options);

	struct pdx_timeline *timeline = open_timeline(&subject, &everything, "i1i", 0);

	for (const struct pdx_item *item; (item = next(timeline));) {
		backwards += item->time < latest;
		/* As in perf, a record's time is rounded down to a TSC to find its place. */
		latest = PDX_MAX(latest, item->time - (item->kind != PDX_ITEM_TRACE));
		count += item->kind == PDX_ITEM_TRACE;
	}
	cr_expect_eq(backwards, 0);
	cr_expect_eq(count, subject.truth->instructions);
	pdx_timeline_close(timeline);
	close_subject(&subject);
}
