/*
 * Walks a trace's streams on a second thread, ahead of the one that takes their events.
 * Each stream yields the same events as without it.
 */
#ifndef PDX_RECORDING_READ_AHEAD_H
#define PDX_RECORDING_READ_AHEAD_H

#include "pt/ordered/flow.h"

/* Each stream has buffers of its own, so their number is bounded. */
enum { PDX_MOST_READ_AHEAD_STREAMS = 64 };

struct pdx_read_ahead;

/*
 * Until it stops, the request's graph and damage are its own, and the machine must meet no new
 * thread. NULL if there is no memory or thread for it; nothing has then been walked.
 */
struct pdx_read_ahead *pdx_read_ahead_start(const struct pdx_pt_flow_request *request,
					    const struct pdx_pt_stream *const *streams,
					    size_t count);

/* As pdx_pt_flow_next(), for the stream with this index among those given. */
enum pdx_status pdx_read_ahead_next(struct pdx_read_ahead *ahead, size_t index,
				    struct pdx_pt_batch *batch, struct pdx_error *err);

void pdx_read_ahead_stop(struct pdx_read_ahead *ahead); /* accepts NULL */

#endif
