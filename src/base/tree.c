#include "base/tree.h"

struct fork {
	struct pdx_tree_node key;
	uint32_t node;
};

static bool follows_parent(const struct pdx_tree *tree, struct pdx_tree_node child)
{
	uint32_t next = child.parent + 1;

	return next < tree->nodes.count && tree->nodes.items[next].label == child.label &&
	       tree->nodes.items[next].parent == child.parent;
}

bool pdx_tree_has_child(const struct pdx_tree *tree, uint32_t node, uint32_t label)
{
	struct pdx_tree_node child = { label, node };

	return follows_parent(tree, child) || pdx_map_find(&tree->forks, &child);
}

bool pdx_tree_enter(struct pdx_tree *tree, uint32_t *node, uint32_t label)
{
	struct pdx_tree_node child = { label, *node };
	uint32_t next = *node + 1, count = (uint32_t)tree->nodes.count;
	bool added = next == count;

	if (follows_parent(tree, child)) {
		*node = next;
		return true;
	}
	if (count == PDX_TREE_ROOT - 1 || !pdx_vec_reserve(&tree->nodes, tree->nodes.count + 1))
		return false;
	if (!added) {
		if (!tree->forks.entry_size)
			tree->forks = PDX_MAP(struct fork);

		struct fork *fork = pdx_map_insert(&tree->forks, &child, &added);

		if (!fork)
			return false;
		next = fork->node = added ? count : fork->node;
	}
	if (added)
		tree->nodes.items[tree->nodes.count++] = child;
	*node = next;
	return true;
}

void pdx_tree_fini(struct pdx_tree *tree)
{
	pdx_vec_fini(&tree->nodes);
	pdx_map_fini(&tree->forks);
}
