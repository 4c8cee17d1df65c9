/*
 * How far the stacks reach that were recorded ready-made, going by the unwind rules of their code.
 */
#ifndef PDX_RECORDING_STACKS_JUDGE_H
#define PDX_RECORDING_STACKS_JUDGE_H

#include "recording/stacks/unwind.h"

/* Zeroed but for the unwinder, it is empty. */
struct pdx_stack_judge {
	struct pdx_unwinder *unwinder;
	struct pdx_map roles;
	bool out_of_memory;
};

/* These set the stack's end, and return false if memory ran out. */
bool pdx_judge_chain(struct pdx_stack_judge *judge, struct pdx_sample_stack *stack,
		     const struct pdx_record *sample);
bool pdx_judge_lbr(struct pdx_stack_judge *judge, struct pdx_sample_stack *stack,
		   const struct pdx_record *sample);

static inline void pdx_stack_judge_fini(struct pdx_stack_judge *judge)
{
	pdx_map_fini(&judge->roles);
}

#endif
