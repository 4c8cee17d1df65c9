/* Dominators follow Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm". */
#include "code/loops.h"

#define UNSEEN UINT32_MAX

struct node {
	uint32_t root;	    /* from which it was first reached */
	uint32_t finished;  /* its place in the postorder */
	uint32_t dominator; /* the nearest; a root's is itself */
	uint32_t next_successor;
	uint32_t first_predecessor, predecessor_count;
};

struct finder {
	const struct pdx_function_graph *graph;
	struct pdx_loop_nest *nest;
	struct node *nodes;
	uint32_t *postorder, *predecessors;
	uint32_t *pending; /* a stack with room for every edge and block */
	uint32_t count;
};

static const uint32_t *successors_of(const struct finder *finder, uint32_t block, uint32_t *count)
{
	const struct pdx_basic_block *own = &finder->graph->blocks.items[block];

	*count = own->successor_count;
	return *count ? &finder->graph->successors.items[own->first_successor] : NULL;
}

static void visit(struct finder *finder, uint32_t root, uint32_t *finished)
{
	size_t depth = 0;

	finder->nodes[root].root = finder->nodes[root].dominator = root;
	finder->pending[depth++] = root;
	while (depth) {
		uint32_t block = finder->pending[depth - 1], count;
		const uint32_t *successors = successors_of(finder, block, &count);
		struct node *node = &finder->nodes[block];

		if (node->next_successor == count) {
			node->finished = *finished;
			finder->postorder[(*finished)++] = block;
			depth--;
			continue;
		}

		uint32_t next = successors[node->next_successor++];

		if (finder->nodes[next].root == UNSEEN) {
			finder->nodes[next].root = root;
			finder->pending[depth++] = next;
		}
	}
}

/*
 * What the entry does not lead to, such as padding and exception handlers, gets roots of its own.
 * Its edges into code that was reached before are left out: they would break that code's loops.
 */
static void order_blocks(struct finder *finder)
{
	uint32_t finished = 0;

	for (uint32_t i = 0; i < finder->count; i++)
		finder->nodes[i] = (struct node){ .root = UNSEEN, .dominator = UNSEEN };
	for (uint32_t i = 0; i < finder->count; i++)
		if (finder->nodes[i].root == UNSEEN)
			visit(finder, i, &finished);
}

static void list_predecessors(struct finder *finder)
{
	const struct pdx_function_graph *graph = finder->graph;
	uint32_t first = 0, count;

	pdx_vec_each (successor, &graph->successors)
		finder->nodes[*successor].predecessor_count++;
	for (struct node *node = finder->nodes; node < finder->nodes + finder->count; node++) {
		node->first_predecessor = first;
		first += node->predecessor_count;
		node->predecessor_count = 0;
	}
	for (uint32_t block = 0; block < finder->count; block++) {
		const uint32_t *successors = successors_of(finder, block, &count);

		for (uint32_t i = 0; i < count; i++) {
			struct node *to = &finder->nodes[successors[i]];

			if (to->root == finder->nodes[block].root)
				finder->predecessors[to->first_predecessor +
						     to->predecessor_count++] = block;
		}
	}
}

static uint32_t common_dominator(const struct node *nodes, uint32_t a, uint32_t b)
{
	while (a != b)
		if (nodes[a].finished < nodes[b].finished)
			a = nodes[a].dominator;
		else
			b = nodes[b].dominator;
	return a;
}

/* True if it changed. */
static bool update_dominator(struct finder *finder, struct node *node)
{
	uint32_t before = node->dominator, found = UNSEEN;

	for (uint32_t i = 0; i < node->predecessor_count; i++) {
		uint32_t from = finder->predecessors[node->first_predecessor + i];

		if (finder->nodes[from].dominator != UNSEEN)
			found = found == UNSEEN ? from
						: common_dominator(finder->nodes, from, found);
	}
	node->dominator = found;
	return found != before;
}

static void find_dominators(struct finder *finder)
{
	for (bool changed = true; changed;) {
		changed = false;
		for (uint32_t i = finder->count; i--;) {
			uint32_t block = finder->postorder[i];

			if (finder->nodes[block].root != block)
				changed |= update_dominator(finder, &finder->nodes[block]);
		}
	}
}

static bool dominates(const struct node *nodes, uint32_t header, uint32_t block)
{
	while (nodes[block].finished < nodes[header].finished)
		block = nodes[block].dominator;
	return block == header;
}

static uint32_t outermost(const struct pdx_loop_nest *nest, uint32_t loop)
{
	while (nest->loops.items[loop].parent != PDX_NO_LOOP)
		loop = nest->loops.items[loop].parent;
	return loop;
}

/* Walks back from the pending blocks to the header. A loop met on the way is taken in whole. */
static void gather_body(struct finder *finder, uint32_t loop, size_t depth)
{
	struct pdx_loop_nest *nest = finder->nest;

	while (depth) {
		uint32_t block = finder->pending[--depth];

		if (nest->innermost[block] == PDX_NO_LOOP) {
			nest->innermost[block] = loop;
		} else {
			uint32_t inner = outermost(nest, nest->innermost[block]);

			if (inner == loop)
				continue;
			nest->loops.items[inner].parent = loop;
			block = nest->loops.items[inner].header;
		}

		const struct node *node = &finder->nodes[block];

		for (uint32_t i = 0; i < node->predecessor_count; i++)
			finder->pending[depth++] =
				finder->predecessors[node->first_predecessor + i];
	}
}

/* In postorder, an inner loop's header comes before the outer one's. */
static bool find_loops(struct finder *finder)
{
	struct pdx_loop_nest *nest = finder->nest;

	for (uint32_t i = 0; i < finder->count; i++)
		nest->innermost[i] = PDX_NO_LOOP;
	for (uint32_t i = 0; i < finder->count; i++) {
		uint32_t header = finder->postorder[i], loop = (uint32_t)nest->loops.count;
		const struct node *node = &finder->nodes[header];
		size_t latches = 0;

		for (uint32_t j = 0; j < node->predecessor_count; j++) {
			uint32_t from = finder->predecessors[node->first_predecessor + j];

			if (dominates(finder->nodes, header, from))
				finder->pending[latches++] = from;
		}
		if (!latches)
			continue;
		if (!pdx_vec_push(&nest->loops, (struct pdx_natural_loop){ header, PDX_NO_LOOP }))
			return false;
		nest->innermost[header] = loop;
		gather_body(finder, loop, latches);
	}
	return true;
}

bool pdx_loop_nest_find(struct pdx_loop_nest *nest, const struct pdx_function_graph *graph)
{
	size_t blocks = graph->blocks.count, edges = graph->successors.count;
	struct finder finder = {
		.graph = graph,
		.nest = nest,
		.nodes = calloc(blocks + 1, sizeof(struct node)),
		.postorder = calloc(blocks + 1, sizeof(uint32_t)),
		.predecessors = calloc(edges + 1, sizeof(uint32_t)),
		.pending = calloc(blocks + edges + 1, sizeof(uint32_t)),
		.count = (uint32_t)blocks,
	};

	nest->innermost = calloc(blocks + 1, sizeof(uint32_t));

	bool done = finder.nodes && finder.postorder && finder.predecessors && finder.pending &&
		    nest->innermost;

	if (done) {
		order_blocks(&finder);
		list_predecessors(&finder);
		find_dominators(&finder);
		done = find_loops(&finder);
	}
	free(finder.nodes);
	free(finder.postorder);
	free(finder.predecessors);
	free(finder.pending);
	return done;
}

void pdx_loop_nest_fini(struct pdx_loop_nest *nest)
{
	pdx_vec_fini(&nest->loops);
	free(nest->innermost);
	nest->innermost = NULL;
}

bool pdx_loop_holds(const struct pdx_loop_nest *nest, uint32_t loop, uint32_t block)
{
	uint32_t own = nest->innermost[block];

	while (own < loop)
		own = nest->loops.items[own].parent;
	return own == loop;
}
