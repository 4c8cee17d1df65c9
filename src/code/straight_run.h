/* The instructions that ran between two taken branches. */
#ifndef PDX_CODE_STRAIGHT_RUN_H
#define PDX_CODE_STRAIGHT_RUN_H

#include "code/graph.h"

enum pdx_run_verdict {
	PDX_RUN_DECODED,
	PDX_RUN_NO_CODE,    /* it may have run, but nothing more is known */
	PDX_RUN_IMPOSSIBLE, /* the code does not lead from its start to its end */
};

struct pdx_straight_run {
	enum pdx_run_verdict verdict;
	struct pdx_block *first;
	uint32_t insns, branches;  /* the branches include those that were not taken */
	enum pdx_branch_kind kind; /* of its last instruction; none if that was interrupted */
};

/*
 * Follows the code from `start`, without taking a branch, to the instruction at `end`, which went
 * on to `target`. All three are recorded addresses. False if memory ran out.
 */
bool pdx_straight_run_follow(struct pdx_straight_run *run, struct pdx_graph *graph,
			     const struct pdx_region *region, uint64_t start, uint64_t end,
			     uint64_t target);

#endif
