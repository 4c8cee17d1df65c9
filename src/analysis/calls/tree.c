/*
 * The top-down tree is built whole, which is linear in the profile. The bottom-up one can be the
 * square of that, so it grows a level at a time, and only under frames that will be shown.
 * Nothing recurses: stacks may be very deep.
 */
#include "analysis/calls/tree.h"

#include "profile/query/flames.h"

/* Nodes are numbered from 1, and a parent is older than its children. */
enum { ROOT = 0 };

struct tree_node {
	struct tree_node_key {
		const char *name;
		uint64_t parent;
	} key;
	struct pdx_amount amount, self;
	bool recursive;
};

/* Carries the self of a top-down node outwards, and so down the bottom-up tree. */
struct climber {
	uint32_t next, reached; /* in the first tree, and in the second */
	struct pdx_amount amount;
};

struct pending_row {
	struct pdx_tree_row row;
	uint32_t node;
};

struct grower {
	struct pdx_calls_view *view;
	struct pdx_map down, up;
	uint32_t *node_of_stack[2]; /* for whole and for cut stacks; ROOT until it is known */
	PDX_VEC(uint32_t) unknown_stacks;
	PDX_VEC(struct climber) climbers;
	PDX_VEC(const struct tree_node *) sorted; /* by parent, and then as they are shown */
	size_t *first_child;			  /* in those, for each node and one more */
	PDX_VEC(struct pending_row) pending;
};

static struct tree_node *node_at(const struct pdx_map *tree, uint64_t number)
{
	return pdx_map_at(tree, number - 1);
}

/* These move *node to a child, and return false if memory ran out. */
static bool enter(struct pdx_map *tree, uint32_t *node, const char *name)
{
	const struct tree_node *child =
		name ? pdx_map_insert(tree, &(struct tree_node_key){ name, *node }, NULL) : NULL;

	if (child)
		*node = pdx_map_index(tree, child) + 1;
	return child;
}

static bool enter_mark(struct grower *g, uint32_t *node, const char *mark)
{
	return enter(&g->down, node, pdx_intern(&g->view->profile->strings, mark));
}

/* A run of frames in one function, or of unknown ones in one binary, stays in one node. */
static bool enter_site(struct grower *g, uint32_t *node, uint32_t site_number, uint32_t stack)
{
	const struct pdx_profile *profile = g->view->profile;
	const struct pdx_site *site = &profile->sites.items[site_number];
	const struct pdx_site *caller =
		stack == PDX_NO_STACK ? NULL
				      : &profile->sites.items[profile->stacks.items[stack].site];

	if (!caller || pdx_frame_name(caller) != pdx_frame_name(site) || caller->dso != site->dso ||
	    caller->symbol_start != site->symbol_start)
		return enter(&g->down, node, pdx_frame_name(site));
	node_at(&g->down, *node)->recursive |= site->symbol || site->function;
	return true;
}

static bool enter_stack(struct grower *g, uint32_t *node, uint32_t stack, uint32_t *known)
{
	const struct pdx_stack *stacks = g->view->profile->stacks.items;

	for (; stack != PDX_NO_STACK && !known[stack]; stack = stacks[stack].caller)
		if (!pdx_vec_push(&g->unknown_stacks, stack))
			return false;
	if (stack != PDX_NO_STACK)
		*node = known[stack];
	while (g->unknown_stacks.count) {
		stack = g->unknown_stacks.items[--g->unknown_stacks.count];
		if (!enter_site(g, node, stacks[stack].site, stacks[stack].caller))
			return false;
		known[stack] = *node;
	}
	return true;
}

static bool add_entry(struct grower *g, const struct pdx_entry *entry)
{
	const struct pdx_context *context = &g->view->profile->contexts.items[entry->context];
	bool cut = pdx_unwinding_stopped(context->stack_end);
	char text[PDX_WAIT_FRAME_SIZE];
	const char *wait = pdx_wait_frame(context->wait, text);
	uint32_t node = ROOT;

	if ((cut && !enter_mark(g, &node, PDX_CUT_FRAME)) ||
	    !enter_stack(g, &node, entry->stack, g->node_of_stack[cut]) ||
	    !enter_site(g, &node, entry->site, entry->stack) ||
	    (wait && !enter_mark(g, &node, wait)))
		return false;
	pdx_amount_add(&node_at(&g->down, node)->self,
		       pdx_cost_of_entry(&g->view->cost, g->view->profile, entry));
	return true;
}

static bool grow_down(struct grower *g)
{
	const struct pdx_profile *profile = g->view->profile;

	for (size_t i = 0; i < PDX_COUNT(g->node_of_stack); i++)
		if (!(g->node_of_stack[i] = calloc(profile->stacks.count + 1, sizeof(uint32_t))))
			return false;
	pdx_vec_each (entry, &profile->entries)
		if (pdx_cost_applies(&g->view->cost, profile, entry) && !add_entry(g, entry))
			return false;
	for (size_t i = g->down.count; i; i--) {
		struct tree_node *node = node_at(&g->down, i);

		pdx_amount_add(&node->amount, node->self);
		if (node->key.parent != ROOT)
			pdx_amount_add(&node_at(&g->down, node->key.parent)->amount, node->amount);
	}
	return true;
}

static bool matters(const struct pdx_calls_view *view, struct pdx_amount amount)
{
	return pdx_calls_share(view, amount) >= view->request->least_share;
}

static bool climb(struct grower *g, struct climber *climber)
{
	const struct tree_node *from = node_at(&g->down, climber->next);

	if (!enter(&g->up, &climber->reached, from->key.name))
		return false;

	struct tree_node *to = node_at(&g->up, climber->reached);

	pdx_amount_add(&to->amount, climber->amount);
	if (to->key.parent == ROOT)
		to->self = to->amount;
	to->recursive |= from->recursive;
	climber->next = (uint32_t)from->key.parent;
	return true;
}

static bool grow_up(struct grower *g)
{
	for (uint32_t i = 1; i <= g->down.count; i++) {
		struct pdx_amount self = node_at(&g->down, i)->self;

		if ((self.count || self.weight) &&
		    !pdx_vec_push(&g->climbers, (struct climber){ i, ROOT, self }))
			return false;
	}
	while (g->climbers.count) {
		size_t kept = 0;

		pdx_vec_each (climber, &g->climbers)
			if (!climb(g, climber))
				return false;
		pdx_vec_each (climber, &g->climbers)
			if (climber->next != ROOT &&
			    matters(g->view, node_at(&g->up, climber->reached)->amount))
				g->climbers.items[kept++] = *climber;
		g->climbers.count = kept;
	}
	return true;
}

static int compare_nodes(const void *left, const void *right, void *view)
{
	const struct tree_node *a = *(const struct tree_node *const *)left;
	const struct tree_node *b = *(const struct tree_node *const *)right;
	int order = PDX_COMPARE(a->key.parent, b->key.parent);

	order = order ? order : pdx_calls_order(view, a->amount, b->amount);
	return order ? order : strcmp(a->key.name, b->key.name);
}

/* Leaves out what lies under a frame that does not matter. */
static bool sort_children(struct grower *g, const struct pdx_map *tree)
{
	if (!(g->first_child = calloc(tree->count + 2, sizeof(*g->first_child))))
		return false;
	pdx_map_each (struct tree_node, node, tree) {
		if (node->key.parent != ROOT &&
		    !matters(g->view, node_at(tree, node->key.parent)->amount))
			continue;
		if (!pdx_vec_push(&g->sorted, node))
			return false;
		g->first_child[node->key.parent + 1]++;
	}
	for (size_t i = 0; i <= tree->count; i++)
		g->first_child[i + 1] += g->first_child[i];
	if (g->sorted.count)
		qsort_r((void *)g->sorted.items, g->sorted.count, sizeof(*g->sorted.items),
			compare_nodes, g->view);
	return true;
}

/* The last comes first, since they are taken from the end. */
static bool push_children(struct grower *g, const struct pdx_map *tree, uint32_t parent,
			  uint32_t depth)
{
	size_t first = g->first_child[parent], end = g->first_child[parent + 1], shown = first;
	size_t top = g->view->request->top;
	struct pdx_tree_row rest = { .depth = depth, .last = true };

	while (shown < end && (!top || shown - first < top) &&
	       matters(g->view, g->sorted.items[shown]->amount))
		shown++;
	for (size_t i = shown; i < end; i++, rest.left_out++)
		pdx_amount_add(&rest.amount, g->sorted.items[i]->amount);
	rest.first = shown == first;
	g->view->pruned |= rest.left_out > 0;

	bool has_rest = rest.left_out && matters(g->view, rest.amount);

	if (has_rest && !pdx_vec_push(&g->pending, (struct pending_row){ .row = rest }))
		return false;
	for (size_t i = shown; i-- > first;) {
		const struct tree_node *node = g->sorted.items[i];
		struct pending_row child = { { .name = node->key.name,
					       .amount = node->amount,
					       .self = node->self,
					       .depth = depth,
					       .first = i == first,
					       .last = i + 1 == shown && !has_rest,
					       .recursive = node->recursive },
					     pdx_map_index(tree, node) + 1 };

		if (!pdx_vec_push(&g->pending, child))
			return false;
	}
	return true;
}

static bool list_rows(struct grower *g, const struct pdx_map *tree)
{
	if (!sort_children(g, tree) || !push_children(g, tree, ROOT, 0))
		return false;
	while (g->pending.count) {
		struct pending_row next = g->pending.items[--g->pending.count];

		if (!pdx_vec_push(&g->view->tree, next.row) ||
		    (next.row.name && !push_children(g, tree, next.node, next.row.depth + 1)))
			return false;
	}
	return true;
}

enum pdx_status pdx_calls_grow_tree(struct pdx_calls_view *view, struct pdx_error *err)
{
	struct grower g = { .view = view,
			    .down = PDX_MAP(struct tree_node),
			    .up = PDX_MAP(struct tree_node) };
	bool done = grow_down(&g) && (view->request->bottom_up ? grow_up(&g) && list_rows(&g, &g.up)
							       : list_rows(&g, &g.down));

	pdx_map_fini(&g.down);
	pdx_map_fini(&g.up);
	free(g.node_of_stack[0]);
	free(g.node_of_stack[1]);
	pdx_vec_fini(&g.unknown_stacks);
	pdx_vec_fini(&g.climbers);
	pdx_vec_fini(&g.sorted);
	free(g.first_child);
	pdx_vec_fini(&g.pending);
	return done ? PDX_OK : pdx_fail_memory(err);
}
