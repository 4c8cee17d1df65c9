/*
 * Where all the walkers of a request deliver their counts. They have mostly run the same blocks,
 * so those are added up first.
 *
 * A walker takes the sink's totals out, adds to them, and puts them back. If another has put some
 * there meanwhile, it adds those too. So many walkers add up in pairs, and outside the lock.
 */
#ifndef PDX_PT_COUNT_SINK_H
#define PDX_PT_COUNT_SINK_H

#include <pthread.h>

#include "code/edges.h"
#include "pt/count/count.h"

/* Keeps the heap bounded when there are very many threads. */
enum { PDX_PT_MOST_SUMS = 1 << 18 };

/* Counts of blocks and edges by owner, which refer to no graph but for their lengths. */
struct pdx_pt_totals {
	struct pdx_map blocks, edges;
	bool out_of_memory; /* which pdx_pt_sink_put() reports */
};

/* The first insn_count instructions of a block, which must last until the sink is flushed. */
void pdx_pt_totals_add_block(struct pdx_pt_totals *totals, uint32_t owner,
			     const struct pdx_block *block, uint32_t insn_count, uint64_t count);
void pdx_pt_totals_add_edge(struct pdx_pt_totals *totals, uint32_t owner, struct pdx_code_edge edge,
			    uint64_t count);

struct pdx_pt_sink {
	const struct pdx_pt_count_request *request;
	struct pdx_shared_blocks *shared_blocks; /* NULL for one walker */
	pthread_mutex_t lock; /* held for what follows, and to call the request */
	struct pdx_map owners;
	struct pdx_pt_totals totals;
};

void pdx_pt_sink_init(struct pdx_pt_sink *sink, const struct pdx_pt_count_request *request);
void pdx_pt_sink_fini(struct pdx_pt_sink *sink);

/* Any thread may call the rest. */

/* An owner is a number for the threads and CPUs that the request need not tell apart. */
enum pdx_status pdx_pt_sink_owner(struct pdx_pt_sink *sink, const struct pdx_task *task,
				  int32_t cpu, uint32_t *owner, struct pdx_error *err);

/* Totals that are taken must be put back, which consumes them even if it fails. */
struct pdx_pt_totals pdx_pt_sink_take(struct pdx_pt_sink *sink);
enum pdx_status pdx_pt_sink_put(struct pdx_pt_sink *sink, struct pdx_pt_totals totals,
				struct pdx_error *err);

/* Hands all that has been put to the request. */
enum pdx_status pdx_pt_sink_flush(struct pdx_pt_sink *sink, struct pdx_error *err);

#endif
