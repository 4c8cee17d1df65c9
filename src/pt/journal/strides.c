#include "pt/journal/strides.h"

#include "pt/packet/rules.h"

_Static_assert(sizeof(struct pdx_pt_stride) == 32, "a stride lies within one cache line");

/* A sparse table keeps probing, and so mispredicted branches, rare. */
enum { FIRST_SLOTS = 1 << 15, MOST_SLOTS = 1 << 20, SLOTS_PER_STRIDE = 3 };

static size_t slot_count(const struct pdx_pt_strides *strides)
{
	return strides->mask / sizeof(*strides->slots) + 1;
}

static bool allocate(struct pdx_pt_strides *strides, size_t count)
{
	size_t size = sizeof(*strides->slots);

	*strides = (struct pdx_pt_strides){ .slots = pdx_slots_new(count * size),
					    .mask = (uint32_t)((count - 1) * size) };
	return strides->slots;
}

bool pdx_pt_strides_clear(struct pdx_pt_strides *strides)
{
	free(strides->slots);
	return allocate(strides, FIRST_SLOTS);
}

static void insert(struct pdx_pt_strides *strides, const struct pdx_pt_stride *stride)
{
	size_t at = pdx_pt_stride_offset(stride->start, stride->tag) / sizeof(*stride);

	while (strides->slots[at % slot_count(strides)].tag)
		at++;
	strides->slots[at % slot_count(strides)] = *stride;
	strides->count++;
}

/* The table grows up to a limit, and there starts afresh. */
static bool make_room(struct pdx_pt_strides *strides)
{
	struct pdx_pt_strides old = *strides;
	size_t count = slot_count(&old);

	if (!allocate(strides, PDX_MIN(2 * count, MOST_SLOTS))) {
		*strides = old;
		return false;
	}
	for (size_t i = 0; count < MOST_SLOTS && i < count; i++)
		if (old.slots[i].tag)
			insert(strides, &old.slots[i]);
	free(old.slots);
	return true;
}

bool pdx_pt_strides_add(struct pdx_pt_strides *strides, const struct pdx_pt_stride *stride)
{
	if (strides->count >= slot_count(strides) / SLOTS_PER_STRIDE && !make_room(strides))
		return false;
	insert(strides, stride);
	return true;
}

/* A stride being followed through the graph. */
struct way {
	struct pdx_block *block; /* the next to run; NULL once a packet or the stack must tell */
	unsigned token;
	struct pdx_block *pushes[PDX_PT_STRIDE_PUSHES];
	int depth;
	unsigned step_count, insn_count;
};

struct pathfinder {
	struct pdx_graph *graph;
	const struct pdx_pt_config *config;
	uint64_t ip, bias;
	struct pdx_pt_step steps[PDX_PT_MOST_STEPS];
	bool out_of_memory;
};

static struct pdx_block *successor(struct pathfinder *finder, struct pdx_block *block, bool taken)
{
	uint64_t ip = pdx_block_successor(block, taken) + finder->bias;

	if (!pdx_block_stays(block, taken) || ip >> 32 != finder->ip >> 32)
		return NULL;

	struct pdx_block *next = pdx_graph_follow(finder->graph, block, taken);

	finder->out_of_memory |= !next;
	return next;
}

static bool fits_token(const struct pathfinder *finder, unsigned branch, unsigned token)
{
	if (branch < PDX_INSN_CONDITIONAL)
		return true;
	if (token == PDX_PT_TIP_TOKEN)
		return branch > PDX_INSN_CONDITIONAL && branch <= PDX_INSN_INDIRECT_CALL;
	return pdx_pt_takes_outcome(finder->config, branch) &&
	       (branch == PDX_INSN_CONDITIONAL || pdx_pt_first_outcome(token));
}

/* Passes one block. False, with the way unchanged, if that cannot be part of the stride. */
static bool pass_block(struct pathfinder *finder, struct way *way)
{
	struct pdx_block *block = way->block, *next = NULL, *pushed = NULL;
	bool taken = block->branch == PDX_INSN_CONDITIONAL ? pdx_pt_first_outcome(way->token)
							   : block->branch != PDX_INSN_NO_BRANCH;

	if (block->fault || !fits_token(finder, block->branch, way->token) ||
	    way->step_count + 1 == PDX_PT_MOST_STEPS ||
	    way->insn_count + block->insn_count > PDX_PT_MOST_STRIDE_INSNS)
		return false;
	if (pdx_block_pushes(block) &&
	    (way->depth == PDX_PT_STRIDE_PUSHES || !(pushed = successor(finder, block, false))))
		return false;
	if (block->branch <= PDX_INSN_CONDITIONAL && !(next = successor(finder, block, taken)))
		return false;
	if (block->branch == PDX_INSN_RETURN && --way->depth >= 0 && way->token != PDX_PT_TIP_TOKEN)
		next = way->pushes[way->depth];
	if (pushed)
		way->pushes[way->depth++] = pushed;
	if (block->branch >= PDX_INSN_CONDITIONAL)
		way->token = way->token == PDX_PT_TIP_TOKEN ? PDX_PT_NO_TOKEN
							    : pdx_pt_later_outcomes(way->token);
	finder->steps[way->step_count++] = (struct pdx_pt_step){
		.at = { block->code->binary, block->address },
		.lengths = block->lengths,
		.count = block->insn_count,
		.branches = taken,
		.branch = block->branch,
		.branch_length = block->lengths[block->insn_count - 1],
	};
	way->insn_count += block->insn_count;
	way->block = next;
	return true;
}

/*
 * Whether direct branches lead from a block to one that takes a packet. If they go in a circle,
 * strides that use up nothing would never end.
 */
static bool reaches_packet(struct pathfinder *finder, struct pdx_block *block)
{
	for (unsigned i = 0; i < PDX_PT_MOST_STEPS && block && !block->fault; i++) {
		if (block->branch >= PDX_INSN_CONDITIONAL)
			return true;
		block = successor(finder, block, block->branch != PDX_INSN_NO_BRANCH);
	}
	return false;
}

/* A stride ends at a branch that takes a packet. Only if it can reach none does it end sooner. */
static struct way find_way(struct pathfinder *finder, struct way way)
{
	struct way kept = { 0 };

	for (unsigned token = way.token; way.token && way.block && pass_block(finder, &way);
	     token = way.token)
		if (way.token != token)
			kept = way;
	return !kept.step_count && reaches_packet(finder, way.block) ? way : kept;
}

static uint32_t flags_of(const struct pathfinder *finder, const struct way *way)
{
	bool returns = !way->block && finder->steps[way->step_count - 1].branch == PDX_INSN_RETURN;

	return (way->block ? 0 : PDX_PT_OPEN) | (returns ? PDX_PT_RETURNS : 0) |
	       (way->depth > 0 ? PDX_PT_CALLS : 0);
}

bool pdx_pt_stride_work_out(struct pdx_pt_stride *stride, struct pdx_block *block,
			    struct pdx_graph *graph, const struct pdx_pt_config *config,
			    struct pdx_pt_move_cache *moves)
{
	struct pathfinder finder;
	unsigned token = stride->tag & UINT8_MAX;

	/* Zeroing the steps would take as long as all the rest. */
	finder.graph = graph;
	finder.config = config;
	finder.ip = pdx_pt_unhash_ip(stride->tag, stride->start);
	finder.bias = finder.ip - block->address;
	finder.out_of_memory = false;

	struct way way = find_way(&finder, (struct way){ .block = block, .token = token });

	if (!way.step_count || finder.out_of_memory)
		return !finder.out_of_memory;
	if (way.block) {
		stride->end = pdx_pt_hash_ip(way.block->address + finder.bias);
		finder.steps[way.step_count++] =
			(struct pdx_pt_step){ .at = { block->code->binary, way.block->address } };
	}
	for (int i = 0; i < way.depth; i++)
		stride->pushes[i] = (uint32_t)(way.pushes[i]->address + finder.bias);
	stride->insn_count = (uint16_t)way.insn_count;
	stride->stack_change = (int8_t)way.depth;
	stride->rest = (uint8_t)way.token;
	if (!pdx_pt_move_number(moves, finder.steps, way.step_count, (unsigned)block->code->bits,
				token, &stride->word))
		return false;
	stride->word |= flags_of(&finder, &way);
	return true;
}
