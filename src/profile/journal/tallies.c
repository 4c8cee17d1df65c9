#include "profile/journal/tallies.h"

_Static_assert(sizeof(struct pdx_tally_slot) == 32, "a slot lies within one cache line");

/* A sparse table keeps probing, and so mispredicted branches, rare. The largest fills to half. */
enum { FIRST_SLOTS = 1 << 15, MOST_SLOTS = 1 << 20, SLOTS_PER_TALLY = 3 };

static size_t slot_count(const struct pdx_tallies *tallies)
{
	return tallies->mask / sizeof(*tallies->slots) + 1;
}

bool pdx_tallies_init(struct pdx_tallies *tallies)
{
	*tallies =
		(struct pdx_tallies){ .slots = pdx_slots_new(FIRST_SLOTS * sizeof(*tallies->slots)),
				      .mask = (FIRST_SLOTS - 1) * sizeof(*tallies->slots) };
	return tallies->slots;
}

void pdx_tallies_fini(struct pdx_tallies *tallies)
{
	free(tallies->slots);
	pdx_vec_fini(&tallies->list);
	pdx_vec_fini(&tallies->callers);
	pdx_arena_fini(&tallies->arrivals);
}

bool pdx_tallies_are_full(const struct pdx_tallies *tallies)
{
	return tallies->list.count >= MOST_SLOTS / 2;
}

static bool should_grow(const struct pdx_tallies *tallies)
{
	return slot_count(tallies) < MOST_SLOTS &&
	       tallies->used_slots >= slot_count(tallies) / SLOTS_PER_TALLY;
}

static bool grow(struct pdx_tallies *tallies)
{
	struct pdx_tally_slot *slots = pdx_slots_new(2 * slot_count(tallies) * sizeof(*slots));
	uint32_t mask = tallies->mask << 1 | tallies->mask;

	if (!slots)
		return false;
	for (const struct pdx_tally_slot *old = tallies->slots;
	     old < tallies->slots + slot_count(tallies); old++)
		if (old->key.state)
			*pdx_tally_probe(slots, mask, old->key, true) = *old;
	free(tallies->slots);
	tallies->slots = slots;
	tallies->mask = mask;
	return true;
}

/* The open branch of one move, to the start of another. NULL if memory ran out. */
static const struct pdx_outline *outline_arrival(struct pdx_tallies *tallies,
						 struct pdx_outlines *outlines, uint32_t open_move,
						 uint32_t to)
{
	const struct pdx_outline *open = pdx_outline_of(outlines, open_move);
	struct pdx_outline *outline = pdx_arena_alloc(
		&tallies->arrivals, 1, sizeof(*outline) + 2 * sizeof(*outline->steps));

	if (!open || !outline)
		return NULL;

	struct pdx_outline_step *branch = outline->steps;

	*branch = open->steps[open->step_count - 1];
	branch->at = branch->last;
	branch->count = 0;
	branch->moves_stack = pdx_branch_moves_stack(branch, pdx_place_at(outlines, to));
	branch[1] = (struct pdx_outline_step){ .at = to, .last = to };
	outline->step_count = 2;
	outline->bits = open->bits;
	outline->moves_stack = branch->moves_stack;
	return outline;
}

static uint8_t sides_of(const struct pdx_outlines *outlines, const struct pdx_outline *outline,
			const pdx_callers *callers)
{
	uint8_t sides = 0;

	for (unsigned i = 0; outlines->timed_function && i < outline->step_count; i++)
		sides |= pdx_step_is_timed(outlines, &outline->steps[i], callers[i])
				 ? PDX_INSIDE_TIMED
				 : PDX_OUTSIDE_TIMED;
	return sides;
}

static uint32_t usual_landing(const struct pdx_states *states, const struct pdx_outline *outline,
			      uint32_t word, pdx_state_id next)
{
	const struct pdx_outline_step *last = &outline->steps[outline->step_count - 1];

	if (!(word & PDX_PT_OPEN) || last->flags || states->outlines->timed_function ||
	    (states->edges && !states->by_function))
		return PDX_NO_PLACE;
	if (!(word & PDX_PT_RETURNS))
		return outline->jumps_within;
	return last->branch == PDX_INSN_RETURN ? pdx_state_at(&states->known, next)->return_to
					       : PDX_NO_PLACE;
}

struct pdx_tally_slot *pdx_tallies_learn(struct pdx_tallies *tallies, struct pdx_states *states,
					 struct pdx_lesson *lesson)
{
	const struct pdx_state *state = pdx_state_at(&states->known, lesson->key.state);
	const struct pdx_outline *outline =
		pdx_outline_of(states->outlines, pdx_pt_word_move(lesson->key.word));

	if (outline && lesson->key.from)
		outline = outline_arrival(tallies, states->outlines,
					  pdx_pt_word_move(lesson->key.from), outline->steps->at);
	if (!outline ||
	    !pdx_vec_reserve(&tallies->callers, tallies->callers.count + outline->step_count) ||
	    !pdx_vec_push(
		    &tallies->list,
		    (struct pdx_tally){ .insn_count = outline->insn_count,
					.outline = outline,
					.context = state->context,
					.first_callers = (uint32_t)tallies->callers.count }) ||
	    (should_grow(tallies) && !grow(tallies)))
		return NULL;

	pdx_callers *callers = tallies->callers.items + tallies->callers.count;
	struct pdx_change change = pdx_states_move(states, lesson->standing, lesson->stretch,
						   lesson->stream, outline, callers);
	struct pdx_tally_slot *slot =
		change.repeatable
			? pdx_tally_probe(tallies->slots, tallies->mask, lesson->key, true)
			: &lesson->once;

	if (states->out_of_memory)
		return NULL;
	*slot = (struct pdx_tally_slot){ .key = lesson->key,
					 .next = change.next,
					 .depth = change.depth,
					 .changes_state =
						 change.depth || change.next != lesson->key.state,
					 .tally = (tallies->list.count - 1) % MOST_SLOTS };
	memcpy(slot->saved, change.saved, sizeof(slot->saved));
	if (!slot->changes_state && !lesson->key.from)
		slot->usual_landing = usual_landing(states, outline, lesson->key.word, change.next);
	tallies->callers.count += outline->step_count;
	tallies->used_slots += change.repeatable;
	pdx_vec_last(&tallies->list)->count = !change.repeatable;
	pdx_vec_last(&tallies->list)->sides = sides_of(states->outlines, outline, callers);
	lesson->breaks = change.breaks;
	return slot;
}

void pdx_tallies_gather(struct pdx_tallies *tallies)
{
	for (struct pdx_tally_slot *slot = tallies->slots; tallies->used_slots; slot++) {
		if (!slot->key.state)
			continue;
		tallies->list.items[slot->tally].count = slot->count;
		slot->key.state = 0;
		tallies->used_slots--;
	}
}

void pdx_tallies_clear(struct pdx_tallies *tallies)
{
	tallies->list.count = tallies->callers.count = 0;
	pdx_arena_fini(&tallies->arrivals);
}
