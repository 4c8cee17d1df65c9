#include "support/ptsynth/code.h"

enum { PATIENCE = 2500, MAX_RECURSION = 140, LONGJMP_RARITY = 400 };

static void push(struct walker *walker, struct place place)
{
	blob_add(&walker->stack, &place, sizeof(place));
}

static struct place pop(struct walker *walker)
{
	walker->stack.size -= sizeof(struct place);
	return ITEMS(walker->stack, struct place)[ITEM_COUNT(walker->stack, struct place)];
}

static struct mapping *pick_mapping(struct walker *walker, struct mapping *from)
{
	const struct space *space = walker->space;

	if (!space)
		return from;

	return space->mappings[roll(walker->dice, 0, space->mapping_count - 1)];
}

/* A function that a near branch in `from` can reach. */
static struct place pick_function(struct walker *walker, struct mapping *from)
{
	struct mapping *to = pick_mapping(walker, from);

	if (to->image->is_32_bit != from->image->is_32_bit)
		to = from;
	size_t index = walker->patience ? roll(walker->dice, 0, to->image->callable_count - 1) : 0;

	return place_at(to, to->image->symbols[index].address);
}

static bool is_taken(struct walker *walker, const struct insn *branch)
{
	if (branch->role == ROLE_HOT_LOOP)
		return ++walker->turns % walker->options->hot_loop != 0;
	if (branch->role == ROLE_RECURSION) {
		if (!walker->recursions)
			walker->recursions = roll(walker->dice, 1, MAX_RECURSION);
		return !--walker->recursions;
	}
	if (branch->role == ROLE_LOOP && !walker->patience)
		return false;
	return roll(walker->dice, 1, 100) <= branch->taken_percent;
}

static struct place follow_return(struct walker *walker, struct place here)
{
	struct place caller = pop(walker);

	if (here.insn->role == ROLE_RETPOLINE)
		return pick_function(walker, here.mapping);
	if (!walker->space || walker->options->orderly ||
	    (walker->patience && !one_in(walker->dice, LONGJMP_RARITY)))
		return caller;
	struct mapping *program = walker->space->mappings[0];

	if (program->image->is_32_bit != here.mapping->image->is_32_bit)
		return caller;
	walker->stack.size = 0;
	return place_at(program, program->image->landing);
}

struct place walker_next(struct walker *walker, struct place here)
{
	const struct insn *insn = here.insn;
	struct place after = place_at(here.mapping, insn->address + insn->size);

	if (insn->address == here.mapping->image->landing ||
	    (walker->space && insn->address == here.mapping->image->entry))
		walker->patience = PATIENCE;
	else if (walker->patience)
		walker->patience--;

	switch (insn->kind) {
	case SYNTH_COND:
		return is_taken(walker, insn) ? place_at(here.mapping, insn->target) : after;
	case SYNTH_CALL:
		if (insn->target != insn->address + insn->size)
			push(walker, after);
		return place_at(here.mapping, insn->target);
	case SYNTH_JUMP:
		return place_at(here.mapping, insn->target);
	case SYNTH_CALL_INDIRECT:
		push(walker, after);
		return pick_function(walker, here.mapping);
	case SYNTH_JUMP_INDIRECT:
		if (insn->role != ROLE_SWITCH)
			return pick_function(walker, here.mapping);
		return place_at(here.mapping,
				insn->target + SWITCH_CASE_BYTES *
						       roll(walker->dice, 0, SWITCH_CASES - 1));
	case SYNTH_RETURN:
		return follow_return(walker, here);
	case SYNTH_FAR_CALL: {
		struct mapping *to =
			walker->patience ? pick_mapping(walker, here.mapping) : here.mapping;

		push(walker, after);
		return place_at(to, to->image->gate);
	}
	case SYNTH_FAR_RETURN:
		return pop(walker);
	case SYNTH_SYSCALL:
		return insn->role == ROLE_SIGRETURN ? pop(walker) : after;
	default:
		return after;
	}
}

struct place walker_signal(struct walker *walker, struct place resume)
{
	struct mapping *program = walker->space->mappings[0];

	push(walker, resume);
	push(walker, place_at(program, program->image->restorer));
	return pick_function(walker, program);
}
