/* How far a sample's call stack reaches. */
#ifndef PDX_RECORDING_STACK_END_H
#define PDX_RECORDING_STACK_END_H

#include <stdbool.h>

enum pdx_stack_end {
	PDX_STACK_UNJUDGED,	    /* there is no stack, or nothing to judge it by */
	PDX_STACK_WHOLE,	    /* it reaches the thread's first function */
	PDX_STACK_NO_FRAME_POINTER, /* the kernel followed frame pointers into code without them */
	PDX_STACK_CHAIN_FULL,	    /* the kernel's chain, or the LBR, holds no more frames */

	/* pdx stopped unwinding a dump. */
	PDX_STACK_DUMP_TOO_SHORT,
	PDX_STACK_BINARY_MISSING,
	PDX_STACK_NO_UNWIND_RULE, /* neither a table nor a frame pointer leads on */
	PDX_STACK_DAMAGED,

	PDX_STACK_TOO_MANY, /* a trace has more stacks than a profile keeps */
	PDX_STACK_ENDS,
};

static inline bool pdx_stack_is_cut(enum pdx_stack_end end)
{
	return end > PDX_STACK_WHOLE;
}

/* Folded stacks mark only these: the chains that the kernel wrote stay as it wrote them. */
static inline bool pdx_unwinding_stopped(enum pdx_stack_end end)
{
	return end >= PDX_STACK_DUMP_TOO_SHORT;
}

/* The value of the key `stack`. NULL if it is unjudged. */
static inline const char *pdx_stack_end_name(enum pdx_stack_end end)
{
	static const char *const names[PDX_STACK_ENDS] = {
		[PDX_STACK_WHOLE] = "whole",
		[PDX_STACK_NO_FRAME_POINTER] = "no_frame_pointer",
		[PDX_STACK_CHAIN_FULL] = "chain_full",
		[PDX_STACK_DUMP_TOO_SHORT] = "dump_too_short",
		[PDX_STACK_BINARY_MISSING] = "binary_missing",
		[PDX_STACK_NO_UNWIND_RULE] = "no_unwind_rule",
		[PDX_STACK_DAMAGED] = "damaged",
		[PDX_STACK_TOO_MANY] = "too_many",
	};

	return names[end];
}

#endif
