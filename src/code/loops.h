/*
 * The natural loops of a function. A loop is a header, and the blocks that lead back to it and
 * cannot be reached without passing it. So a cycle that can be entered at two places is no loop.
 */
#ifndef PDX_CODE_LOOPS_H
#define PDX_CODE_LOOPS_H

#include "code/function_graph.h"

#define PDX_NO_LOOP UINT32_MAX

struct pdx_natural_loop {
	uint32_t header; /* a block */
	uint32_t parent; /* a later loop, or PDX_NO_LOOP */
};

/* Zeroed, it is empty. */
struct pdx_loop_nest {
	PDX_VEC(struct pdx_natural_loop) loops;
	uint32_t *innermost; /* for each block: a loop, or PDX_NO_LOOP */
};

/* Fills an empty nest. False if memory ran out. */
bool pdx_loop_nest_find(struct pdx_loop_nest *nest, const struct pdx_function_graph *graph);
void pdx_loop_nest_fini(struct pdx_loop_nest *nest);

/* Whether the block is in that loop, or in one inside it. */
bool pdx_loop_holds(const struct pdx_loop_nest *nest, uint32_t loop, uint32_t block);

#endif
