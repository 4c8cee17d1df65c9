/*
 * Putting records in time order.
 *
 * Each ring buffer's records reach the file in order, so the file is a series of sorted runs.
 * A scan finds where the runs start and end, and a heap merges them where they lie: memory goes
 * with the number of runs, not of records. A FINISHED_ROUND record promises that nothing after it
 * is older than what preceded the one before, which sets the horizon up to which runs may merge.
 * A record without a time sorts as time 0, so it comes as soon as it has been scanned.
 * A buffer that was overwritten is written newest first: such a run is turned round when it is due.
 */
#ifndef PDX_CAPTURE_ORDER_H
#define PDX_CAPTURE_ORDER_H

#include "capture/deferred.h"
#include "capture/stream.h"

/* Past either limit, the oldest records are given out without waiting for the horizon. */
enum { PDX_ORDER_RUNS_MAX = 1 << 20, PDX_ORDER_HELD_MAX = 128 << 20 };

/* Merging copies these all the time, so they are kept small. */
struct pdx_sorted_run {
	uint64_t time;	 /* of the next record */
	uint64_t number; /* settles ties in the order of the file; its low bits describe the run */
	struct pdx_record_range records;
	const uint8_t *file; /* the start of the mapped file, for offsets */
};

/* One file of the capture, and how far it has been scanned. */
struct pdx_merge_input {
	struct pdx_record_stream stream;
	uint64_t latest;		       /* the latest time scanned */
	uint64_t round_latest;		       /* the same, at the last FINISHED_ROUND */
	uint64_t horizon;		       /* nothing still to be scanned is older */
	uint64_t resident_start, resident_end; /* what has been read and not released, at most */
	bool ended;
};

struct pdx_order {
	struct pdx_sorted_run current; /* not in the heap */
	uint64_t limit;		       /* current may go on while its times do not exceed this */

	struct pdx_capture *capture;
	bool swap, timed;
	bool backward;	     /* some event's buffers were overwritten */
	uint8_t id_offset;   /* in samples; 0 if they need no id to find their event */
	uint8_t time_offset; /* in samples, if all events agree on one; else 0 */
	struct pdx_event_layout *first;
	struct pdx_event_id recent[64]; /* by the low bits of the id */

	PDX_VEC(struct pdx_merge_input) inputs;
	PDX_VEC(struct pdx_sorted_run) heap;
	uint64_t run_count, horizon;
	size_t held;	    /* bytes in decompressed chunks */
	uint64_t read_size; /* of the files' bytes, since pages were last released */
	struct pdx_deferred_chains deferred;
};

enum pdx_status pdx_order_init(struct pdx_order *order, struct pdx_capture *capture,
			       struct pdx_error *err);
void pdx_order_fini(struct pdx_order *order);

/* Makes the run with the oldest record the current one. That is empty only at the end. */
enum pdx_status pdx_order_refill(struct pdx_order *order, struct pdx_error *err);

/* The fast path of that. False, with nothing changed, unless the heap has a run that is due. */
bool pdx_order_switch(struct pdx_order *order);

/* Looks back and ahead for the CALLCHAIN_DEFERRED record with this cookie. *record is NULL if none
 * came. */
enum pdx_status pdx_order_find_deferred(struct pdx_order *order, uint64_t cookie,
					const uint8_t **record, struct pdx_error *err);

uint64_t pdx_order_position(const struct pdx_order *order);

struct pdx_event_layout *pdx_order_look_up_id(struct pdx_order *order, uint64_t id);

/* The layout of a record with a sample_id. */
struct pdx_event_layout *pdx_order_trailer_layout(struct pdx_order *order, const uint8_t *record,
						  uint32_t size);

/* The layout of a sample; NULL if its id is that of no event. */
static inline struct pdx_event_layout *
pdx_order_sample_layout(struct pdx_order *order, const uint8_t *sample, uint32_t size, bool swap)
{
	if (!order->id_offset || size < order->id_offset + sizeof(uint64_t))
		return order->first;

	uint64_t id = pdx_get64(sample + order->id_offset, swap);
	const struct pdx_event_id *recent = &order->recent[id % PDX_COUNT(order->recent)];

	return PDX_LIKELY(recent->key == id && recent->layout) ? recent->layout
							       : pdx_order_look_up_id(order, id);
}

uint64_t pdx_order_key_slow_path(struct pdx_order *order, const uint8_t *record, uint64_t previous);

/* The time by which a whole record sorts, given that of the one before it in the file. */
static inline uint64_t pdx_order_key(struct pdx_order *order, const uint8_t *record,
				     uint64_t previous, bool swap)
{
	if (PDX_LIKELY(order->time_offset && pdx_get32(record, swap) == PERF_RECORD_SAMPLE &&
		       pdx_get16(record + PDX_RECORD_SIZE_AT, swap) >=
			       order->time_offset + sizeof(uint64_t)))
		return pdx_get64(record + order->time_offset, swap);
	return order->timed ? pdx_order_key_slow_path(order, record, previous) : 0;
}

#endif
