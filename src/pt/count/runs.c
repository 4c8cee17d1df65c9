#include "pt/count/runs.h"

#include "pt/packet/rules.h"

_Static_assert((uint32_t)(PDX_PT_HASH *PDX_PT_UNHASH) == 1, "the constants are inverses");
_Static_assert(sizeof(struct pdx_pt_run) == 32, "a run lies within one cache line");

/* A sparse table keeps probing, and so mispredicted branches, rare. */
enum { FIRST_SLOTS = 1 << 16, MOST_SLOTS = 1 << 20, GROWTH = 2 };
enum { SLOTS_PER_RUN = 4, SPARE_SLOTS = 64 };
enum { CACHE_LINE = 64, MOST_RUN_BLOCKS = 255 };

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

/* A run being followed through the graph. */
struct path {
	struct pdx_graph *graph;
	const struct pdx_pt_config *config;
	struct pdx_block *block; /* the next to run; NULL after a return from the run's depth */
	struct outcomes outcomes;
	struct pdx_block *pushes[PDX_PT_RUN_PUSHES];
	int depth;
	bool taken; /* the block just passed ended in a taken branch */
};

static struct path path_of(const struct pdx_pt_runs *runs, uint32_t key)
{
	return (struct path){ .graph = runs->graph,
			      .config = &runs->sums->sink->request->trace->config,
			      .block = pdx_graph_at(runs->graph, pdx_pt_block_index(key)),
			      .outcomes = outcomes_of(key * PDX_PT_UNHASH & 0xff) };
}

static struct pdx_block *successor(const struct path *path, bool taken)
{
	struct pdx_block *block = path->block, *next = block->next[taken];

	if (!next && pdx_block_stays(block, taken))
		next = pdx_graph_follow(path->graph, block, taken);
	return next && next->index < PDX_PT_MOST_BLOCKS ? next : NULL;
}

/* Passes one block. False, with the path unchanged, if that cannot be part of a run. */
static bool pass_block(struct path *path)
{
	const struct pdx_block *block = path->block;
	bool has_outcome = path->outcomes.count > 0, pushes = pdx_block_pushes(block);
	bool taken = block->branch != PDX_INSN_NO_BRANCH;
	struct pdx_block *next = NULL, *pushed = pushes ? successor(path, false) : NULL;

	if (block->fault || (pushes && (!pushed || path->depth == PDX_PT_RUN_PUSHES)))
		return false;
	if (has_outcome && block->branch > PDX_INSN_CALL &&
	    !pdx_pt_takes_outcome(path->config, block->branch))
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

/* A TNT run may stop early and leave outcomes over; a TIP's must reach the branch that needs it. */
static bool work_out(const struct pdx_pt_runs *runs, bool tip, struct pdx_pt_run *run)
{
	struct path path = path_of(runs, run->key), kept = path;
	unsigned blocks = 0;

	for (bool done = false; !done && blocks < MOST_RUN_BLOCKS;) {
		const struct pdx_block *block = path.block;

		if (!pass_block(&path))
			break;
		blocks++;
		if (block->branch >= PDX_INSN_CONDITIONAL) {
			kept = path;
			run->end = pdx_pt_place_of(tip || !path.block ? block : path.block);
			run->block_count = (uint8_t)blocks;
			done = tip || !path.outcomes.count || !path.block;
		}
	}
	run->stack_change = (int8_t)kept.depth;
	run->rest = token_of(kept.outcomes);
	for (int i = 0; i < kept.depth; i++)
		run->pushes[i] = pdx_pt_place_of(kept.pushes[i]);
	return run->block_count > 0;
}

static void drain_run(struct pdx_pt_runs *runs, struct pdx_pt_run *run)
{
	struct path path = path_of(runs, run->key);
	struct pdx_pt_sums *sums = runs->sums;
	bool tip = !path.outcomes.count;

	for (unsigned left = run->block_count; run->count && left && path.block; left--) {
		const struct pdx_block *block = path.block;

		pdx_pt_sums_add(sums, block, run->count);
		pass_block(&path);
		/* The fast path has counted a last branch whose target varies. */
		if (sums->edges && path.taken && path.block && !(tip && left == 1))
			pdx_edges_add(sums->edges,
				      (struct pdx_edge_key){ block->index, path.block->index,
							     sums->owner },
				      run->count);
	}
	run->count = 0;
}

void pdx_pt_runs_drain(struct pdx_pt_runs *runs)
{
	for (size_t i = 0; i < runs->touched_count; i++)
		drain_run(runs, runs->touched[i]);
	runs->touched_count = 0;
}

/* Without the spare ones. */
static size_t slot_count(const struct pdx_pt_runs *runs)
{
	return runs->slot_mask / sizeof(*runs->slots) + 1;
}

/* Gives `runs` an empty table, without freeing the one that it had. */
static bool allocate(struct pdx_pt_runs *runs, size_t count)
{
	size_t size = (count + SPARE_SLOTS) * sizeof(*runs->slots);
	struct pdx_pt_run **touched = calloc(count / SLOTS_PER_RUN, sizeof(*touched));
	void *slots;

	if (!touched || posix_memalign(&slots, CACHE_LINE, size)) {
		free(touched);
		return false;
	}
	runs->slots = memset(slots, 0, size);
	runs->touched = touched;
	runs->slot_mask = (uint32_t)((count - 1) * sizeof(*runs->slots));
	runs->count = runs->touched_count = 0;
	return true;
}

/* The last slot stays free, which ends every probe. */
static bool insert(struct pdx_pt_runs *runs, const struct pdx_pt_run *run)
{
	struct pdx_pt_run *slot = pdx_pt_first_slot(runs->slots, runs->slot_mask, run->key);

	while (slot->key)
		slot++;
	if (slot + 1 == runs->slots + slot_count(runs) + SPARE_SLOTS)
		return false;
	*slot = *run;
	runs->count++;
	if (run->count)
		runs->touched[runs->touched_count++] = slot;
	return true;
}

/* The table grows up to a limit, and there starts afresh. */
static bool make_room(struct pdx_pt_runs *runs)
{
	size_t count = slot_count(runs);

	if (count == MOST_SLOTS)
		pdx_pt_runs_drain(runs);

	struct pdx_pt_runs old = *runs;

	if (!allocate(runs, PDX_MIN(GROWTH * count, MOST_SLOTS)))
		return false;
	for (size_t slot = 0; count < MOST_SLOTS && slot < count + SPARE_SLOTS; slot++)
		if (old.slots[slot].key && !insert(runs, &old.slots[slot]))
			drain_run(runs, &old.slots[slot]);
	pdx_pt_runs_fini(&old);
	return true;
}

bool pdx_pt_runs_learn(struct pdx_pt_runs *runs, pdx_pt_place place, unsigned token)
{
	struct pdx_pt_run run = { .key = pdx_pt_run_key(place, token) };

	return pdx_pt_is_block(place) && work_out(runs, token == PDX_PT_TIP_TOKEN, &run) &&
	       (runs->count < slot_count(runs) / SLOTS_PER_RUN || make_room(runs)) &&
	       insert(runs, &run);
}

bool pdx_pt_runs_init(struct pdx_pt_runs *runs, struct pdx_graph *graph, struct pdx_pt_sums *sums)
{
	*runs = (struct pdx_pt_runs){ .graph = graph, .sums = sums };
	return allocate(runs, FIRST_SLOTS);
}

void pdx_pt_runs_fini(struct pdx_pt_runs *runs)
{
	free(runs->slots);
	free(runs->touched);
}
