/*
 * Each block has two ends. Ends that edges join form a junction, at which the blocks that arrive
 * ran as often as those that leave. With blocks as the arcs between junctions, the counts on a
 * spanning tree follow from all the others. So the tree is made of the least certain blocks.
 */
#include "lifter/balance.h"

struct junction {
	uint32_t joined, tree; /* union-find: of the ends, and then of the tree's parts */
	uint32_t arcs, arc;    /* how many in the tree are unsolved, and the XOR of their blocks */
	uint64_t surplus;      /* what is known to arrive, less what leaves; it may wrap */
};

struct arc {
	uint64_t confidence;
	uint32_t block;
};

static uint32_t junction_of(struct junction *all, uint32_t end)
{
	while (all[end].joined != end)
		end = all[end].joined = all[all[end].joined].joined;
	return end;
}

static uint32_t tree_of(struct junction *all, uint32_t junction)
{
	while (all[junction].tree != junction)
		junction = all[junction].tree = all[all[junction].tree].tree;
	return junction;
}

static struct junction *top(struct junction *all, uint32_t block)
{
	return &all[junction_of(all, 2 * block)];
}

static struct junction *bottom(struct junction *all, uint32_t block)
{
	return &all[junction_of(all, 2 * block + 1)];
}

static int compare_arcs(const void *a, const void *b)
{
	const struct arc *left = a, *right = b;

	return left->confidence != right->confidence
		       ? PDX_COMPARE(left->confidence, right->confidence)
		       : PDX_COMPARE(left->block, right->block);
}

static void settle(struct junction *all, uint32_t block, uint64_t count)
{
	top(all, block)->surplus -= count;
	bottom(all, block)->surplus += count;
}

static void plant(struct junction *all, uint32_t block, const struct pdx_block_estimate *estimate)
{
	struct junction *ends[] = { top(all, block), bottom(all, block) };
	uint32_t a = tree_of(all, ends[0]->joined), b = tree_of(all, ends[1]->joined);

	if (a == b || estimate->confidence >= PDX_CERTAIN) {
		settle(all, block, estimate->count);
		return;
	}
	all[a].tree = b;
	for (size_t i = 0; i < PDX_COUNT(ends); i++) {
		ends[i]->arcs++;
		ends[i]->arc ^= block;
	}
}

/* Solves the one arc that is left at a junction, and goes on at its other end. */
static void prune(struct junction *all, struct junction *leaf, struct pdx_block_estimate *estimates)
{
	while (leaf->arcs == 1) {
		uint32_t block = leaf->arc;
		bool leaves = top(all, block) == leaf;
		uint64_t count = leaves ? leaf->surplus : -leaf->surplus;

		if (count <= INT64_MAX)
			estimates[block].count = count;
		settle(all, block, estimates[block].count);
		leaf->arcs = 0;
		leaf = leaves ? bottom(all, block) : top(all, block);
		leaf->arcs--;
		leaf->arc ^= block;
	}
}

bool pdx_flow_balance(const struct pdx_flow *flow, struct pdx_block_estimate *estimates)
{
	uint32_t ends = 2 * flow->block_count;
	struct junction *all = calloc(ends, sizeof(*all));
	struct arc *arcs = calloc(flow->block_count, sizeof(*arcs));
	bool allocated = all && arcs;

	if (allocated) {
		for (uint32_t i = 0; i < ends; i++)
			all[i].joined = all[i].tree = i;
		pdx_vec_each (edge, &flow->edges) {
			uint32_t other = top(all, edge->to)->joined;

			bottom(all, edge->from)->joined = other;
		}
		for (uint32_t i = 0; i < flow->block_count; i++)
			arcs[i] = (struct arc){ estimates[i].confidence, i };
		qsort(arcs, flow->block_count, sizeof(*arcs), compare_arcs);
		for (uint32_t i = 0; i < flow->block_count; i++)
			plant(all, arcs[i].block, &estimates[arcs[i].block]);
		for (uint32_t i = 0; i < ends; i++)
			prune(all, &all[i], estimates);
	}
	free(all);
	free(arcs);
	return allocated;
}
