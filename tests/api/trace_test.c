/* Intel PT events through libpdx, against the generator's truth. */
#include "api/helpers.h"
#include "support/ptsynth/ptsynth.h"

struct subject {
	struct synth_capture *truth;
	struct pdx_input *input;
	struct pdx_trace *trace;
};

static struct subject open_scenario(const char *name, const struct pdx_trace_options *options)
{
	struct synth_options scenario = synth_scenario_options(name);
	struct subject subject = { .truth = synth_generate(&scenario, scratch(name)) };

	must(pdx_input_open(&subject.input, subject.truth->path,
			    OPTIONS(pdx_input_options, .symfs = LIST(subject.truth->symfs),
				    .vmlinux = subject.truth->vmlinux),
			    &err));
	must(pdx_trace_open(&subject.trace, subject.input, options, &err));
	return subject;
}

static void close_subject(struct subject *subject)
{
	pdx_trace_close(subject->trace);
	pdx_input_close(subject->input);
	synth_free(subject->truth);
}

static const struct pdx_trace_event *next(struct pdx_trace *trace)
{
	const struct pdx_trace_event *event;

	must(pdx_trace_next(trace, &event, &err));
	return event;
}

Test(api_trace, gives_each_instruction_of_a_selected_thread)
{
	char tid[] = "4102";
	struct subject subject =
		open_scenario("per-cpu", OPTIONS(pdx_trace_options, .kinds = PDX_TRACE_INSTRUCTION,
						 .selection = OPTIONS(pdx_selection, .tid = tid)));
	const struct synth_thread *thread = &subject.truth->threads[1];
	uint64_t latest = 1;

	tid[3] = '3'; /* options are copied */
	for (size_t i = 0; i < subject.truth->step_count; i++) {
		const struct synth_step *step = &subject.truth->steps[i];

		if (step->tid != thread->tid)
			continue;

		const struct pdx_trace_event *event = next(subject.trace);

		if (!event || event->kind != PDX_TRACE_INSTRUCTION || event->to ||
		    event->at->ip != step->ip || event->pid != step->pid ||
		    event->tid != step->tid || event->cpu != step->cpu || event->time < latest ||
		    !event->at->has_address || event->at->address != step->ip - thread->bias ||
		    strcmp(event->at->dso, thread->path) != 0)
			cr_assert_fail("step %zu differs", i);
		latest = event->time;
	}
	cr_expect_gt(latest, 1);
	cr_expect_null(next(subject.trace));
	cr_expect_null(next(subject.trace));
	cr_expect_not(pdx_input_is_partial(subject.input));
	close_subject(&subject);
}

static enum pdx_branch_type true_type(const struct synth_step *step)
{
	static const enum pdx_branch_type types[SYNTH_MOV_CR3 + 1] = {
		[SYNTH_COND] = PDX_BRANCH_CONDITIONAL,	 [SYNTH_JUMP] = PDX_BRANCH_JUMP,
		[SYNTH_JUMP_INDIRECT] = PDX_BRANCH_JUMP, [SYNTH_CALL] = PDX_BRANCH_CALL,
		[SYNTH_CALL_INDIRECT] = PDX_BRANCH_CALL, [SYNTH_RETURN] = PDX_BRANCH_RETURN,
		[SYNTH_SYSCALL] = PDX_BRANCH_SYSCALL,	 [SYNTH_SYSRET] = PDX_BRANCH_SYSRET,
		[SYNTH_IRET] = PDX_BRANCH_IRET,		 [SYNTH_FAR_CALL] = PDX_BRANCH_CALL,
		[SYNTH_FAR_RETURN] = PDX_BRANCH_RETURN,
	};

	return step->kind == SYNTH_COND && !step->taken ? PDX_BRANCH_NONE : types[step->kind];
}

Test(api_trace, gives_each_branch_with_its_type_and_target)
{
	static const char *const scenarios[] = { "plain", "kernel", "far-calls", "transactions" };

	for (size_t i = 0; i < sizeof(scenarios) / sizeof(scenarios[0]); i++) {
		struct subject subject = open_scenario(
			scenarios[i], OPTIONS(pdx_trace_options, .kinds = PDX_TRACE_BRANCH));
		const struct synth_capture *truth = subject.truth;
		uint64_t sums[PDX_BRANCH_VMEXIT + 1] = { 0 },
						  true_sums[PDX_BRANCH_VMEXIT + 1] = { 0 };

		for (const struct pdx_trace_event *event; (event = next(subject.trace));)
			sums[event->branch] += synth_digest(event->at->ip, event->to->ip);
		for (const struct synth_step *step = truth->steps;
		     step < truth->steps + truth->step_count; step++)
			true_sums[true_type(step)] += synth_digest(step->ip, step->next);
		for (const struct synth_event *event = truth->events;
		     event < truth->events + truth->event_count; event++) {
			if (event->kind == SYNTH_EVENT_INTERRUPT)
				true_sums[PDX_BRANCH_INTERRUPT] +=
					synth_digest(event->ip, event->value);
			if (event->kind == SYNTH_EVENT_ABORT)
				true_sums[PDX_BRANCH_ABORT] +=
					synth_digest(event->ip, event->value);
		}
		/* The truth does not tell int 0x80 from syscall. */
		cr_expect_eq(sums[PDX_BRANCH_INT] != 0, truth->options.far_calls);
		sums[PDX_BRANCH_SYSCALL] += sums[PDX_BRANCH_INT];
		sums[PDX_BRANCH_INT] = 0;
		for (unsigned type = PDX_BRANCH_JUMP; type <= PDX_BRANCH_VMEXIT; type++)
			cr_expect_eq(sums[type], true_sums[type], "%s: type %u", scenarios[i],
				     type);
		close_subject(&subject);
	}
}

Test(api_trace, gives_ptwrite_payloads)
{
	struct subject subject = open_scenario(
		"ptwrite-fup", OPTIONS(pdx_trace_options, .kinds = PDX_TRACE_PTWRITE));

	cr_assert_gt(subject.truth->events_of_kind[SYNTH_EVENT_PTWRITE], 0);
	for (size_t i = 0; i < subject.truth->event_count; i++) {
		const struct synth_event *truth = &subject.truth->events[i];

		if (truth->kind != SYNTH_EVENT_PTWRITE)
			continue;

		const struct pdx_trace_event *event = next(subject.trace);

		cr_assert(event && event->kind == PDX_TRACE_PTWRITE &&
			  event->payload == truth->value && event->at->ip == truth->ip);
	}
	cr_expect_null(next(subject.trace));
	close_subject(&subject);
}

Test(api_trace, losses_are_events_and_notes)
{
	static const struct {
		const char *scenario;
		enum synth_event_kind kind;
		const char *cause;
	} cases[] = {
		{ "overflow", SYNTH_EVENT_OVERFLOW, "verflow" },
		{ "truncated", SYNTH_EVENT_TRUNCATED, "full" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		struct subject subject = open_scenario(cases[i].scenario, NULL);
		size_t gaps = 0;

		for (const struct pdx_trace_event *event; (event = next(subject.trace));)
			gaps += event->kind == PDX_TRACE_GAP &&
				strstr(event->cause, cases[i].cause);
		cr_expect_gt(gaps, 0);
		cr_expect_eq(gaps, subject.truth->events_of_kind[cases[i].kind]);
		cr_expect(has_note(subject.input, PDX_SEVERITY_LOSS, cases[i].cause), "%s",
			  cases[i].scenario);
		close_subject(&subject);
	}
}

Test(api_trace, two_walks_of_one_input_name_the_entry_point)
{
	struct pdx_input *input = open_input(RIPPLE, RIPPLE_SYMFS);
	struct pdx_trace *traces[2];
	uint64_t entry =
		strtoull(run_ok("nm " RIPPLE_SYMFS "/opt/demo/ripple | grep ' start$'"), NULL, 16);

	for (size_t i = 0; i < 2; i++)
		must(pdx_trace_open(&traces[i], input, NULL, &err));
	for (size_t i = 0; i < 2; i++) {
		const struct pdx_trace_event *event = next(traces[i]);

		cr_expect(event->kind == PDX_TRACE_BRANCH && event->branch == PDX_BRANCH_NONE);
		cr_expect(!event->at->ip && !event->at->dso && !event->at->has_address);
		cr_expect_str_eq(event->comm, "ripple");
		cr_expect_str_eq(event->to->symbol, "start");
		cr_expect(event->to->address == entry && event->to->offset == 0);
		pdx_trace_close(traces[i]);
	}
	pdx_input_close(input);
}

Test(api_trace, needs_a_trace)
{
	struct pdx_input *sampled = open_input(FRACTAL, NULL),
			 *saved = open_input(SAVED_RIPPLE, NULL);
	struct pdx_trace *trace;

	expect_failure(pdx_trace_open(&trace, sampled, NULL, &err), PDX_UNSUPPORTED, "no Intel PT");
	expect_failure(pdx_trace_open(&trace, saved, NULL, &err), PDX_UNSUPPORTED, "needs a trace");
	cr_expect_null(trace);
	pdx_input_close(sampled);
	pdx_input_close(saved);
}
