#include "pt/count/transitions.h"

#include "pt/packet/rules.h"

_Static_assert(sizeof(struct pdx_pt_transition) == 32, "a transition lies within one cache line");

#define UNUSED UINT32_MAX /* as the repeats of a transition */

/* A sparse table keeps probing, and so mispredicted branches, rare. */
enum { FIRST_SLOTS = 1 << 16, MOST_SLOTS = 1 << 20, GROWTH = 2 };
enum { SLOTS_PER_TRANSITION = 4, SPARE_SLOTS = PDX_PT_TOKEN_SLOTS + 64 };
enum { MOST_TRANSITION_BLOCKS = 255, PREFETCH_DISTANCE = 8 };

/* The outcomes in a TNT token, which are taken from the highest down. */
struct outcomes {
	unsigned bits, count;
};

static struct outcomes outcomes_of(unsigned token)
{
	return (struct outcomes){ token >> 1, token == PDX_PT_TIP_TOKEN
						      ? 0
						      : 30 - (unsigned)__builtin_clz(token) };
}

static bool next_outcome(const struct outcomes *outcomes)
{
	return outcomes->bits >> (outcomes->count - 1) & 1;
}

static uint8_t token_of(struct outcomes outcomes)
{
	unsigned stop = 1U << outcomes.count;

	return outcomes.count ? (uint8_t)((stop | (outcomes.bits & (stop - 1))) << 1)
			      : PDX_PT_NO_TOKEN;
}

/* A transition being followed through the graph. */
struct path {
	const struct pdx_pt_transitions *transitions;
	struct pdx_block
		*block; /* the next to run; NULL after a return from the transition's depth */
	struct outcomes outcomes;
	struct pdx_block *pushes[PDX_PT_TRANSITION_PUSHES];
	int depth;
	bool taken; /* the block just passed ended in a taken branch */
};

static unsigned token_in(uint32_t key)
{
	return key * PDX_HASH_INVERSE & 0xff;
}

static struct path path_of(const struct pdx_pt_transitions *transitions, uint32_t key)
{
	return (struct path){ .transitions = transitions,
			      .block = pdx_graph_at(transitions->graph, pdx_pt_block_index(key)),
			      .outcomes = outcomes_of(token_in(key)) };
}

static inline struct pdx_block *successor(const struct path *path, bool taken)
{
	struct pdx_block *block = path->block, *next = block->next[taken];

	if (!next && pdx_block_stays(block, taken)) {
		next = pdx_graph_follow(path->transitions->graph, block, taken);
		path->transitions->sums->out_of_memory |= !next;
	}
	return next && next->index < PDX_PT_MOST_BLOCKS ? next : NULL;
}

/* Passes one block. False, with the path unchanged, if that cannot be part of a transition. */
static inline __attribute__((always_inline)) bool pass_block(struct path *path)
{
	const struct pdx_block *block = path->block;
	bool has_outcome = path->outcomes.count > 0, pushes = pdx_block_pushes(block);
	bool taken = block->branch != PDX_INSN_NO_BRANCH;
	struct pdx_block *next = NULL, *pushed = pushes ? successor(path, false) : NULL;

	if (block->fault || (pushes && (!pushed || path->depth == PDX_PT_TRANSITION_PUSHES)))
		return false;
	if (has_outcome && block->branch > PDX_INSN_CALL &&
	    !pdx_pt_takes_outcome(path->transitions->config, block->branch))
		return false;
	if (block->branch <= PDX_INSN_CONDITIONAL) {
		bool conditional = block->branch == PDX_INSN_CONDITIONAL;

		if (conditional && !has_outcome)
			return false;
		if (conditional)
			taken = next_outcome(&path->outcomes);
		next = successor(path, taken);
		if (!next)
			return false;
		path->outcomes.count -= conditional;
	} else if (block->branch == PDX_INSN_RETURN) {
		if (has_outcome && !next_outcome(&path->outcomes))
			return false;
		path->outcomes.count -= has_outcome;
		next = --path->depth >= 0 ? path->pushes[path->depth] : NULL;
	}
	if (pushes)
		path->pushes[path->depth++] = pushed;
	path->block = next;
	path->taken = taken;
	return true;
}

/* Makes the transition end where the path is, after `blocks` of which the last is `last`. */
static inline void end_here(struct pdx_pt_transition *transition, const struct path *path,
			    const struct pdx_block *last, unsigned blocks, bool tip)
{
	transition->end = pdx_pt_id_of(tip || !path->block ? last : path->block);
	transition->block_count = (uint8_t)blocks;
	transition->returns = path->depth < 0;
	transition->push_count = (uint8_t)PDX_MAX(path->depth, 0);
	transition->rest = token_of(path->outcomes);
	for (int i = 0; i < path->depth; i++)
		transition->pushes[i] = pdx_pt_id_of(path->pushes[i]);
}

/*
 * A TNT transition may stop early and leave outcomes over; a TIP's must reach the branch that needs
 * it.
 */
static bool work_out(const struct pdx_pt_transitions *transitions, bool tip,
		     struct pdx_pt_transition *transition)
{
	struct path path = path_of(transitions, transition->key);
	unsigned blocks = 0;

	for (bool done = false; !done && blocks < MOST_TRANSITION_BLOCKS;) {
		const struct pdx_block *block = path.block;

		if (!pass_block(&path))
			break;
		blocks++;
		if (block->branch >= PDX_INSN_CONDITIONAL) {
			end_here(transition, &path, block, blocks, tip);
			done = tip || !path.outcomes.count || !path.block;
		}
	}
	return transition->block_count > 0;
}

static void drain_transition(struct pdx_pt_transitions *transitions,
			     struct pdx_pt_transition *transition)
{
	struct path path = path_of(transitions, transition->key);
	struct pdx_pt_sums *sums = transitions->sums;
	bool tip = !path.outcomes.count;
	uint32_t count = transition->repeats + 1;

	for (unsigned left = transition->block_count; count && left && path.block; left--) {
		const struct pdx_block *block = path.block;

		pdx_pt_sums_add(sums, block, count);
		pass_block(&path);
		/* The fast path has counted a last branch whose target varies. */
		if (sums->edges && path.taken && path.block && !(tip && left == 1))
			pdx_edges_add(sums->edges,
				      (struct pdx_code_edge_key){ block->index, path.block->index,
								  sums->owner },
				      count);
	}
	transition->repeats = UNUSED;
}

void pdx_pt_transitions_drain(struct pdx_pt_transitions *transitions)
{
	for (size_t i = 0; i < transitions->touched_count; i++) {
		if (i + PREFETCH_DISTANCE < transitions->touched_count)
			__builtin_prefetch(transitions->touched[i + PREFETCH_DISTANCE]);
		drain_transition(transitions, transitions->touched[i]);
	}
	transitions->touched_count = 0;
}

/* Without the spare ones. */
static size_t slot_count(const struct pdx_pt_transitions *transitions)
{
	return transitions->slot_mask / sizeof(*transitions->slots) + 1;
}

/* Gives `transitions` an empty table, without freeing the one that it had. */
static bool allocate(struct pdx_pt_transitions *transitions, size_t count)
{
	struct pdx_pt_transition *slots = pdx_slots_new((count + SPARE_SLOTS) * sizeof(*slots));
	struct pdx_pt_transition **touched = calloc(count / SLOTS_PER_TRANSITION, sizeof(*touched));

	if (!slots || !touched) {
		free(slots);
		free(touched);
		transitions->sums->out_of_memory = true;
		return false;
	}
	transitions->slots = slots;
	transitions->touched = touched;
	transitions->slot_mask = (uint32_t)((count - 1) * sizeof(*transitions->slots));
	transitions->count = transitions->touched_count = 0;
	return true;
}

/* The last slot stays free, which ends every probe. */
static bool insert(struct pdx_pt_transitions *transitions,
		   const struct pdx_pt_transition *transition)
{
	unsigned token = token_in(transition->key);
	pdx_pt_block_id id = pdx_pt_id_numbered(pdx_pt_id_number(transition->key));
	size_t offset = pdx_pt_block_offset(transitions, id) + pdx_pt_token_offset(token);
	struct pdx_pt_transition *slot = &transitions->slots[offset / sizeof(*slot)];

	while (slot->key)
		slot++;
	if (slot + 1 == transitions->slots + slot_count(transitions) + SPARE_SLOTS)
		return false;
	*slot = *transition;
	slot->end_offset = pdx_pt_block_offset(transitions, slot->end);
	transitions->count++;
	if (transition->repeats != UNUSED)
		transitions->touched[transitions->touched_count++] = slot;
	return true;
}

/* The table grows up to a limit, and there starts afresh. */
static bool make_room(struct pdx_pt_transitions *transitions)
{
	size_t count = slot_count(transitions);

	if (count == MOST_SLOTS)
		pdx_pt_transitions_drain(transitions);

	struct pdx_pt_transitions old = *transitions;

	if (!allocate(transitions, PDX_MIN(GROWTH * count, MOST_SLOTS)))
		return false;
	for (size_t slot = 0; count < MOST_SLOTS && slot < count + SPARE_SLOTS; slot++)
		if (old.slots[slot].key && !insert(transitions, &old.slots[slot]))
			drain_transition(transitions, &old.slots[slot]);
	pdx_pt_transitions_fini(&old);
	return true;
}

bool pdx_pt_transitions_learn(struct pdx_pt_transitions *transitions, pdx_pt_block_id id,
			      unsigned token)
{
	struct pdx_pt_transition transition = { .key = pdx_pt_transition_key(id, token),
						.repeats = UNUSED };

	return pdx_pt_is_block(id) &&
	       work_out(transitions, token == PDX_PT_TIP_TOKEN, &transition) &&
	       (transitions->count < slot_count(transitions) / SLOTS_PER_TRANSITION ||
		make_room(transitions)) &&
	       insert(transitions, &transition);
}

bool pdx_pt_transitions_init(struct pdx_pt_transitions *transitions, struct pdx_graph *graph,
			     struct pdx_pt_sums *sums)
{
	*transitions = (struct pdx_pt_transitions){ .graph = graph,
						    .sums = sums,
						    .config = &sums->sink->request->trace->config };
	return allocate(transitions, FIRST_SLOTS);
}

void pdx_pt_transitions_fini(struct pdx_pt_transitions *transitions)
{
	free(transitions->slots);
	free(transitions->touched);
}
