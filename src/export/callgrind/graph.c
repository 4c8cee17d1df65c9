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

/* NULL if memory ran out. */
static struct pdx_arc *arc_to(struct builder *b, uint32_t site, uint32_t callee)
{
	struct pdx_graph_function *function = pdx_map_at(&b->graph->functions, callee);
	const struct pdx_site *sites = b->profile->sites.items;

	/* A stack and an edge may each have a site of their own for one instruction. */
	while (site && sites[site - 1].address == sites[site].address &&
	       sites[site - 1].binary == sites[site].binary)
		site--;
	function->called = true;
	return pdx_map_insert(&b->arcs, &(struct pdx_arc_key){ site, callee }, NULL);
}

/* Adds the cost of a site, or of the call that it makes, to the stack that is being visited. */
static bool charge(struct builder *b, uint32_t stack, uint32_t site, struct pdx_amount cost)
{
	uint32_t callee = b->graph->function_of_site[site];

	if (!cost.count && !cost.weight)
		return true;
	pdx_amount_add(&node_of(b, stack)->cost, cost);
	if (stack == PDX_NO_STACK) {
		struct pdx_graph_function *function = pdx_map_at(&b->graph->functions, callee);

		pdx_amount_add(&function->outermost, cost);
		return true;
	}

	struct pdx_arc *arc = arc_to(b, b->profile->stacks.items[stack].site, callee);

	if (arc && !b->frames_of_function[callee])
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

static bool count_calls(struct builder *b, const struct pdx_measure *measure)
{
	const struct pdx_profile *profile = b->profile;

	pdx_vec_each (edge, &profile->edges) {
		uint64_t calls = measure->of_edge(profile, edge);

		if (!calls || profile->sites.items[edge->to].unselected)
			continue;

		struct pdx_arc *arc = arc_to(b, edge->from, b->graph->function_of_site[edge->to]);

		if (!arc)
			return false;
		arc->calls = pdx_saturating_add(arc->calls, calls);
	}
	return true;
}

static int compare_arcs(const void *left, const void *right)
{
	const struct pdx_arc_key *a = left, *b = right;

	return a->site != b->site ? PDX_COMPARE(a->site, b->site)
				  : PDX_COMPARE(a->callee, b->callee);
}

static bool publish_arcs(struct builder *b)
{
	struct pdx_call_graph *graph = b->graph;

	pdx_map_each (struct pdx_arc, arc, &b->arcs)
		if (!pdx_vec_push(&graph->arcs, *arc))
			return false;
	pdx_map_each (struct pdx_graph_function, function, &graph->functions) {
		struct pdx_arc arc = {
			.key = { PDX_NO_CALLER, pdx_map_index(&graph->functions, function) },
			.cost = function->outermost,
		};

		if (function->called && (arc.cost.count || arc.cost.weight) &&
		    !pdx_vec_push(&graph->arcs, arc))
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
