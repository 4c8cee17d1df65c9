#include "export/callgrind/graph.h"

#define END UINT32_MAX

/* A stack of the profile, in the tree that they form. */
struct node {
	uint32_t first_child, next_sibling, first_entry;
	struct pdx_amount cost; /* of everything on top of it */
};

struct builder {
	struct pdx_call_graph *graph;
	const struct pdx_profile *profile;
	const struct pdx_cost *cost;
	struct pdx_map arcs;
	struct node *nodes; /* the last one is the empty stack */
	uint32_t *next_entry;
	uint32_t *frames_of_function; /* on the stack that is being visited */
};

static bool number_functions(struct pdx_call_graph *graph)
{
	const struct pdx_profile *profile = graph->profile;

	for (uint32_t i = 0; i < profile->sites.count; i++) {
		const struct pdx_site *site = &profile->sites.items[i];
		struct pdx_graph_function_key key = { site->function ? site->function
								     : site->symbol,
						      site->dso };
		bool added;
		struct pdx_graph_function *function =
			pdx_map_insert(&graph->functions, &key, &added);

		if (!function)
			return false;
		if (added)
			function->first_site = i;
		if (!function->file && site->frame_count)
			function->file =
				profile->frames.items[site->first_frame + site->frame_count - 1]
					.file;
		graph->function_of_site[i] = pdx_map_index(&graph->functions, function);
	}
	return true;
}

static struct node *node_of(const struct builder *b, uint32_t stack)
{
	return &b->nodes[stack == PDX_NO_STACK ? b->profile->stacks.count : stack];
}

static void link_tree(struct builder *b)
{
	const struct pdx_profile *profile = b->profile;

	for (size_t i = 0; i <= profile->stacks.count; i++)
		b->nodes[i].first_child = b->nodes[i].first_entry = END;
	for (uint32_t i = 0; i < profile->stacks.count; i++) {
		struct node *caller = node_of(b, profile->stacks.items[i].caller);

		b->nodes[i].next_sibling = caller->first_child;
		caller->first_child = i;
	}
	for (uint32_t i = 0; i < profile->entries.count; i++) {
		const struct pdx_entry *entry = &profile->entries.items[i];
		struct node *node = node_of(b, entry->stack);

		if (!pdx_cost_applies(b->cost, profile, entry))
			continue;
		b->next_entry[i] = node->first_entry;
		node->first_entry = i;
	}
}

/* A tail call takes over a frame, and so has the arc of the call that made that frame. */
static struct pdx_arc_key arc_key(const struct builder *b, uint32_t stack, uint32_t site)
{
	const struct pdx_site *sites = b->profile->sites.items;
	struct pdx_arc_key key = { PDX_NO_CALLER, b->graph->function_of_site[site] };

	if (stack == PDX_NO_STACK)
		return key;
	/* A stack and an entry may each have a site of their own for one instruction. */
	key.site = b->profile->stacks.items[stack].site;
	while (key.site && sites[key.site - 1].address == sites[key.site].address &&
	       sites[key.site - 1].binary == sites[key.site].binary)
		key.site--;
	return key;
}

/* Adds the cost of a site, or of the call that it makes, to the stack that is being visited. */
static bool charge(struct builder *b, uint32_t stack, uint32_t site, struct pdx_amount cost)
{
	if (!cost.count && !cost.weight)
		return true;
	pdx_amount_add(&node_of(b, stack)->cost, cost);

	struct pdx_arc_key key = arc_key(b, stack, site);
	struct pdx_arc *arc = pdx_map_insert(&b->arcs, &key, NULL);

	if (arc && !b->frames_of_function[key.callee])
		pdx_amount_add(&arc->cost, cost);
	return arc;
}

static bool charge_entries(struct builder *b, uint32_t stack)
{
	for (uint32_t i = node_of(b, stack)->first_entry; i != END; i = b->next_entry[i]) {
		const struct pdx_entry *entry = &b->profile->entries.items[i];
		struct pdx_amount cost = pdx_cost_of_entry(b->cost, b->profile, entry);

		pdx_amount_add(&b->graph->cost_of_site[entry->site], cost);
		if (!charge(b, stack, entry->site, cost))
			return false;
	}
	return true;
}

/* Depth first, so that the depth of recursion costs nothing. */
static bool charge_stacks(struct builder *b)
{
	const struct pdx_stack *stacks = b->profile->stacks.items;
	const uint32_t *function_of_site = b->graph->function_of_site;

	for (uint32_t stack = PDX_NO_STACK;;) {
		struct node *node = node_of(b, stack);

		if (node->first_child != END) {
			stack = node->first_child;
			node->first_child = b->nodes[stack].next_sibling;
			b->frames_of_function[function_of_site[stacks[stack].site]]++;
			continue;
		}
		if (!charge_entries(b, stack))
			return false;
		if (stack == PDX_NO_STACK) {
			b->graph->total = node->cost;
			return true;
		}
		b->frames_of_function[function_of_site[stacks[stack].site]]--;
		if (!charge(b, stacks[stack].caller, stacks[stack].site, node->cost))
			return false;
		stack = stacks[stack].caller;
	}
}

static bool arrives(const struct builder *b, const struct pdx_profile_edge *edge)
{
	return edge->kind != PDX_INSN_RETURN && edge->kind != PDX_INSN_FAR_RETURN &&
	       edge->kind != PDX_INSN_IRET && edge->kind != PDX_INSN_SYSRET &&
	       b->graph->function_of_site[edge->from] != b->graph->function_of_site[edge->to];
}

static bool count_calls(struct builder *b, const struct pdx_measure *measure)
{
	const struct pdx_profile *profile = b->profile;

	pdx_vec_each (edge, &profile->edges) {
		uint64_t calls = measure->of_edge(profile, edge);

		if (profile->sites.items[edge->to].unselected || (!calls && !arrives(b, edge)))
			continue;

		struct pdx_arc_key key = arc_key(b, edge->callers - 1, edge->to);
		struct pdx_arc *arc =
			calls ? pdx_map_insert(&b->arcs, &key, NULL) : pdx_map_find(&b->arcs, &key);

		if (calls && !arc)
			return false;
		if (calls)
			arc->calls += calls;
		else if (arc)
			arc->arrivals += edge->count;
	}
	return true;
}

static int compare_arcs(const void *left, const void *right)
{
	const struct pdx_arc_key *a = left, *b = right;

	return a->site != b->site ? PDX_COMPARE(a->site, b->site)
				  : PDX_COMPARE(a->callee, b->callee);
}

/* A function that nothing calls needs no arc: its own cost and its calls' add up to its whole. */
static bool publish_arcs(struct builder *b)
{
	struct pdx_call_graph *graph = b->graph;

	pdx_map_each (struct pdx_arc, arc, &b->arcs) {
		struct pdx_graph_function *callee = pdx_map_at(&graph->functions, arc->key.callee);

		callee->called |= arc->key.site != PDX_NO_CALLER || arc->calls;
	}
	pdx_map_each (struct pdx_arc, arc, &b->arcs) {
		const struct pdx_graph_function *callee =
			pdx_map_at(&graph->functions, arc->key.callee);

		if (callee->called && !pdx_vec_push(&graph->arcs, *arc))
			return false;
	}
	pdx_vec_sort(&graph->arcs, compare_arcs);
	return true;
}

enum pdx_status pdx_call_graph_build(struct pdx_call_graph *graph,
				     const struct pdx_profile *profile, const struct pdx_cost *cost,
				     const struct pdx_measure *calls, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_arena_fini) struct pdx_arena arena = { 0 };
	size_t sites = profile->sites.count + 1;
	struct builder b = {
		.graph = graph,
		.profile = profile,
		.cost = cost,
		.arcs = PDX_MAP(struct pdx_arc),
		.nodes = pdx_arena_alloc(&arena, profile->stacks.count + 1, sizeof(*b.nodes)),
		.next_entry = pdx_arena_alloc(&arena, profile->entries.count + 1, sizeof(uint32_t)),
		.frames_of_function = pdx_arena_alloc(&arena, sites, sizeof(uint32_t)),
	};

	graph->profile = profile;
	graph->functions = PDX_MAP(struct pdx_graph_function);
	graph->function_of_site = pdx_arena_alloc(&graph->arena, sites, sizeof(uint32_t));
	graph->cost_of_site = pdx_arena_alloc(&graph->arena, sites, sizeof(struct pdx_amount));
	if (!b.nodes || !b.next_entry || !b.frames_of_function || !graph->function_of_site ||
	    !graph->cost_of_site || !number_functions(graph))
		return pdx_fail_memory(err);
	link_tree(&b);

	bool done = charge_stacks(&b) && (!calls || count_calls(&b, calls)) && publish_arcs(&b);

	pdx_map_fini(&b.arcs);
	return done ? PDX_OK : pdx_fail_memory(err);
}

void pdx_call_graph_fini(struct pdx_call_graph *graph)
{
	pdx_map_fini(&graph->functions);
	pdx_vec_fini(&graph->arcs);
	pdx_arena_fini(&graph->arena);
}
