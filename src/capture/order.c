#include "capture/order.h"

#include <sys/mman.h>

enum {
	SCAN_SIZE = 128 << 10, /* at a time, so that runs are still in the cache when they merge */
	PREFETCH_DISTANCE = 1024,
	RESIDENT_SIZE = 32 << 20,
	PAGE_ALIGNMENT = 64 << 10,
	DEFERRED_MAX = 1 << 20,
};

struct deferred_chain {
	uint64_t key; /* the cookie */
	const uint8_t *record;
};

enum pdx_status pdx_order_init(struct pdx_order *order, struct pdx_capture *capture,
			       struct pdx_error *err)
{
	*order = (struct pdx_order){
		.capture = capture,
		.swap = capture->swap,
		.timed = capture->info.timed,
		.first = pdx_layout_at(capture, 0),
		.deferred = PDX_MAP(struct deferred_chain),
	};
	order->id_offset = capture->events.count > 1 ? order->first->sample.id : 0;
	order->time_offset = order->timed ? order->first->sample.time : 0;
	for (size_t i = 1; i < capture->events.count; i++)
		if (pdx_layout_at(capture, i)->sample.time != order->time_offset)
			order->time_offset = 0;
	pdx_vec_each (data, &capture->files) {
		struct pdx_merge_input input = { .resident = data->bytes };

		pdx_record_stream_init(&input.stream, capture, data, &order->held);
		if (!pdx_vec_push(&order->inputs, input))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}

void pdx_order_fini(struct pdx_order *order)
{
	pdx_chunk_release(order->current.records.chunk);
	pdx_vec_each (run, &order->heap)
		pdx_chunk_release(run->records.chunk);
	pdx_vec_each (input, &order->inputs)
		pdx_record_stream_fini(&input->stream);
	pdx_vec_fini(&order->heap);
	pdx_vec_fini(&order->inputs);
	pdx_map_fini(&order->deferred);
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
	run->number = order->run_count++;
	if (!heap_push(order, run))
		return false;
	if (run->records.chunk)
		run->records.chunk->users++;
	run->records.next = end;
	return true;
}

static bool cookie_of(const struct pdx_order *order, const uint8_t *record, uint64_t *cookie)
{
	if (pdx_get16(record + PDX_RECORD_SIZE_AT, order->swap) <
	    PDX_RECORD_HEADER_SIZE + 2 * sizeof(uint64_t))
		return false;
	*cookie = pdx_get64(record + PDX_RECORD_HEADER_SIZE, order->swap);
	return true;
}

static bool remember_deferred(struct pdx_order *order, const uint8_t *record)
{
	uint64_t cookie;

	if (order->deferred.count >= DEFERRED_MAX || !cookie_of(order, record, &cookie))
		return true;

	struct deferred_chain *chain = pdx_map_insert(&order->deferred, &cookie, NULL);

	if (chain)
		chain->record = record;
	return chain != NULL;
}

void pdx_order_forget_deferred(struct pdx_order *order, const uint8_t *record)
{
	uint64_t cookie;

	if (!cookie_of(order, record, &cookie))
		return;

	const struct deferred_chain *chain = pdx_map_find(&order->deferred, &cookie);

	if (chain && chain->record == record)
		pdx_map_remove(&order->deferred, &cookie);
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
	uint64_t previous = *latest;

	if (!time_offset || size < time_offset + sizeof(uint64_t))
		return at;
	for (; stop - at >= 2 * (ptrdiff_t)size; at += size) {
		const uint8_t *next = at + size;
		uint64_t time = pdx_load64(next + time_offset);

		__builtin_prefetch(next + PREFETCH_DISTANCE);
		if (pdx_load32(next) != PERF_RECORD_SAMPLE ||
		    pdx_load16(next + PDX_RECORD_SIZE_AT) != size || time < previous)
			break;
		previous = time;
	}
	*latest = previous;
	return at;
}

/* Cuts the start of a range into runs, up to the end of a round. False if memory ran out. */
static inline __attribute__((always_inline)) bool scan_range(struct pdx_order *order,
							     struct pdx_merge_input *input,
							     struct pdx_record_range *range,
							     bool swap)
{
	const uint8_t *at = range->next, *end = range->end;
	const uint8_t *stop = at + PDX_MIN((size_t)(end - at), SCAN_SIZE);
	uint64_t previous = pdx_order_key(order, at, input->latest, swap);
	struct pdx_sorted_run run = { previous, 0, *range, input->stream.data->bytes };
	struct pdx_record_header header = { 0 };

	for (; at < stop && pdx_record_header_read(at, (size_t)(end - at), swap, &header);
	     at += header.extent) {
		if (PDX_UNLIKELY(header.type != PERF_RECORD_SAMPLE)) {
			if (pdx_is_compressed(header.type) && !range->chunk)
				break;
			if (header.type == PDX_RECORD_CALLCHAIN_DEFERRED &&
			    !remember_deferred(order, at))
				return false;
			if (header.type == PDX_RECORD_FINISHED_ROUND) {
				input->horizon = input->round_latest;
				input->round_latest = PDX_MAX(input->latest, previous);
				stop = at;
			}
		}

		uint64_t time = pdx_order_key(order, at, previous, swap);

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

/* Keeps a huge file from counting as the process's memory. The page cache still has the pages. */
static void release_old_pages(struct pdx_merge_input *input)
{
	size_t behind = (size_t)(input->stream.outer.next - input->resident);

	if (behind < 2 * (size_t)RESIDENT_SIZE || !input->stream.data->mapping.size)
		return;

	size_t size = (behind - RESIDENT_SIZE) / PAGE_ALIGNMENT * PAGE_ALIGNMENT;

	madvise((void *)input->resident, size, MADV_DONTNEED);
	input->resident += size;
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
	struct pdx_record_range *range;

	PDX_TRY(pdx_record_stream_next(&input->stream, &range, err));
	input->ended = !range;
	if (range && !(order->swap ? scan_range(order, input, range, true)
				   : scan_range(order, input, range, false)))
		return pdx_fail_memory(err);
	release_old_pages(input);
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
	    order->heap.items[0].time > order->horizon || !comes_before(order->heap.items, current))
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
	set_limit(order);
	return PDX_OK;
}

enum pdx_status pdx_order_find_deferred(struct pdx_order *order, uint64_t cookie,
					const uint8_t **record, struct pdx_error *err)
{
	const struct deferred_chain *chain;
	struct pdx_merge_input *input;

	while (!(chain = pdx_map_find(&order->deferred, &cookie)) && !is_full(order) &&
	       order->deferred.count < DEFERRED_MAX / 2 && (input = lagging_input(order))) {
		PDX_TRY(scan(order, input, err));
		order->limit = 0;
	}
	*record = chain ? chain->record : NULL;
	return PDX_OK;
}

uint64_t pdx_order_position(const struct pdx_order *order)
{
	uint64_t position = 0;

	pdx_vec_each (input, &order->inputs)
		position += (uint64_t)(input->stream.outer.next - input->stream.data->bytes);
	return position;
}
