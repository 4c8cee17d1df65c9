/* The call tree of a profile, top down or bottom up. */
#ifndef PDX_ANALYSIS_CALLS_TREE_H
#define PDX_ANALYSIS_CALLS_TREE_H

#include "analysis/calls/view.h"

/* Fills the tree of a view that has its total. Fails only with PDX_NO_MEMORY. */
enum pdx_status pdx_calls_grow_tree(struct pdx_calls_view *view, struct pdx_error *err);

#endif
