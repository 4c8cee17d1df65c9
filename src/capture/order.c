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
	order->id_place = capture->events.count > 1 ? order->first->sample.id : 0;
	order->time_place = order->timed ? order->first->sample.time : 0;
	for (size_t i = 1; i < capture->events.count; i++)
		if (pdx_layout_at(capture, i)->sample.time != order->time_place)
			order->time_place = 0;
	pdx_vec_each (data, &capture->files) {
		struct pdx_source source = { .forgotten = data->bytes };

		pdx_stream_init(&source.stream, capture, data, &order->held);
		if (!pdx_vec_push(&order->sources, source))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}

void pdx_order_fini(struct pdx_order *order)
{
	pdx_block_release(order->current.records.block);
	pdx_vec_each (run, &order->heap)
		pdx_block_release(run->records.block);
	pdx_vec_each (source, &order->sources)
		pdx_stream_fini(&source->stream);
	pdx_vec_fini(&order->heap);
	pdx_vec_fini(&order->sources);
	pdx_map_fini(&order->deferred);
}

struct pdx_event_layout *pdx_order_look_up_id(struct pdx_order *order, uint64_t id)
{
	/* What perf makes up itself has the id 0. */
	struct pdx_event_layout *layout = pdx_layout_of_id(order->capture, id);

	if (!layout && !id)
		layout = order->first;
	order->recent[id % PDX_COUNT(order->recent)] = (struct pdx_event_id){ id, layout };
	return layout;
}

struct pdx_event_layout *pdx_order_trailer_layout(struct pdx_order *order, const uint8_t *record,
						  uint32_t size)
{
	uint32_t place = order->first->trailer.id;

	if (!order->id_place || !place || size < PDX_RECORD_HEADER_SIZE + place)
		return order->first;

	struct pdx_event_layout *layout =
		pdx_order_look_up_id(order, pdx_get64(record + size - place, order->swap));

	return layout ? layout : order->first;
}

uint64_t pdx_order_rare_key(struct pdx_order *order, const uint8_t *record, uint64_t previous)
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

static bool comes_before(const struct pdx_run *a, const struct pdx_run *b)
{
	return a->time < b->time || (a->time == b->time && a->number < b->number);
}

static bool heap_push(struct pdx_order *order, const struct pdx_run *run)
{
	if (!pdx_vec_reserve(&order->heap, order->heap.count + 1))
		return false;

	struct pdx_run *runs = order->heap.items;
	size_t at = order->heap.count++;

	for (; at && comes_before(run, &runs[(at - 1) / 2]); at = (at - 1) / 2)
		runs[at] = runs[(at - 1) / 2];
	runs[at] = *run;
	return true;
}

/* Puts a run in the place of the heap's first. */
static inline void heap_replace(struct pdx_order *order, const struct pdx_run *run)
{
	struct pdx_run *runs = order->heap.items;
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
static bool close_run(struct pdx_order *order, struct pdx_run *run, const uint8_t *end)
{
	if (run->records.next == end)
		return true;
	run->records.end = end;
	run->number = order->run_count++;
	if (!heap_push(order, run))
		return false;
	if (run->records.block)
		run->records.block->users++;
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
static inline const uint8_t *skip_like_samples(const struct pdx_order *order, const uint8_t *at,
					       const uint8_t *stop, uint32_t size, uint64_t *latest)
{
	size_t time_place = order->time_place;
	uint64_t previous = *latest;

	if (!time_place || size < time_place + sizeof(uint64_t))
		return at;
	for (; stop - at >= 2 * (ptrdiff_t)size; at += size) {
		const uint8_t *next = at + size;
		uint64_t time = pdx_load64(next + time_place);

		__builtin_prefetch(next + PREFETCH_DISTANCE);
		if (pdx_load32(next) != PERF_RECORD_SAMPLE ||
		    pdx_load16(next + PDX_RECORD_SIZE_AT) != size || time < previous)
			break;
		previous = time;
	}
	*latest = previous;
	return at;
}

/* Cuts the start of a stretch into runs, up to the end of a round. False if memory ran out. */
static inline __attribute__((always_inline)) bool scan_stretch(struct pdx_order *order,
							       struct pdx_source *source,
							       struct pdx_stretch *stretch,
							       bool swap)
{
	const uint8_t *at = stretch->next, *end = stretch->end;
	const uint8_t *stop = at + PDX_MIN((size_t)(end - at), SCAN_SIZE);
	uint64_t previous = pdx_order_key(order, at, source->latest, swap);
	struct pdx_run run = { previous, 0, *stretch, source->stream.data->bytes };
	struct pdx_frame frame = { 0 };

	for (; at < stop && pdx_frame(at, (size_t)(end - at), swap, &frame); at += frame.extent) {
		if (PDX_UNLIKELY(frame.type != PERF_RECORD_SAMPLE)) {
			if (pdx_is_compressed(frame.type) && !stretch->block)
				break;
			if (frame.type == PDX_RECORD_CALLCHAIN_DEFERRED &&
			    !remember_deferred(order, at))
				return false;
			if (frame.type == PDX_RECORD_FINISHED_ROUND) {
				source->horizon = source->round_latest;
				source->round_latest = PDX_MAX(source->latest, previous);
				stop = at;
			}
		}

		uint64_t time = pdx_order_key(order, at, previous, swap);

		if (PDX_UNLIKELY(time < previous)) {
			if (!close_run(order, &run, at))
				return false;
			source->latest = PDX_MAX(source->latest, previous);
			run.time = time;
		}
		previous = time;
		if (!swap && frame.type == PERF_RECORD_SAMPLE)
			at = skip_like_samples(order, at, stop, frame.size, &previous);
	}
	source->latest = PDX_MAX(source->latest, previous);
	stretch->next = at;
	return close_run(order, &run, at);
}

/* Keeps a huge file from counting as the process's memory. The page cache still has the pages. */
static void forget_old_pages(struct pdx_source *source)
{
	size_t behind = (size_t)(source->stream.outer.next - source->forgotten);

	if (behind < 2 * (size_t)RESIDENT_SIZE || !source->stream.data->mapping.size)
		return;

	size_t size = (behind - RESIDENT_SIZE) / PAGE_ALIGNMENT * PAGE_ALIGNMENT;

	madvise((void *)source->forgotten, size, MADV_DONTNEED);
	source->forgotten += size;
}

/* The source that lags most in time, or NULL if all have ended. */
static struct pdx_source *next_source(struct pdx_order *order)
{
	struct pdx_source *lagging = NULL;

	pdx_vec_each (source, &order->sources)
		if (!source->ended && (!lagging || source->latest < lagging->latest))
			lagging = source;
	return lagging;
}

static enum pdx_status scan(struct pdx_order *order, struct pdx_source *source,
			    struct pdx_error *err)
{
	struct pdx_stretch *stretch;

	PDX_TRY(pdx_stream_next(&source->stream, &stretch, err));
	source->ended = !stretch;
	if (stretch && !(order->swap ? scan_stretch(order, source, stretch, true)
				     : scan_stretch(order, source, stretch, false)))
		return pdx_fail_memory(err);
	forget_old_pages(source);
	order->horizon = UINT64_MAX;
	pdx_vec_each (each, &order->sources)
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
	const struct pdx_run *rival = order->heap.items;

	order->limit = is_full(order) ? UINT64_MAX : order->horizon;
	if (order->heap.count && rival->time <= order->limit)
		order->limit = rival->time - (rival->number < order->current.number);
}

bool pdx_order_switch(struct pdx_order *order)
{
	struct pdx_run *current = &order->current;

	if (current->records.next == current->records.end || !order->heap.count ||
	    order->heap.items[0].time > order->horizon || !comes_before(order->heap.items, current))
		return false;

	struct pdx_run oldest = order->heap.items[0];

	heap_replace(order, current);
	*current = oldest;
	set_limit(order);
	return true;
}

enum pdx_status pdx_order_refill(struct pdx_order *order, struct pdx_error *err)
{
	struct pdx_run *current = &order->current;
	struct pdx_source *source;

	if (current->records.next == current->records.end) {
		pdx_block_release(current->records.block);
		*current = (struct pdx_run){ .time = UINT64_MAX, .number = UINT64_MAX };
	}
	for (;;) {
		if (order->heap.count && comes_before(order->heap.items, current)) {
			struct pdx_run oldest = order->heap.items[0];

			heap_replace(order, current->records.next
						    ? current
						    : &order->heap.items[--order->heap.count]);
			*current = oldest;
		}
		if (current->records.next && (current->time <= order->horizon || is_full(order)))
			break;
		source = next_source(order);
		if (!source)
			break;
		PDX_TRY(scan(order, source, err));
	}
	set_limit(order);
	return PDX_OK;
}

enum pdx_status pdx_order_find_deferred(struct pdx_order *order, uint64_t cookie,
					const uint8_t **record, struct pdx_error *err)
{
	const struct deferred_chain *chain;
	struct pdx_source *source;

	while (!(chain = pdx_map_find(&order->deferred, &cookie)) && !is_full(order) &&
	       order->deferred.count < DEFERRED_MAX / 2 && (source = next_source(order))) {
		PDX_TRY(scan(order, source, err));
		order->limit = 0;
	}
	*record = chain ? chain->record : NULL;
	return PDX_OK;
}

uint64_t pdx_order_position(const struct pdx_order *order)
{
	uint64_t position = 0;

	pdx_vec_each (source, &order->sources)
		position += (uint64_t)(source->stream.outer.next - source->stream.data->bytes);
	return position;
}
