#include "recording/stream_merge.h"

#include "pt/packet/clock.h"

bool pdx_stream_merge_add(struct pdx_stream_merge *merge, size_t stream)
{
	struct pdx_stream_cursor cursor = { .stream = &merge->request.trace->streams.items[stream],
					    .index = stream };

	return pdx_vec_reserve(&merge->heap, merge->list.count + 1) &&
	       pdx_vec_push(&merge->list, cursor);
}

void pdx_stream_merge_read_ahead(struct pdx_stream_merge *merge)
{
	const struct pdx_pt_stream *streams[PDX_MOST_READ_AHEAD_STREAMS];

	if (merge->list.count > PDX_COUNT(streams))
		return;
	for (size_t i = 0; i < merge->list.count; i++)
		streams[i] = merge->list.items[i].stream;
	merge->ahead = pdx_read_ahead_start(&merge->request, streams, merge->list.count);
}

static void end_cursor(struct pdx_stream_cursor *cursor)
{
	pdx_pt_flow_free(cursor->flow);
	cursor->flow = NULL;
	cursor->batch = (struct pdx_pt_batch){ 0 };
	cursor->done = true;
}

/* Leaves the cursor with an event at hand, or done. */
static enum pdx_status refill(struct pdx_stream_merge *merge, struct pdx_stream_cursor *cursor,
			      struct pdx_error *err)
{
	if (cursor->done || cursor->batch.next != cursor->batch.end)
		return PDX_OK;
	if (merge->ahead) {
		PDX_TRY(pdx_read_ahead_next(merge->ahead, (size_t)(cursor - merge->list.items),
					    &cursor->batch, err));
	} else {
		if (!cursor->flow)
			PDX_TRY(pdx_pt_flow_new(&cursor->flow, &merge->request, cursor->stream,
						err));
		PDX_TRY(pdx_pt_flow_next(cursor->flow, &cursor->batch, err));
	}
	if (cursor->batch.next == cursor->batch.end)
		end_cursor(cursor);
	return PDX_OK;
}

static void rise(struct pdx_stream_merge *merge, size_t hole, struct pdx_waiting_cursor entry)
{
	struct pdx_waiting_cursor *heap = merge->heap.items;

	for (; hole && heap[(hole - 1) / 2].tsc > entry.tsc; hole = (hole - 1) / 2)
		heap[hole] = heap[(hole - 1) / 2];
	heap[hole] = entry;
}

static void wait_for_turn(struct pdx_stream_merge *merge, struct pdx_stream_cursor *cursor)
{
	if (!cursor->done)
		rise(merge, merge->heap.count++,
		     (struct pdx_waiting_cursor){ cursor->batch.next->tsc, cursor });
}

/* Bottom-up, with ties going to the right, which lists CPUs of one time in the order perf does. */
static struct pdx_stream_cursor *take_earliest(struct pdx_stream_merge *merge)
{
	struct pdx_waiting_cursor *heap = merge->heap.items;
	struct pdx_stream_cursor *earliest = heap[0].cursor;
	size_t last = --merge->heap.count, hole = 0;

	for (size_t child = 1; child <= last; hole = child, child = 2 * child + 1) {
		child += child < last && heap[child + 1].tsc <= heap[child].tsc;
		heap[hole] = heap[child];
	}
	if (hole != last)
		rise(merge, hole, heap[last]);
	return earliest;
}

static enum pdx_status read_record(struct pdx_stream_merge *merge, struct pdx_error *err)
{
	const struct pdx_pt_config *config = &merge->request.trace->config;

	if (merge->record || !merge->reader)
		return PDX_OK;
	PDX_TRY(pdx_reader_next(merge->reader, &merge->record, err));
	if (!merge->record) {
		merge->reader = NULL;
		return PDX_OK;
	}

	uint64_t time = merge->record->time;
	bool dated = time && time != PDX_NO_TIME && (int64_t)(time - config->time_zero) >= 0;

	merge->record_tsc = dated ? pdx_pt_tsc_at(config, time) : 0;
	return PDX_OK;
}

static void choose_by_time(struct pdx_stream_merge *merge)
{
	if (!merge->heap.count || (merge->record && merge->heap.items[0].tsc >= merge->record_tsc))
		return;
	merge->current = take_earliest(merge);
	merge->limit = merge->heap.count ? merge->heap.items[0].tsc : UINT64_MAX;
	if (merge->record)
		merge->limit = PDX_MIN(merge->limit, merge->record_tsc - 1);
}

static int compare_with_thread(const void *tid, const void *cursor)
{
	const struct pdx_pt_stream *stream = ((const struct pdx_stream_cursor *)cursor)->stream;

	return stream->cpu != PDX_NO_ID ? -1 : PDX_COMPARE(*(const int32_t *)tid, stream->tid);
}

static void choose_without_time(struct pdx_stream_merge *merge)
{
	const struct pdx_record *record = merge->record;
	struct pdx_stream_cursor *cursor = NULL;

	while (merge->drained < merge->list.count && merge->list.items[merge->drained].done)
		merge->drained++;
	if (merge->drained == merge->list.count)
		return;
	if (!record)
		cursor = &merge->list.items[merge->drained];
	else if (record->type == PERF_RECORD_EXIT)
		cursor = bsearch(&record->tid, merge->list.items, merge->list.count,
				 sizeof(*cursor), compare_with_thread);
	merge->current = cursor && !cursor->done ? cursor : NULL;
	merge->limit = UINT64_MAX;
}

enum pdx_status pdx_stream_merge_advance(struct pdx_stream_merge *merge,
					 const struct pdx_record **record, struct pdx_error *err)
{
	bool timed = merge->request.trace->config.timed;

	*record = NULL;
	for (size_t i = 0; timed && !merge->started && i < merge->list.count; i++) {
		PDX_TRY(refill(merge, &merge->list.items[i], err));
		wait_for_turn(merge, &merge->list.items[i]);
	}
	merge->started = true;
	do {
		struct pdx_stream_cursor *cursor = merge->current;

		if (cursor) {
			PDX_TRY(refill(merge, cursor, err));
			if (!cursor->done && cursor->batch.next->tsc <= merge->limit)
				return PDX_OK;
			wait_for_turn(merge, cursor);
			merge->current = NULL;
		}
		PDX_TRY(read_record(merge, err));
		if (timed)
			choose_by_time(merge);
		else
			choose_without_time(merge);
	} while (merge->current);
	*record = merge->record;
	merge->record = NULL;
	return PDX_OK;
}

void pdx_stream_merge_fini(struct pdx_stream_merge *merge)
{
	pdx_read_ahead_stop(merge->ahead);
	merge->ahead = NULL;
	pdx_vec_each (cursor, &merge->list)
		end_cursor(cursor);
	pdx_vec_fini(&merge->list);
	pdx_vec_fini(&merge->heap);
	merge->current = NULL;
}
