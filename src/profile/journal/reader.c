#include "profile/journal/reader.h"

/* The loop is compiled with and without paces, so that neither copy tests for them. */
#define SPECIALISED static inline __attribute__((always_inline))

enum { ACTIVITY_NANOSECONDS = 256 };

/* A stretch that is being read. */
struct reading {
	struct pdx_journal_reader *reader;
	struct pdx_read_thread *thread;
	const struct pdx_pt_stretch *stretch;
	size_t stream;
	uint32_t context;
	const uint32_t *word, *end;
	uint32_t from;	     /* the word before, if its open branch is yet to be followed; else 0 */
	uint32_t landing;    /* the usual one of that branch */
	uint32_t last_tally; /* UINT32_MAX unless a word has come since the latest drain */
};

/* What the loop keeps in registers. */
struct registers {
	pdx_state_id state, *saved;
	const pdx_state_id *deepest; /* above it, no slot is trusted */
	const uint32_t *first, *end; /* of the words; the end moves back to stop the loop */
	uint64_t instructions;
	struct pdx_tally *tallies;
	uint64_t cycle_rate, time_rate;
};

/* An amount's fractions for each instruction. What the division leaves goes to the next pace. */
SPECIALISED uint64_t share_out(uint64_t amount, uint64_t instructions, uint64_t *left_over)
{
	uint64_t fractions = (amount << PDX_PACE_FRACTION) + *left_over;

	*left_over = fractions % instructions;
	return fractions / instructions;
}

SPECIALISED void take_pace(struct pdx_journal_reader *reader, struct registers *regs,
			   const uint32_t *words)
{
	struct pdx_read_pace *pace = &reader->pace;
	uint64_t instructions = words[PDX_PT_PACE_INSTRUCTIONS] & ~PDX_PT_PACE;
	uint64_t cycles = words[PDX_PT_PACE_CYCLES], nanoseconds = words[PDX_PT_PACE_NANOSECONDS];

	pace->words = words;
	pace->first_insn = regs->instructions;
	pace->end += nanoseconds;
	pace->count += nanoseconds != 0;
	reader->undrained_time += cycles + nanoseconds;
	if (reader->drain.wanted[PDX_QUANTITY_CYCLES])
		regs->cycle_rate = share_out(cycles, instructions, &pace->cycles_over);
	if (reader->drain.wanted[PDX_QUANTITY_TIME])
		regs->time_rate = share_out(nanoseconds, instructions, &pace->time_over);
}

static size_t deepest_plain(const struct pdx_standing *standing)
{
	return PDX_MIN(standing->saved.capacity, PDX_MOST_CALL_DEPTH) - PDX_PT_STRIDE_PUSHES;
}

SPECIALISED struct registers load(const struct reading *reading)
{
	const struct pdx_standing *standing = &reading->thread->standing;

	return (struct registers){ standing->state,
				   standing->saved.items + standing->saved.count,
				   standing->saved.items + deepest_plain(standing),
				   reading->word,
				   reading->end,
				   reading->reader->instructions,
				   reading->reader->tallies.list.items,
				   reading->reader->pace.cycle_rate,
				   reading->reader->pace.time_rate };
}

SPECIALISED void store(const struct reading *reading, const struct registers *regs)
{
	struct pdx_standing *standing = &reading->thread->standing;

	standing->state = regs->state;
	standing->saved.count = (size_t)(regs->saved - standing->saved.items);
	reading->reader->instructions = regs->instructions;
	reading->reader->pace.cycle_rate = regs->cycle_rate;
	reading->reader->pace.time_rate = regs->time_rate;
}

SPECIALISED void count_slot(struct registers *regs, struct pdx_tally_slot *slot, bool paced)
{
	struct pdx_tally *tally = &regs->tallies[slot->tally];

	slot->count++;
	if (!paced)
		return;
	tally->cycles += regs->cycle_rate;
	tally->nanoseconds += regs->time_rate;
	regs->instructions += tally->insn_count;
}

SPECIALISED void enter(struct registers *regs, const struct pdx_tally_slot *slot)
{
	memcpy(regs->saved, slot->saved, sizeof(slot->saved));
	regs->saved += slot->depth;
	regs->state = slot->next;
}

/*
 * A word's flags foretell what its slot will say, and branching on them lets the next look-up start
 * before this one has ended. Returns the usual landing.
 */
SPECIALISED uint32_t follow_slot(struct registers *regs, const struct pdx_tally_slot *slot,
				 bool calls, bool returns)
{
	if (returns && PDX_LIKELY(slot->depth < 0)) {
		regs->state = *--regs->saved;
		return PDX_NO_PLACE;
	}
	if (!calls && PDX_LIKELY(!slot->changes_state))
		return slot->usual_landing;
	if (!calls && slot->depth < 0) {
		regs->state = *--regs->saved;
		return PDX_NO_PLACE;
	}
	enter(regs, slot);
	if (PDX_UNLIKELY(regs->saved > regs->deepest))
		regs->end = regs->first;
	return PDX_NO_PLACE;
}

SPECIALISED bool lands_as_usual(const struct pdx_outlines *outlines, uint32_t from, uint32_t word,
				uint32_t usual)
{
	uint32_t move = pdx_pt_word_move(word);

	if (usual == PDX_NO_PLACE || PDX_UNLIKELY(move >= outlines->landings.count))
		return false;

	const struct pdx_landing *landing = &outlines->landings.items[move];

	return usual == (from & PDX_PT_RETURNS ? landing->at : landing->function);
}

/* Stops at a word that needs more than a look-up. */
SPECIALISED void follow_known_words(struct reading *reading, bool paced)
{
	struct pdx_journal_reader *reader = reading->reader;
	const unsigned other_side =
		reading->thread->watch.inside ? PDX_OUTSIDE_TIMED : PDX_INSIDE_TIMED;
	const uint64_t alarm =
		reader->shows_activity ? reader->shown_time + ACTIVITY_NANOSECONDS : UINT64_MAX;
	const uint32_t *word = reading->word;
	struct pdx_tally_slot *slots = reader->tallies.slots;
	const uint32_t mask = reader->tallies.mask, open = reader->open_flag;
	struct registers regs = load(reading);
	uint32_t last_tally = reading->last_tally, from = reading->from, landing = reading->landing;

	if (regs.saved > regs.deepest && word < regs.end)
		regs.end = word + (paced && *word & PDX_PT_PACE);
	while (PDX_LIKELY(word < regs.end)) {
		if (paced && *word & PDX_PT_PACE) {
			if (PDX_UNLIKELY(reader->pace.end > alarm ||
					 reader->undrained_time > PDX_MOST_UNDRAINED_TIME))
				break;
			take_pace(reader, &regs, word);
			word += PDX_PT_PACE_WORDS;
			continue;
		}

		struct pdx_tally_slot *slot;

		if (from && lands_as_usual(&reader->outlines, from, *word, landing)) {
			if (from & PDX_PT_RETURNS)
				regs.state = *--regs.saved;
			from = 0;
		} else if (from) {
			slot = pdx_tally_find(slots, mask, pdx_tally_key(regs.state, *word, from));
			if (PDX_UNLIKELY(!slot) ||
			    PDX_UNLIKELY(paced && regs.tallies[slot->tally].sides & other_side))
				break;
			slot->count++;
			follow_slot(&regs, slot,
				    !(from & PDX_PT_RETURNS) && from & PDX_PT_CALLS &&
					    slot->depth >= 0,
				    from & PDX_PT_RETURNS);
			from = 0;
			if (PDX_UNLIKELY(regs.saved > regs.deepest))
				break;
		}

		uint32_t move = *word;

		slot = pdx_tally_find(slots, mask, pdx_tally_key(regs.state, move, 0));
		if (PDX_UNLIKELY(!slot) ||
		    PDX_UNLIKELY(paced && regs.tallies[slot->tally].sides & other_side))
			break;
		count_slot(&regs, slot, paced);
		landing = follow_slot(&regs, slot, move & PDX_PT_CALLS, false);
		last_tally = paced ? slot->tally : last_tally;
		from = move & open ? move : 0;
		word++;
	}
	store(reading, &regs);
	reading->word = word;
	reading->from = from;
	reading->landing = landing;
	reading->last_tally = last_tally;
}

static __attribute__((noinline)) void follow_with_paces(struct reading *reading)
{
	follow_known_words(reading, true);
}

static __attribute__((noinline)) void follow_without_paces(struct reading *reading)
{
	follow_known_words(reading, false);
}

/* Where the latest word leaves the thread: at the branch that ended tracing, if there is one. */
static void note_position(struct reading *reading)
{
	const struct pdx_tallies *tallies = &reading->reader->tallies;
	struct pdx_absence *absence = &reading->thread->absence;

	if (reading->last_tally == UINT32_MAX)
		return;

	const struct pdx_tally *tally = &tallies->list.items[reading->last_tally];
	const struct pdx_outline *outline = tally->outline;
	unsigned step = outline->steps->flags & PDX_PT_TRACE_END ? 0 : outline->step_count - 1U;

	absence->position =
		(struct pdx_position){ outline->steps[step].last, tally->context,
				       tallies->callers.items[tally->first_callers + step],
				       outline->bits };
	absence->placed = true;
	reading->last_tally = UINT32_MAX;
}

static enum pdx_status drain(struct pdx_journal_reader *reader, struct pdx_error *err)
{
	pdx_tallies_gather(&reader->tallies);
	PDX_TRY(pdx_drain_tallies(&reader->drain, &reader->tallies, err));
	pdx_tallies_clear(&reader->tallies);
	reader->undrained_words = reader->undrained_time = 0;
	return PDX_OK;
}

/* The tables start afresh, with only the states that threads are in. */
static enum pdx_status keep_to_budget(struct reading *reading, struct pdx_error *err)
{
	struct pdx_journal_reader *reader = reading->reader;
	struct pdx_map old;

	if (!pdx_tallies_are_full(&reader->tallies) &&
	    reader->undrained_time <= PDX_MOST_UNDRAINED_TIME &&
	    reader->undrained_words <= PDX_MOST_UNDRAINED_WORDS)
		return PDX_OK;
	note_position(reading);
	PDX_TRY(drain(reader, err));
	pdx_states_forget(&reader->states, &old);
	pdx_vec_each (thread, &reader->threads)
		pdx_states_keep(&reader->states, &old, &thread->standing);
	pdx_map_fini(&old);
	return reader->states.out_of_memory ? pdx_fail_memory(err) : PDX_OK;
}

static enum pdx_status show_activity(const struct reading *reading, struct pdx_error *err)
{
	struct pdx_journal_reader *reader = reading->reader;
	uint64_t count = reader->instructions - reader->shown_instructions;

	for (const struct pdx_consumer *each = reader->counter->query->consumers;
	     each && count && reading->context != PDX_FILTERED_OUT; each = each->next)
		if (each->take_instructions)
			PDX_TRY(each->take_instructions(each->context, reading->stretch->task,
							reader->shown_time, count, err));
	reader->shown_instructions = reader->instructions;
	reader->shown_time = reader->pace.end;
	return PDX_OK;
}

static struct pdx_moment moment_of(const struct reading *reading, uint64_t instruction)
{
	const struct pdx_read_pace *pace = &reading->reader->pace;
	uint64_t length = pace->words[PDX_PT_PACE_NANOSECONDS], start = pace->end - length;
	uint64_t count = pace->words[PDX_PT_PACE_INSTRUCTIONS] & ~PDX_PT_PACE,
		 leeway = reading->reader->leeway;

	return (struct pdx_moment){
		.task = reading->stretch->task,
		.time = start + length * (instruction - pace->first_insn) / count,
		.off_cpu = reading->thread->absence.off_cpu,
		.between = { start - PDX_MIN(start, leeway), pace->end + leeway },
		.selected = reading->context != PDX_FILTERED_OUT
	};
}

/* Starts and stops the stopwatch wherever a word crosses the timed function's edge. */
static bool time_calls(const struct reading *reading, const struct pdx_tally *tally)
{
	struct pdx_journal_reader *reader = reading->reader;
	struct pdx_stopwatch *watch = &reading->thread->watch;
	const pdx_callers *callers = reader->tallies.callers.items + tally->first_callers;
	uint64_t instruction = reader->instructions;

	for (unsigned i = 0; i < tally->outline->step_count;
	     instruction += tally->outline->steps[i++].count) {
		const struct pdx_outline_step *step = &tally->outline->steps[i];

		/* The start of tracing comes from nowhere, and a direct branch tells its target. */
		if (pdx_step_is_timed(&reader->outlines, step, callers[i]) == watch->inside ||
		    (!step->at && !i))
			continue;
		if (!watch->inside)
			pdx_stopwatch_start(
				watch, moment_of(reading, instruction),
				pdx_place_at(&reader->outlines, step->at)->starts_timed);
		else if (!pdx_stopwatch_stop(watch, moment_of(reading, instruction),
					     &reader->counter->query->profile.durations))
			return false;
	}
	return true;
}

static bool make_room(struct pdx_standing *standing)
{
	return pdx_vec_reserve(&standing->saved,
			       standing->saved.count + 2 * (size_t)PDX_PT_STRIDE_PUSHES);
}

static enum pdx_status take_word(struct reading *reading, struct pdx_error *err)
{
	struct pdx_journal_reader *reader = reading->reader;
	struct pdx_standing *standing = &reading->thread->standing;
	struct pdx_lesson lesson = { .standing = standing,
				     .stretch = reading->stretch,
				     .stream = reading->stream,
				     .key = pdx_tally_key(standing->state, *reading->word,
							  reading->from) };
	struct pdx_tally_slot *slot =
		pdx_tally_find(reader->tallies.slots, reader->tallies.mask, lesson.key);

	if (!make_room(standing))
		return pdx_fail_memory(err);
	/* At the limit of its depth, a stack starts afresh, which no slot foresees. */
	if (!slot || (standing->saved.count > deepest_plain(standing) &&
		      reader->tallies.list.items[slot->tally].outline->moves_stack))
		slot = pdx_tallies_learn(&reader->tallies, &reader->states, &lesson);
	if (!slot || !make_room(standing))
		return pdx_fail_memory(err);
	reading->thread->watch.cut |= lesson.breaks;
	if (reader->outlines.timed_function &&
	    !time_calls(reading, &reader->tallies.list.items[slot->tally]))
		return pdx_fail_memory(err);

	struct registers regs = load(reading);

	count_slot(&regs, slot, reader->paced);
	reading->landing = follow_slot(&regs, slot, false, false);
	store(reading, &regs);
	reading->word += !lesson.key.from;
	reading->from =
		!lesson.key.from && lesson.key.word & reader->open_flag ? lesson.key.word : 0;
	reading->last_tally = slot->tally;
	return make_room(standing) ? PDX_OK : pdx_fail_memory(err);
}

static enum pdx_status read_words(struct reading *reading, struct pdx_error *err)
{
	struct pdx_journal_reader *reader = reading->reader;

	for (;;) {
		PDX_TRY(keep_to_budget(reading, err));
		(reader->paced ? follow_with_paces : follow_without_paces)(reading);
		if (reading->word == reading->end)
			return PDX_OK;
		PDX_TRY(*reading->word & PDX_PT_PACE ? show_activity(reading, err)
						     : take_word(reading, err));
	}
}

static enum pdx_status find_thread(struct reading *reading, bool *lost, struct pdx_error *err)
{
	struct pdx_journal_reader *reader = reading->reader;
	struct pdx_call_stack *stack =
		pdx_states_find_thread(&reader->states, reading->stretch, reading->stream);

	if (!stack ||
	    (!stack->cookie &&
	     !pdx_vec_push(&reader->threads,
			   (struct pdx_read_thread){ .absence.tid = reading->stretch->task->tid })))
		return pdx_fail_memory(err);
	if (!stack->cookie)
		stack->cookie = (uint32_t)reader->threads.count;
	reading->thread = &reader->threads.items[stack->cookie - 1];
	*lost = reading->thread->breaks != stack->breaks;
	reading->thread->breaks = stack->breaks;
	return make_room(&reading->thread->standing) ? PDX_OK : pdx_fail_memory(err);
}

static enum pdx_status resume_clock(struct reading *reading, bool lost, struct pdx_error *err)
{
	struct pdx_journal_reader *reader = reading->reader;
	struct pdx_read_thread *thread = reading->thread;
	bool selected = reading->context != PDX_FILTERED_OUT;

	reader->pace.end = reader->shown_time = reading->stretch->time;
	thread->absence.placed &= !lost;
	if (lost)
		pdx_stopwatch_abandon(&thread->watch, &reader->counter->query->profile.durations);
	PDX_TRY(pdx_absence_end(&reader->absences, &thread->absence, reading->context,
				reading->stretch->time, err));
	thread->watch.cut |= !selected || thread->absence.doubtful;
	thread->watch.selected |= selected;
	return PDX_OK;
}

enum pdx_status pdx_journal_take(void *context, const struct pdx_pt_stretch *stretch, size_t stream,
				 const uint32_t *words, struct pdx_error *err)
{
	struct pdx_journal_reader *reader = context;
	struct reading reading = { .reader = reader,
				   .stretch = stretch,
				   .stream = stream,
				   .context = PDX_FILTERED_OUT,
				   .word = words + stretch->first,
				   .end = words + stretch->end,
				   .last_tally = UINT32_MAX };
	bool clocked = reader->paced && reader->timed, lost = false;

	if (stretch->selected)
		PDX_TRY(pdx_counter_context(
			reader->counter, stretch->task, PDX_TRACE_EVENT,
			reader->counter->recording->trace.streams.items[stream].cpu,
			&reading.context, err));
	PDX_TRY(find_thread(&reading, &lost, err));
	pdx_states_begin_stretch(&reader->states, &reading.thread->standing, stretch,
				 reading.context, lost);
	if (reader->states.out_of_memory)
		return pdx_fail_memory(err);
	if (clocked)
		PDX_TRY(resume_clock(&reading, lost, err));
	reader->undrained_words += stretch->end - stretch->first;
	PDX_TRY(read_words(&reading, err));
	if (!clocked)
		return PDX_OK;
	note_position(&reading);
	reading.thread->absence.time = reader->pace.end;
	reader->pace.nanoseconds += reader->pace.end - stretch->time;
	return show_activity(&reading, err);
}

enum pdx_status pdx_journal_finish(void *context, struct pdx_error *err)
{
	struct pdx_journal_reader *reader = context;

	pdx_vec_each (thread, &reader->threads) {
		pdx_stopwatch_abandon(&thread->watch, &reader->counter->query->profile.durations);
		PDX_TRY(pdx_absence_finish(&reader->absences, &thread->absence, err));
	}
	return drain(reader, err);
}
