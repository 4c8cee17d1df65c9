/*
 * One counting walker's totals. Blocks are counted in a flat array for the present owner, and moved
 * to a table by owner when it changes.
 */
#ifndef PDX_PT_COUNT_SUMS_H
#define PDX_PT_COUNT_SUMS_H

#include "pt/count/sink.h"

struct pdx_pt_sums {
	struct pdx_pt_sink *sink;
	const struct pdx_graph *graph;
	struct pdx_map threads; /* their owners */
	uint32_t owner;
	PDX_VEC(uint64_t) by_block; /* by index */
	PDX_VEC(const struct pdx_block *) touched;
	struct pdx_map by_owner;
	struct pdx_edges *edges; /* grouped by owner; NULL unless the request wants them */
	bool out_of_memory; /* memory ran out, which the next delivery or change of owner reports */
};

/* False if memory ran out; they must still be finished. */
bool pdx_pt_sums_init(struct pdx_pt_sums *sums, struct pdx_pt_sink *sink,
		      const struct pdx_graph *graph);
void pdx_pt_sums_fini(struct pdx_pt_sums *sums);

/* The part of pdx_pt_sums_add() that is not inlined. */
void pdx_pt_sums_add_first(struct pdx_pt_sums *sums, const struct pdx_block *block, uint64_t count);

/* The whole block ran this often. */
static inline void pdx_pt_sums_add(struct pdx_pt_sums *sums, const struct pdx_block *block,
				   uint64_t count)
{
	if (PDX_LIKELY(block->index < sums->by_block.count && sums->by_block.items[block->index]))
		sums->by_block.items[block->index] += count;
	else
		pdx_pt_sums_add_first(sums, block, count);
}

/* Only its first instructions ran, once. */
void pdx_pt_sums_add_part(struct pdx_pt_sums *sums, const struct pdx_block *block,
			  unsigned insn_count);

enum pdx_status pdx_pt_sums_owner_of(struct pdx_pt_sums *sums, const struct pdx_task *task,
				     int32_t cpu, uint32_t *owner, struct pdx_error *err);

/* What is added from now on belongs to this owner. */
enum pdx_status pdx_pt_sums_switch(struct pdx_pt_sums *sums, uint32_t owner, struct pdx_error *err);

/* Hands everything so far to the sink. */
enum pdx_status pdx_pt_sums_deliver(struct pdx_pt_sums *sums, struct pdx_error *err);

#endif
