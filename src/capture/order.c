#include "capture/order.h"

#include "capture/pages.h"

enum {
	SCAN_SIZE = 128 << 10, /* at a time, so that runs are still in the cache when they merge */
	PREFETCH_DISTANCE = 1024,
	SAMPLES_AHEAD = 8, /* of large ones, whose middle is not read */
};

/*
 * The low bits of a run's number: its size at first in KiB, and whether its newest record is first.
 */
enum { RUN_SIZE_MASK = 0xffff, RUN_BACKWARD = 1 << 16, RUN_COUNT_SHIFT = 17 };

void pdx_order_fini(struct pdx_order *order)
{
	pdx_chunk_release(order->current.records.chunk);
	pdx_vec_each (run, &order->heap)
		pdx_chunk_release(run->records.chunk);
	pdx_vec_each (input, &order->inputs)
		pdx_record_stream_fini(&input->stream);
	pdx_vec_fini(&order->heap);
	pdx_vec_fini(&order->inputs);
	pdx_deferred_fini(&order->deferred);
}

struct pdx_event_layout *pdx_order_look_up_id(struct pdx_order *order, uint64_t id)
{
	/* Records that perf synthesizes have the id 0. */
	struct pdx_event_layout *layout = pdx_layout_of_id(order->capture, id);

	if (!layout && !id)
		layout = order->first;
	order->recent[id % PDX_COUNT(order->recent)] = (struct pdx_event_id){ id, layout };
	return layout;
}

struct pdx_event_layout *pdx_order_trailer_layout(struct pdx_order *order, const uint8_t *record,
						  uint32_t size)
{
	uint32_t offset = order->first->trailer.id;

	if (!order->id_offset || !offset || size < PDX_RECORD_HEADER_SIZE + offset)
		return order->first;

	struct pdx_event_layout *layout =
		pdx_order_look_up_id(order, pdx_get64(record + size - offset, order->swap));

	return layout ? layout : order->first;
}

uint64_t pdx_order_key_slow_path(struct pdx_order *order, const uint8_t *record, uint64_t previous)
{
	uint32_t type = pdx_get32(record, order->swap);
	uint32_t size = pdx_get16(record + PDX_RECORD_SIZE_AT, order->swap);
	const struct pdx_event_layout *layout;

	if (type == PERF_RECORD_SAMPLE) {
		layout = pdx_order_sample_layout(order, record, size, order->swap);
		if (!layout || !layout->sample.time || size < layout->sample.size)
			return previous;
		return pdx_get64(record + layout->sample.time, order->swap);
	}
	if (type >= PDX_RECORD_ATTR || !pdx_record_name(type))
		return 0;
	layout = pdx_order_trailer_layout(order, record, size);
	if (!layout->trailer.time || size < PDX_RECORD_HEADER_SIZE + (uint32_t)layout->trailer.size)
		return previous;

	uint64_t time = pdx_get64(record + size - layout->trailer.time, order->swap);

	return time == PDX_NO_TIME ? 0 : time;
}

static bool comes_before(const struct pdx_sorted_run *a, const struct pdx_sorted_run *b)
{
	return a->time < b->time || (a->time == b->time && a->number < b->number);
}

static bool heap_push(struct pdx_order *order, const struct pdx_sorted_run *run)
{
	if (!pdx_vec_reserve(&order->heap, order->heap.count + 1))
		return false;

	struct pdx_sorted_run *runs = order->heap.items;
	size_t at = order->heap.count++;

	for (; at && comes_before(run, &runs[(at - 1) / 2]); at = (at - 1) / 2)
		runs[at] = runs[(at - 1) / 2];
	runs[at] = *run;
	return true;
}

/* Puts a run in the place of the heap's first. */
static inline void heap_replace(struct pdx_order *order, const struct pdx_sorted_run *run)
{
	struct pdx_sorted_run *runs = order->heap.items;
	size_t at = 0;

	for (size_t child = 1; child < order->heap.count; child = 2 * at + 1) {
		child += child + 1 < order->heap.count &&
			 comes_before(&runs[child + 1], &runs[child]);
		if (!comes_before(&runs[child], run))
			break;
		runs[at] = runs[child];
		at = child;
	}
	runs[at] = *run;
}

/* Queues the run, which ends at `end`, and starts the next one there. */
static bool close_run(struct pdx_order *order, struct pdx_sorted_run *run, const uint8_t *end)
{
	if (run->records.next == end)
		return true;
	run->records.end = end;
	run->number = order->run_count++ << RUN_COUNT_SHIFT | (run->number & RUN_BACKWARD) |
		      PDX_MIN(((uint64_t)(end - run->records.next) + 1023) >> 10, RUN_SIZE_MASK);
	if (!heap_push(order, run))
		return false;
	if (run->records.chunk)
		run->records.chunk->users++;
	run->records.next = end;
	return true;
}

/* The tail is queued at once, and the scan ends before it. */
static bool queue_tail(struct pdx_order *order)
{
	struct pdx_record_stream *stream = &order->inputs.items[0].stream;
	const uint8_t *file = stream->data->bytes;

	pdx_vec_each (part, &order->capture->tail) {
		struct pdx_sorted_run run = { .time = part->time,
					      .records.next = file + part->start,
					      .file = file };

		stream->outer.end = PDX_MIN(stream->outer.end, run.records.next);
		if (!close_run(order, &run, file + part->end))
			return false;
	}
	return true;
}

enum pdx_status pdx_order_init(struct pdx_order *order, struct pdx_capture *capture,
			       struct pdx_error *err)
{
	*order = (struct pdx_order){
		.capture = capture,
		.swap = capture->swap,
		.timed = capture->info.timed,
		.first = pdx_layout_at(capture, 0),
	};
	pdx_deferred_init(&order->deferred, capture->swap);
	order->id_offset = capture->events.count > 1 ? order->first->sample.id : 0;
	order->time_offset = order->timed ? order->first->sample.time : 0;
	for (size_t i = 0; i < capture->events.count; i++) {
		const struct pdx_event_layout *layout = pdx_layout_at(capture, i);

		if (layout->sample.time != order->time_offset)
			order->time_offset = 0;
		order->backward |= order->timed && layout->event.attr.write_backward;
	}
	pdx_vec_each (data, &capture->files) {
		struct pdx_merge_input input = { 0 };

		pdx_record_stream_init(&input.stream, capture, data, &order->held);
		if (!pdx_vec_push(&order->inputs, input))
			return pdx_fail_memory(err);
	}
	return queue_tail(order) ? PDX_OK : pdx_fail_memory(err);
}

/*
 * Passes the samples that continue a run and have the size of the one at `at`, and returns the
 * last. Most do, and with the step known the loads need not wait for each other.
 */
static inline const uint8_t *skip_same_size_samples(const struct pdx_order *order,
						    const uint8_t *at, const uint8_t *stop,
						    uint32_t size, uint64_t *latest)
{
	size_t time_offset = order->time_offset;
	size_t ahead = PDX_MAX(PREFETCH_DISTANCE, SAMPLES_AHEAD * (size_t)size);
	uint64_t previous = *latest;

	if (!time_offset || size < time_offset + sizeof(uint64_t))
		return at;
	for (; stop - at >= 2 * (ptrdiff_t)size; at += size) {
		const uint8_t *next = at + size;
		uint64_t time = pdx_load64(next + time_offset);

		__builtin_prefetch(next + ahead);
		if (pdx_load32(next) != PERF_RECORD_SAMPLE ||
		    pdx_load16(next + PDX_RECORD_SIZE_AT) != size || time < previous)
			break;
		previous = time;
	}
	*latest = previous;
	return at;
}

/* Cuts about `size` bytes into runs, up to the end of a round. False if memory ran out. */
static inline __attribute__((always_inline)) bool scan_range(struct pdx_order *order,
							     struct pdx_merge_input *input,
							     struct pdx_record_range *range,
							     size_t size, bool swap)
{
	const uint8_t *at = range->next, *end = range->end;
	const uint8_t *stop = at + PDX_MIN((size_t)(end - at), size);
	uint64_t previous = pdx_order_key(order, at, input->latest, swap);
	struct pdx_sorted_run run = { previous, 0, *range, input->stream.data->bytes };
	struct pdx_record_header header = { 0 };

	for (; at < stop && pdx_record_header_read(at, (size_t)(end - at), swap, &header);
	     at += header.extent) {
		if (PDX_UNLIKELY(header.type != PERF_RECORD_SAMPLE)) {
			if (pdx_is_compressed(header.type) && !range->chunk)
				break;
			if (header.type == PDX_RECORD_CALLCHAIN_DEFERRED &&
			    !pdx_deferred_add(&order->deferred, at))
				return false;
			if (header.type == PDX_RECORD_FINISHED_ROUND) {
				input->horizon = input->round_latest;
				input->round_latest = PDX_MAX(input->latest, previous);
				stop = at;
			}
		}

		uint64_t time = pdx_order_key(order, at, previous, swap);

		__builtin_prefetch(at + PREFETCH_DISTANCE);
		if (PDX_UNLIKELY(time < previous)) {
			if (!close_run(order, &run, at))
				return false;
			input->latest = PDX_MAX(input->latest, previous);
			run.time = time;
		}
		previous = time;
		if (!swap && header.type == PERF_RECORD_SAMPLE)
			at = skip_same_size_samples(order, at, stop, header.size, &previous);
	}
	input->latest = PDX_MAX(input->latest, previous);
	range->next = at;
	return close_run(order, &run, at);
}

/*
 * The size of the records at the start of a range whose times fall, or else of those whose times do
 * not. *time becomes that of the last.
 */
static size_t measure_stretch(struct pdx_order *order, const struct pdx_record_range *range,
			      bool falling, uint64_t *time)
{
	const uint8_t *at = range->next;
	struct pdx_record_header header;

	for (*time = falling ? UINT64_MAX : 0;
	     at - range->next < SCAN_SIZE &&
	     pdx_record_header_read(at, (size_t)(range->end - at), order->swap, &header);
	     at += header.extent) {
		uint64_t next = pdx_order_key(order, at, 0, order->swap);

		if ((next < *time) != falling || header.type == PDX_RECORD_FINISHED_ROUND ||
		    pdx_is_compressed(header.type) ||
		    (falling && (!next || header.type == PDX_RECORD_CALLCHAIN_DEFERRED)))
			break;
		*time = next;
	}
	return (size_t)(at - range->next);
}

/* As forward runs, the records of an overwritten buffer would each be one. */
static bool scan_backward(struct pdx_order *order, struct pdx_merge_input *input,
			  struct pdx_record_range *range)
{
	uint64_t newest = pdx_order_key(order, range->next, 0, order->swap), oldest;
	size_t size = measure_stretch(order, range, true, &oldest);

	if (oldest >= newest) {
		size = measure_stretch(order, range, false, &newest);
		return scan_range(order, input, range, PDX_MAX(size, 1), order->swap);
	}

	struct pdx_sorted_run run = { oldest, RUN_BACKWARD, *range, input->stream.data->bytes };

	input->latest = PDX_MAX(input->latest, newest);
	range->next += size;
	return close_run(order, &run, range->next);
}

/* Replaces the current run with a copy that has the oldest record first. */
static bool turn_round(struct pdx_order *order)
{
	struct pdx_sorted_run *run = &order->current;
	struct pdx_record_range old = run->records;
	size_t left = (size_t)(old.end - old.next);
	struct pdx_chunk *chunk =
		pdx_chunk_new(left, &order->held,
			      old.chunk ? old.chunk->offset : (uint64_t)(old.next - run->file));

	if (!chunk)
		return false;
	for (size_t size; left; old.next += size) {
		size = pdx_get16(old.next + PDX_RECORD_SIZE_AT, order->swap);
		left -= size;
		memcpy(chunk->bytes + left, old.next, size);
	}
	pdx_chunk_release(old.chunk);
	run->records = (struct pdx_record_range){ chunk->bytes, chunk->bytes + chunk->size, chunk };
	run->number &= ~(uint64_t)RUN_BACKWARD;
	return true;
}

/* Keeps what was scanned last, which is about to be merged. Without rounds, all of it waits. */
static void release_pages(struct pdx_order *order)
{
	pdx_vec_each (input, &order->inputs) {
		const struct pdx_data_file *data = input->stream.data;
		uint64_t scanned = (uint64_t)(input->stream.outer.next - data->bytes);
		uint64_t room = input->round_latest ? PDX_RESIDENT_SIZE : PDX_MOST_RESIDENT;
		uint64_t kept = scanned - PDX_MIN(scanned, room / order->inputs.count);
		uint64_t end = PDX_MIN(input->resident_end, kept);

		if (input->resident_start < end) {
			pdx_release_pages(data, input->resident_start, end);
			input->resident_start = end;
		}
	}
	order->read_size = 0;
}

/* Bytes are read twice, by the scan and by the merge, and without rounds long apart. */
static void note_read(struct pdx_order *order, struct pdx_merge_input *input, const uint8_t *until,
		      uint64_t size)
{
	uint64_t end = (uint64_t)(until - input->stream.data->bytes),
		 start = end - PDX_MIN(end, size);
	bool none = input->resident_start == input->resident_end;

	input->resident_start = none ? start : PDX_MIN(input->resident_start, start);
	input->resident_end = none ? end : PDX_MAX(input->resident_end, end);
	order->read_size += size;
	if (order->read_size >= PDX_RESIDENT_SIZE)
		release_pages(order);
}

static void note_current_read(struct pdx_order *order)
{
	const struct pdx_sorted_run *run = &order->current;

	if (run->records.chunk)
		return;
	pdx_vec_each (input, &order->inputs)
		if (input->stream.data->bytes == run->file)
			note_read(order, input, run->records.end,
				  (run->number & RUN_SIZE_MASK) << 10);
}

/* The input that lags most in time, or NULL if all have ended. */
static struct pdx_merge_input *lagging_input(struct pdx_order *order)
{
	struct pdx_merge_input *lagging = NULL;

	pdx_vec_each (input, &order->inputs)
		if (!input->ended && (!lagging || input->latest < lagging->latest))
			lagging = input;
	return lagging;
}

static enum pdx_status scan(struct pdx_order *order, struct pdx_merge_input *input,
			    struct pdx_error *err)
{
	const uint8_t *start = input->stream.outer.next;
	struct pdx_record_range *range;

	PDX_TRY(pdx_record_stream_next(&input->stream, &range, err));
	input->ended = !range;
	if (range && !(order->backward ? scan_backward(order, input, range)
		       : order->swap   ? scan_range(order, input, range, SCAN_SIZE, true)
				       : scan_range(order, input, range, SCAN_SIZE, false)))
		return pdx_fail_memory(err);
	note_read(order, input, input->stream.outer.next,
		  (uint64_t)(input->stream.outer.next - start));
	order->horizon = UINT64_MAX;
	pdx_vec_each (each, &order->inputs)
		if (!each->ended)
			order->horizon = PDX_MIN(order->horizon, each->horizon);
	return PDX_OK;
}

static bool is_full(const struct pdx_order *order)
{
	return order->heap.count >= PDX_ORDER_RUNS_MAX || order->held >= PDX_ORDER_HELD_MAX;
}

static inline void set_limit(struct pdx_order *order)
{
	const struct pdx_sorted_run *next_oldest = order->heap.items;

	order->limit = is_full(order) ? UINT64_MAX : order->horizon;
	if (order->heap.count && next_oldest->time <= order->limit)
		order->limit = next_oldest->time - (next_oldest->number < order->current.number);
}

bool pdx_order_switch(struct pdx_order *order)
{
	struct pdx_sorted_run *current = &order->current;

	if (current->records.next == current->records.end || !order->heap.count ||
	    order->heap.items[0].time > order->horizon ||
	    order->heap.items[0].number & RUN_BACKWARD || !comes_before(order->heap.items, current))
		return false;

	struct pdx_sorted_run oldest = order->heap.items[0];

	heap_replace(order, current);
	*current = oldest;
	set_limit(order);
	return true;
}

enum pdx_status pdx_order_refill(struct pdx_order *order, struct pdx_error *err)
{
	struct pdx_sorted_run *current = &order->current;
	struct pdx_merge_input *input;

	if (current->records.next == current->records.end) {
		note_current_read(order);
		pdx_chunk_release(current->records.chunk);
		*current = (struct pdx_sorted_run){ .time = UINT64_MAX, .number = UINT64_MAX };
	}
	for (;;) {
		if (order->heap.count && comes_before(order->heap.items, current)) {
			struct pdx_sorted_run oldest = order->heap.items[0];

			heap_replace(order, current->records.next
						    ? current
						    : &order->heap.items[--order->heap.count]);
			*current = oldest;
		}
		if (current->records.next && (current->time <= order->horizon || is_full(order)))
			break;
		input = lagging_input(order);
		if (!input)
			break;
		PDX_TRY(scan(order, input, err));
	}
	if (current->records.next && current->number & RUN_BACKWARD) {
		note_current_read(order);
		if (!turn_round(order))
			return pdx_fail_memory(err);
	}
	set_limit(order);
	return PDX_OK;
}

enum pdx_status pdx_order_find_deferred(struct pdx_order *order, uint64_t cookie,
					const uint8_t **record, struct pdx_error *err)
{
	struct pdx_merge_input *input;

	while (!(*record = pdx_deferred_find(&order->deferred, cookie)) && !is_full(order) &&
	       order->deferred.ahead.count < PDX_DEFERRED_MAX / 2 &&
	       (input = lagging_input(order))) {
		PDX_TRY(scan(order, input, err));
		order->limit = 0;
	}
	return PDX_OK;
}

uint64_t pdx_order_position(const struct pdx_order *order)
{
	uint64_t position = 0;

	pdx_vec_each (input, &order->inputs)
		position += (uint64_t)(input->stream.outer.next - input->stream.data->bytes);
	return position;
}
