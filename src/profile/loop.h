/* A loop that holds some of a profile's sites. */
#ifndef PDX_PROFILE_LOOP_H
#define PDX_PROFILE_LOOP_H

#include "arch/simd.h"
#include "image/image.h"

struct pdx_loop {
	const struct pdx_loop *parent; /* or NULL */
	uint32_t index;		       /* among the profile's loops; larger than its parent's */
	uint64_t header;	       /* an address in the binary of its sites */
	bool falls_into_header;	       /* it can repeat without taking a branch to the header */
	struct pdx_frame source;       /* of its statement, under PDX_DETAIL_FRAMES */

	/*
	 * Of its instructions outside inner loops: those that do floating-point arithmetic, or
	 * failing that, all. The form is packed if some are; see also `mixed`.
	 */
	struct pdx_simd simd; /* flops are those of running each instruction once */
	uint8_t vectors;      /* as in struct pdx_insn */
	bool mixed;	      /* it has both packed and scalar arithmetic */
};

/* Whether `inner`, which may be NULL, is that loop or lies in it. */
static inline bool pdx_loop_contains(const struct pdx_loop *loop, const struct pdx_loop *inner)
{
	while (inner && inner != loop)
		inner = inner->parent;
	return inner;
}

#endif
