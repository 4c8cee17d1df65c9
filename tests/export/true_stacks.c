#include "export/true_stacks.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/map.h"
#include "base/out.h"
#include "base/text.h"
#include "base/vec.h"
#include "support/run.h"

enum { MOST_DEPTH = 4096 };

struct place {
	uint64_t key; /* a recorded address */
	const char *comm, *dso, *function;
	bool entry;
};

struct frame {
	uint64_t site, back;
	bool signal, in_handler;
};

struct thread {
	struct pdx_map places;
	struct frame frames[MOST_DEPTH];
	size_t depth;
	struct frame next; /* where it goes on, as the frame that a signal would make */
	const struct place *shown[MOST_DEPTH + 1];
	size_t shown_count;
};

static void name_place(struct place *place, const char *symbols, uint64_t address)
{
	place->function = "[unknown]";
	for (const char *line = symbols; *line; line = strchr(line, '\n') + 1) {
		char *end;
		uint64_t start = strtoull(line, &end, 16), size = strtoull(end, &end, 16);

		if (address - start >= size)
			continue;
		place->function = formatted("%.*s", (int)strcspn(end + 3, "\n"), end + 3);
		place->entry = address == start;
	}
}

static void find_places(struct thread *thread, const struct synth_capture *capture, int tid)
{
	const char *dso = "", *symbols = "";

	thread->places = PDX_MAP(struct place);
	for (size_t i = 0; i < capture->count_count; i++) {
		const struct synth_count *count = &capture->counts[i];

		if (count->tid != tid)
			continue;
		if (!pdx_equal(count->dso, dso))
			symbols = run_ok("nm -S %s%s", capture->symfs, dso = count->dso);

		struct place *place = pdx_map_insert(&thread->places, &count->ip, NULL);

		place->comm = count->comm;
		place->dso = count->dso;
		name_place(place, symbols, count->address);
	}
}

static const struct place *place_at(const struct thread *thread, uint64_t ip)
{
	static const struct place never_run = { .comm = "", .dso = "", .function = "[unknown]" };
	const struct place *place = pdx_map_find(&thread->places, &ip);

	return place ? place : &never_run;
}

static void push(struct thread *thread, struct frame frame)
{
	if (thread->depth == MOST_DEPTH)
		cr_assert_fail("the stack is too deep");
	thread->shown_count = PDX_MIN(thread->shown_count, thread->depth + 1);
	thread->frames[thread->depth++] = frame;
}

static void take_return(struct thread *thread, const struct synth_step *step)
{
	struct frame *top = thread->depth ? &thread->frames[thread->depth - 1] : NULL;
	const struct place *target = place_at(thread, step->next);

	if (top && top->in_handler && target->entry)
		top->in_handler = false; /* to the restorer */
	else if (top && (top->back == step->next || target->entry))
		thread->depth--; /* the second is a retpoline */
	else
		thread->depth = 0; /* longjmp, which lands in the outermost function */
}

/* Returns the thread's `next`. */
static struct frame take_step(struct thread *thread, const struct synth_step *step)
{
	const struct frame *top = thread->depth ? &thread->frames[thread->depth - 1] : NULL;
	uint64_t after = step->ip + step->size;

	switch (step->kind) {
	case SYNTH_CALL:
	case SYNTH_CALL_INDIRECT:
	case SYNTH_FAR_CALL:
		if (step->next != after)
			push(thread, (struct frame){ .site = step->ip, .back = after });
		break;
	case SYNTH_RETURN:
	case SYNTH_FAR_RETURN:
		take_return(thread, step);
		break;
	case SYNTH_SYSCALL:
		if (top && top->signal && !top->in_handler)
			return thread->frames[--thread->depth];
		return (struct frame){ .site = step->ip, .back = after };
	default:
		break;
	}
	return (struct frame){ .site = step->next, .back = step->next };
}

/* A thread that turns up where it was not going has been sent a signal. */
static void arrive(struct thread *thread, uint64_t ip)
{
	if (thread->next.back && ip != thread->next.back)
		push(thread, (struct frame){ thread->next.site, thread->next.back, true, true });
	thread->next = (struct frame){ .site = ip, .back = ip };
}

/* An abort may share its nanosecond with the step to which it leads. */
static bool precedes(const struct synth_event *event, const struct synth_step *step)
{
	return event->time < step->time ||
	       (event->time == step->time && event->kind != SYNTH_EVENT_INTERRUPT &&
		(event->kind != SYNTH_EVENT_ABORT || event->value == step->ip));
}

static void take_event(struct thread *thread, const struct synth_event *event)
{
	if (event->kind == SYNTH_EVENT_INTERRUPT && event->ip)
		arrive(thread, event->ip);
	if (event->kind == SYNTH_EVENT_ABORT)
		thread->next = (struct frame){ .site = event->value, .back = event->value };
}

static void show(struct thread *thread, const struct synth_step *step, struct pdx_out *folded,
		 struct pdx_out *stays)
{
	bool changed = false;

	pdx_out_string(folded, place_at(thread, step->ip)->comm);
	for (size_t i = 0; i <= thread->depth; i++) {
		uint64_t ip = i < thread->depth ? thread->frames[i].site : step->ip;
		const struct place *place = place_at(thread, ip);

		pdx_out_char(folded, ';');
		pdx_out_string(folded, place->function);
		changed |= i >= thread->shown_count ||
			   !pdx_equal(place->function, thread->shown[i]->function) ||
			   !pdx_equal(place->dso, thread->shown[i]->dso);
		if (changed)
			pdx_out_printf(stays, "%d %zu %s\n", step->tid, i, place->function);
		thread->shown[i] = place;
	}
	thread->shown_count = thread->depth + 1;
	pdx_out_string(folded, " 1\n");
}

const char *summed_stacks(const char *folded)
{
	return run_ok("awk '{ n = $NF; sub(/ [0-9]+$/, \"\"); sum[$0] += n } "
		      "END { for (stack in sum) print stack, sum[stack] }' %s | LC_ALL=C sort",
		      write_scratch_text("stacks", folded));
}

struct true_stacks true_stacks_of(const struct synth_capture *capture)
{
	struct pdx_out folded = pdx_out_to_memory(), stays = pdx_out_to_memory();

	for (size_t t = 0; t < capture->thread_count; t++) {
		struct thread *thread = calloc(1, sizeof(*thread));
		const struct synth_event *event = capture->events,
					 *end = event + capture->event_count;

		find_places(thread, capture, capture->threads[t].tid);
		for (size_t i = 0; i < capture->step_count; i++) {
			const struct synth_step *step = &capture->steps[i];

			if (step->tid != capture->threads[t].tid)
				continue;
			for (; event < end && precedes(event, step); event++)
				if (event->tid == step->tid)
					take_event(thread, event);
			arrive(thread, step->ip);
			show(thread, step, &folded, &stays);
			thread->next = take_step(thread, step);
		}
		pdx_map_fini(&thread->places);
		free(thread);
	}

	struct true_stacks truth = { summed_stacks(pdx_out_text(&folded)),
				     formatted("%s", pdx_out_text(&stays)) };

	pdx_out_fini(&folded);
	pdx_out_fini(&stays);
	return truth;
}
