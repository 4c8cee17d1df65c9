/* The traced program's live allocations, and how much each group has held. */
#ifndef PDX_ANALYSIS_COMM_HEAP_H
#define PDX_ANALYSIS_COMM_HEAP_H

#include "analysis/comm/comm.h"

struct pdx_heap {
	struct pdx_map blocks, usages;
	uint64_t unknown_releases;
};

void pdx_heap_init(struct pdx_heap *heap);
void pdx_heap_fini(struct pdx_heap *heap);

/* A block that is still live at that address is released first. */
enum pdx_status pdx_heap_allocate(struct pdx_heap *heap, struct pdx_comm_group owner,
				  int64_t address, uint64_t size, struct pdx_error *err);

/* Credits the group that allocated the block. Address 0 is no block, and no mistake. */
void pdx_heap_release(struct pdx_heap *heap, int64_t address);

/* Fills in the usages of comm. */
enum pdx_status pdx_heap_finish(const struct pdx_heap *heap, struct pdx_comm_report *comm,
				struct pdx_error *err);

#endif
