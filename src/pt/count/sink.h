/*
 * Where all the walkers of a request deliver their counts. They have mostly run the same blocks,
 * so those are added up first, and only then spread over their instructions.
 */
#ifndef PDX_PT_COUNT_SINK_H
#define PDX_PT_COUNT_SINK_H

#include <pthread.h>

#include "code/edges.h"
#include "pt/count/count.h"

/* Keeps the heap bounded when there are very many threads. */
enum { PDX_PT_MOST_SUMS = 1 << 18 };

struct pdx_pt_sink {
	const struct pdx_pt_count_request *request;
	pthread_mutex_t lock; /* hold it for any of the functions below, and to call the request */
	struct pdx_map owners, sums;
};

void pdx_pt_sink_init(struct pdx_pt_sink *sink, const struct pdx_pt_count_request *request);
void pdx_pt_sink_fini(struct pdx_pt_sink *sink);

/* An owner is a number for the threads and CPUs that the request need not tell apart. */
enum pdx_status pdx_pt_sink_owner(struct pdx_pt_sink *sink, const struct pdx_task *task,
				  int32_t cpu, uint32_t *owner, struct pdx_error *err);

/* The first insn_count instructions of a block, which must last until the sink is flushed. */
enum pdx_status pdx_pt_sink_add(struct pdx_pt_sink *sink, uint32_t owner,
				const struct pdx_block *block, uint32_t insn_count, uint64_t count,
				struct pdx_error *err);

/* Hands an edge to the request at once. */
enum pdx_status pdx_pt_sink_add_edge(const struct pdx_pt_sink *sink, uint32_t owner,
				     struct pdx_code_edge edge, uint64_t count,
				     struct pdx_error *err);

/* Hands everything so far to the request, instruction by instruction. */
enum pdx_status pdx_pt_sink_flush(struct pdx_pt_sink *sink, struct pdx_error *err);

#endif
