/*
 * The control flow of one guest function, read from the labels, gotos and returns of its C.
 * Where the text leaves doubt, there is an edge too many rather than one too few.
 */
#ifndef PDX_LIFTER_FLOW_H
#define PDX_LIFTER_FLOW_H

#include "lifter/shard.h"

/* This block stands for the callers: it leads to the entry, and the returns lead to it. */
enum { PDX_FLOW_OUTSIDE };

/* The instructions of a block run equally often. A comment that is repeated starts no new one. */
struct pdx_flow_instruction {
	uint32_t line; /* of its first comment */
	uint32_t block;
};

struct pdx_flow_edge {
	uint32_t from, to;
};

struct pdx_flow {
	PDX_VEC(struct pdx_flow_instruction) instructions; /* by line */
	PDX_VEC(struct pdx_flow_edge) edges;
	uint32_t block_count; /* they are numbered in the order of the text */
};

/* Reads the lines from first to last. False if memory ran out. Finish it either way. */
bool pdx_flow_read(struct pdx_flow *flow, struct pdx_shard *shard, uint32_t first, uint32_t last);
void pdx_flow_fini(struct pdx_flow *flow);

/* The index of the instruction that has a comment at this line. */
uint32_t pdx_flow_instruction_at(const struct pdx_flow *flow, uint32_t comment);

#endif
