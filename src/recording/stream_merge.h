/*
 * The streams of a trace and the capture's records, merged by time. This is the timeline's engine.
 *
 * A stream keeps its turn while no other is strictly earlier. A trace without times cannot be
 * merged: each stream then comes whole, when its thread exits or else at the end.
 */
#ifndef PDX_RECORDING_STREAM_MERGE_H
#define PDX_RECORDING_STREAM_MERGE_H

#include "recording/read_ahead.h"

/* How far one stream has been taken. */
struct pdx_stream_cursor {
	struct pdx_pt_batch batch;
	const struct pdx_pt_stream *stream;
	size_t index;		  /* of the stream in the trace */
	struct pdx_pt_flow *flow; /* NULL before it starts, and once it is done */
	bool done;
};

/* Fill in `request`, and `reader` if records are wanted; zero the rest. */
struct pdx_stream_merge {
	struct pdx_stream_cursor *current; /* whose turn it is, or NULL */
	uint64_t limit;			   /* the last TSC of that turn */

	struct pdx_pt_flow_request request;
	struct pdx_reader *reader;
	struct pdx_read_ahead *ahead; /* if not NULL, it has the streams' walkers */

	PDX_VEC(struct pdx_stream_cursor) list;
	PDX_VEC(struct pdx_waiting_cursor {
		uint64_t tsc;
		struct pdx_stream_cursor *cursor;
	})
	heap;
	size_t drained; /* without times: the streams before this one are done */
	bool started;
	const struct pdx_record *record; /* read, and waiting for its time */
	uint64_t record_tsc;
};

/* Add the streams in their order, before anything is taken. False if memory ran out. */
bool pdx_stream_merge_add(struct pdx_stream_merge *merge, size_t stream);

/* Once they are added: walks them on a second thread, if that can be done. */
void pdx_stream_merge_read_ahead(struct pdx_stream_merge *merge);

/* The next event of the current stream, if it is at hand and still has the turn. */
static inline const struct pdx_pt_event *pdx_stream_merge_take(struct pdx_stream_merge *merge)
{
	struct pdx_stream_cursor *cursor = merge->current;

	if (cursor && cursor->batch.next != cursor->batch.end &&
	    cursor->batch.next->tsc <= merge->limit)
		return cursor->batch.next++;
	return NULL;
}

/*
 * For when there is nothing to take. Gives a record, which lasts until the next call; or else
 * makes an event ready to be taken; or else leaves no stream current, at the end.
 */
enum pdx_status pdx_stream_merge_advance(struct pdx_stream_merge *merge,
					 const struct pdx_record **record, struct pdx_error *err);

/* The reader stays open. */
void pdx_stream_merge_fini(struct pdx_stream_merge *merge);

#endif
