/*
 * The streams of a trace and the capture's records, merged by time. This is the timeline's engine.
 *
 * A lane keeps its turn while no other is strictly earlier. A trace without times cannot be
 * merged: each stream then comes whole, when its thread exits or else at the end.
 */
#ifndef PDX_RECORDING_STREAM_MERGE_H
#define PDX_RECORDING_STREAM_MERGE_H

#include "recording/read_ahead.h"

struct pdx_lane {
	struct pdx_pt_batch batch;
	const struct pdx_pt_stream *stream;
	size_t index;		  /* of the stream in the trace */
	struct pdx_pt_flow *flow; /* NULL before it starts, and once it is done */
	bool done;
};

/* Fill in `request`, and `reader` if records are wanted; zero the rest. */
struct pdx_lanes {
	struct pdx_lane *current; /* whose turn it is, or NULL */
	uint64_t limit;		  /* the last TSC of that turn */

	struct pdx_pt_flow_request request;
	struct pdx_reader *reader;
	struct pdx_read_ahead *ahead; /* if not NULL, it has the lanes' walkers */

	PDX_VEC(struct pdx_lane) list;
	PDX_VEC(struct pdx_waiting_lane {
		uint64_t tsc;
		struct pdx_lane *lane;
	})
	heap;
	size_t drained; /* without times: the lanes before this one are done */
	bool started;
	const struct pdx_record *record; /* read, and waiting for its time */
	uint64_t record_tsc;
};

/* Add the streams in their order, before anything is taken. False if memory ran out. */
bool pdx_lanes_add(struct pdx_lanes *lanes, size_t stream);

/* Once they are added: walks them on a second thread, if that can be done. */
void pdx_lanes_read_ahead(struct pdx_lanes *lanes);

/* The next event of the current lane, if it is at hand and still has the turn. */
static inline const struct pdx_pt_event *pdx_lanes_take(struct pdx_lanes *lanes)
{
	struct pdx_lane *lane = lanes->current;

	if (lane && lane->batch.next != lane->batch.end && lane->batch.next->tsc <= lanes->limit)
		return lane->batch.next++;
	return NULL;
}

/*
 * For when there is nothing to take. Gives a record, which lasts until the next call; or else
 * makes an event ready to be taken; or else leaves no lane current, at the end.
 */
enum pdx_status pdx_lanes_advance(struct pdx_lanes *lanes, const struct pdx_record **record,
				  struct pdx_error *err);

/* The reader stays open. */
void pdx_lanes_fini(struct pdx_lanes *lanes);

#endif
