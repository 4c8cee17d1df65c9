/* What a loop's instructions say about it. Private to this folder. */
#ifndef PDX_PROFILE_BUILD_LOOP_BODY_H
#define PDX_PROFILE_BUILD_LOOP_BODY_H

#include "code/loops.h"
#include "profile/loop.h"

struct pdx_function_loops {
	struct pdx_image *image;
	unsigned bits;
	struct pdx_disassembler *disassembler;
	struct pdx_function_graph graph;
	struct pdx_loop_nest nest;
};

/* Fills in simd, vectors and mixed. `number` is the loop's in the nest. */
void pdx_loop_judge_vectors(const struct pdx_function_loops *function, uint32_t number,
			    struct pdx_loop *loop);

/* Where its statement is, in the user's own code. The strings are the image's. */
struct pdx_frame pdx_loop_source(const struct pdx_function_loops *function, uint32_t number);

#endif
