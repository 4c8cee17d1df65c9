#include "recording/stream_merge.h"

#include "pt/packet/clock.h"

bool pdx_lanes_add(struct pdx_lanes *lanes, size_t stream)
{
	struct pdx_lane lane = { .stream = &lanes->request.trace->streams.items[stream],
				 .index = stream };

	return pdx_vec_reserve(&lanes->heap, lanes->list.count + 1) &&
	       pdx_vec_push(&lanes->list, lane);
}

void pdx_lanes_read_ahead(struct pdx_lanes *lanes)
{
	const struct pdx_pt_stream *streams[PDX_MOST_READ_AHEAD_STREAMS];

	if (lanes->list.count > PDX_COUNT(streams))
		return;
	for (size_t i = 0; i < lanes->list.count; i++)
		streams[i] = lanes->list.items[i].stream;
	lanes->ahead = pdx_read_ahead_start(&lanes->request, streams, lanes->list.count);
}

static void end_lane(struct pdx_lane *lane)
{
	pdx_pt_flow_free(lane->flow);
	lane->flow = NULL;
	lane->batch = (struct pdx_pt_batch){ 0 };
	lane->done = true;
}

/* Leaves the lane with an event at hand, or done. */
static enum pdx_status refill(struct pdx_lanes *lanes, struct pdx_lane *lane, struct pdx_error *err)
{
	if (lane->done || lane->batch.next != lane->batch.end)
		return PDX_OK;
	if (lanes->ahead) {
		PDX_TRY(pdx_read_ahead_next(lanes->ahead, (size_t)(lane - lanes->list.items),
					    &lane->batch, err));
	} else {
		if (!lane->flow)
			PDX_TRY(pdx_pt_flow_new(&lane->flow, &lanes->request, lane->stream, err));
		PDX_TRY(pdx_pt_flow_next(lane->flow, &lane->batch, err));
	}
	if (lane->batch.next == lane->batch.end)
		end_lane(lane);
	return PDX_OK;
}

static void rise(struct pdx_lanes *lanes, size_t hole, struct pdx_waiting_lane entry)
{
	struct pdx_waiting_lane *heap = lanes->heap.items;

	for (; hole && heap[(hole - 1) / 2].tsc > entry.tsc; hole = (hole - 1) / 2)
		heap[hole] = heap[(hole - 1) / 2];
	heap[hole] = entry;
}

static void wait_for_turn(struct pdx_lanes *lanes, struct pdx_lane *lane)
{
	if (!lane->done)
		rise(lanes, lanes->heap.count++,
		     (struct pdx_waiting_lane){ lane->batch.next->tsc, lane });
}

/* Bottom-up, with ties going to the right, which lists CPUs of one time in the order perf does. */
static struct pdx_lane *take_earliest(struct pdx_lanes *lanes)
{
	struct pdx_waiting_lane *heap = lanes->heap.items;
	struct pdx_lane *earliest = heap[0].lane;
	size_t last = --lanes->heap.count, hole = 0;

	for (size_t child = 1; child <= last; hole = child, child = 2 * child + 1) {
		child += child < last && heap[child + 1].tsc <= heap[child].tsc;
		heap[hole] = heap[child];
	}
	if (hole != last)
		rise(lanes, hole, heap[last]);
	return earliest;
}

static enum pdx_status read_record(struct pdx_lanes *lanes, struct pdx_error *err)
{
	const struct pdx_pt_config *config = &lanes->request.trace->config;

	if (lanes->record || !lanes->reader)
		return PDX_OK;
	PDX_TRY(pdx_reader_next(lanes->reader, &lanes->record, err));
	if (!lanes->record) {
		lanes->reader = NULL;
		return PDX_OK;
	}

	uint64_t time = lanes->record->time;
	bool dated = time && time != PDX_NO_TIME && (int64_t)(time - config->time_zero) >= 0;

	lanes->record_tsc = dated ? pdx_pt_tsc_at(config, time) : 0;
	return PDX_OK;
}

static void choose_by_time(struct pdx_lanes *lanes)
{
	if (!lanes->heap.count || (lanes->record && lanes->heap.items[0].tsc >= lanes->record_tsc))
		return;
	lanes->current = take_earliest(lanes);
	lanes->limit = lanes->heap.count ? lanes->heap.items[0].tsc : UINT64_MAX;
	if (lanes->record)
		lanes->limit = PDX_MIN(lanes->limit, lanes->record_tsc - 1);
}

static int compare_with_thread(const void *tid, const void *lane)
{
	const struct pdx_pt_stream *stream = ((const struct pdx_lane *)lane)->stream;

	return stream->cpu != PDX_NO_ID ? -1 : PDX_COMPARE(*(const int32_t *)tid, stream->tid);
}

static void choose_without_time(struct pdx_lanes *lanes)
{
	const struct pdx_record *record = lanes->record;
	struct pdx_lane *lane = NULL;

	while (lanes->drained < lanes->list.count && lanes->list.items[lanes->drained].done)
		lanes->drained++;
	if (lanes->drained == lanes->list.count)
		return;
	if (!record)
		lane = &lanes->list.items[lanes->drained];
	else if (record->type == PERF_RECORD_EXIT)
		lane = bsearch(&record->tid, lanes->list.items, lanes->list.count, sizeof(*lane),
			       compare_with_thread);
	lanes->current = lane && !lane->done ? lane : NULL;
	lanes->limit = UINT64_MAX;
}

enum pdx_status pdx_lanes_advance(struct pdx_lanes *lanes, const struct pdx_record **record,
				  struct pdx_error *err)
{
	bool timed = lanes->request.trace->config.timed;

	*record = NULL;
	for (size_t i = 0; timed && !lanes->started && i < lanes->list.count; i++) {
		PDX_TRY(refill(lanes, &lanes->list.items[i], err));
		wait_for_turn(lanes, &lanes->list.items[i]);
	}
	lanes->started = true;
	do {
		struct pdx_lane *lane = lanes->current;

		if (lane) {
			PDX_TRY(refill(lanes, lane, err));
			if (!lane->done && lane->batch.next->tsc <= lanes->limit)
				return PDX_OK;
			wait_for_turn(lanes, lane);
			lanes->current = NULL;
		}
		PDX_TRY(read_record(lanes, err));
		if (timed)
			choose_by_time(lanes);
		else
			choose_without_time(lanes);
	} while (lanes->current);
	*record = lanes->record;
	lanes->record = NULL;
	return PDX_OK;
}

void pdx_lanes_fini(struct pdx_lanes *lanes)
{
	pdx_read_ahead_stop(lanes->ahead);
	lanes->ahead = NULL;
	pdx_vec_each (lane, &lanes->list)
		end_lane(lane);
	pdx_vec_fini(&lanes->list);
	pdx_vec_fini(&lanes->heap);
	lanes->current = NULL;
}
