/*
 * Paths of labels that share their beginnings, such as call stacks. Nodes are numbered from 0, a
 * parent before its children.
 *
 * A new path mostly ends in a run of new nodes, each the child of the one before. Those need no
 * hashing, so a node takes 8 bytes, and only a fork takes more. A zeroed tree is empty.
 */
#ifndef PDX_BASE_TREE_H
#define PDX_BASE_TREE_H

#include "base/map.h"
#include "base/vec.h"

/* The parent of the outermost nodes. */
#define PDX_TREE_ROOT UINT32_MAX

struct pdx_tree_node {
	uint32_t label, parent;
};

struct pdx_tree {
	PDX_VEC(struct pdx_tree_node) nodes;
	struct pdx_map forks; /* the nodes that do not directly follow their parent */
};

/* Moves *node to its child with this label, which is added if it is new. False without memory. */
bool pdx_tree_enter(struct pdx_tree *tree, uint32_t *node, uint32_t label);
bool pdx_tree_has_child(const struct pdx_tree *tree, uint32_t node, uint32_t label);
void pdx_tree_fini(struct pdx_tree *tree);

#endif
