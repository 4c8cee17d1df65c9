#include "base/tree.h"

struct fork {
	struct pdx_tree_node key;
	uint32_t node;
};

bool pdx_tree_enter(struct pdx_tree *tree, uint32_t *node, uint32_t label)
{
	struct pdx_tree_node child = { label, *node };
	uint32_t next = *node + 1, count = (uint32_t)tree->nodes.count;
	bool added = next == count;

	if (!added && tree->nodes.items[next].label == label &&
	    tree->nodes.items[next].parent == *node) {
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
