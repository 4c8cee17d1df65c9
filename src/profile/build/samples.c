/* Counting samples. For most, that is one look-up in a small cache and no other work. */
#include "profile/build/counter.h"

enum { CACHED_COUNTS = 1 << 15, QUEUED_SAMPLES = 16, REMEMBERED_CALLS = 1024 };
enum { UNCACHED_SAMPLES = 1 << 12 }; /* fewer do not repay clearing and flushing the cache */

struct cached_count {
	uint64_t address;
	uint32_t binary, context;
	uint64_t count, weight;
};

struct queued_sample {
	struct cached_count *slot; /* NULL if there is no sample */
	uint64_t address;
	uint32_t binary, context;
	uint64_t weight;
};

/* A sample without a stack waits in the queue while its slot is fetched from memory. */
struct pdx_sample_cache {
	struct cached_count counts[CACHED_COUNTS];
	struct queued_sample queue[QUEUED_SAMPLES];
};

/* Outermost first. The next stack mostly starts with the same calls. */
struct pdx_latest_stack {
	struct remembered_call {
		struct pdx_image_address at;
		uint32_t stack;
	} calls[REMEMBERED_CALLS];
	size_t call_count;
};

static enum pdx_status evict(struct pdx_counter *counter, const struct cached_count *cached,
			     struct pdx_error *err)
{
	struct pdx_entry_key key = { { cached->address, cached->binary, 0, 0 },
				     cached->context,
				     PDX_NO_STACK };

	return cached->count ? pdx_counter_add(counter, &key, cached->count, cached->weight, err)
			     : PDX_OK;
}

static inline enum pdx_status dequeue(struct pdx_counter *counter,
				      const struct queued_sample *sample, struct pdx_error *err)
{
	struct cached_count *cached = sample->slot;

	if (!cached)
		return PDX_OK;
	if (PDX_UNLIKELY(cached->address != sample->address || cached->binary != sample->binary ||
			 cached->context != sample->context)) {
		PDX_TRY(evict(counter, cached, err));
		*cached = (struct cached_count){ sample->address, sample->binary, sample->context,
						 0, 0 };
	}
	cached->count++;
	cached->weight = pdx_saturating_add(cached->weight, sample->weight);
	return PDX_OK;
}

static enum pdx_status count_uncached(struct pdx_counter *counter,
				      const struct pdx_samples *samples, uint32_t context,
				      struct pdx_error *err)
{
	for (size_t i = 0; i < samples->count; i++) {
		struct pdx_entry_key key = { samples->items[i].at, context, PDX_NO_STACK };

		PDX_TRY(pdx_counter_add(counter, &key, 1, samples->items[i].period, err));
	}
	return PDX_OK;
}

static enum pdx_status count_flat(struct pdx_counter *counter, const struct pdx_samples *samples,
				  uint32_t context, struct pdx_error *err)
{
	size_t queued = counter->flat_samples;

	counter->flat_samples += samples->count;
	if (counter->flat_samples < UNCACHED_SAMPLES)
		return count_uncached(counter, samples, context, err);
	if (PDX_UNLIKELY(!counter->sample_cache) &&
	    !(counter->sample_cache = calloc(1, sizeof(*counter->sample_cache))))
		return pdx_fail_memory(err);

	struct pdx_sample_cache *cache = counter->sample_cache;

	for (const struct pdx_sample *sample = samples->items, *end = sample + samples->count;
	     sample < end; sample++) {
		struct pdx_image_address at = sample->at;
		uint64_t hash =
			pdx_hash_add(((uint64_t)context << 12 ^ at.binary) << 32, at.address);
		struct cached_count *slot = &cache->counts[hash % CACHED_COUNTS];
		struct queued_sample *oldest = &cache->queue[queued++ % QUEUED_SAMPLES];

		__builtin_prefetch(slot, 1);
		PDX_TRY(dequeue(counter, oldest, err));
		*oldest = (struct queued_sample){ slot, at.address, at.binary, context,
						  sample->period };
	}
	return PDX_OK;
}

enum pdx_status pdx_counter_callers(struct pdx_counter *counter,
				    const struct pdx_sample_stack *callers, uint32_t *stack,
				    struct pdx_error *err)
{
	if (PDX_UNLIKELY(!counter->latest_stack) &&
	    !(counter->latest_stack = calloc(1, sizeof(*counter->latest_stack))))
		return pdx_fail_memory(err);

	struct pdx_latest_stack *latest = counter->latest_stack;
	size_t depth = 0;

	*stack = PDX_NO_STACK;
	for (size_t i = callers->frames.count; i-- > callers->first_caller;) {
		const struct pdx_stack_frame *frame = &callers->frames.items[i];
		struct pdx_image_address at = frame->at;

		/* Without frame pointers a chain holds any numbers: do not keep them all apart. */
		if (at.binary == PDX_NO_BINARY)
			at.address = 0;
		if (!frame->ip)
			continue;
		if (depth < latest->call_count &&
		    pdx_same_image_address(latest->calls[depth].at, at)) {
			*stack = latest->calls[depth++].stack;
			continue;
		}
		PDX_TRY(pdx_counter_call(counter, stack, at, err));
		if (depth < REMEMBERED_CALLS) {
			latest->calls[depth++] = (struct remembered_call){ at, *stack };
			latest->call_count = depth;
		}
	}
	return PDX_OK;
}

static enum pdx_status count_with_stack(struct pdx_counter *counter,
					const struct pdx_samples *sample, uint32_t context,
					struct pdx_error *err)
{
	struct pdx_entry_key key = { .at = sample->items->at, .context = context };

	PDX_TRY(pdx_counter_refine_context(counter, &key.context, sample->stack->end,
					   PDX_WAIT_UNTOLD, err));
	PDX_TRY(pdx_counter_callers(counter, sample->stack, &key.stack, err));
	return pdx_counter_add(counter, &key, 1, sample->items->period, err);
}

static enum pdx_status take_samples(void *context, const struct pdx_samples *samples,
				    struct pdx_error *err)
{
	struct pdx_counter *counter = context;
	uint32_t number;

	PDX_TRY(pdx_counter_context(counter, samples->task, samples->record->event->index,
				    samples->record->cpu, &number, err));
	if (PDX_UNLIKELY(counter->query->details & PDX_DETAIL_MEMORY))
		PDX_TRY(pdx_counter_refine_access(counter, &number, samples->record, err));
	return counter->query->details & PDX_DETAIL_STACKS
		       ? count_with_stack(counter, samples, number, err)
		       : count_flat(counter, samples, number, err);
}

static bool wants_only_estimate(const struct pdx_counter *counter)
{
	const struct pdx_capture_info *info = pdx_capture_info(counter->recording->capture);
	const struct pdx_query *query = counter->query;
	bool only = !query->metrics.count &&
		    pdx_names_contain(query->filter.events, PDX_ESTIMATE_EVENT) &&
		    query->filter.events.count == 1;

	for (size_t i = 0; only && i < info->event_count; i++)
		only = !pdx_filter_event(&query->filter, info->events[i]->name);
	return only || query->only_estimate;
}

struct pdx_consumer pdx_counter_consumer(struct pdx_counter *counter,
					 const struct pdx_consumer *next)
{
	unsigned details = counter->query->details;

	return (struct pdx_consumer){
		.next = next,
		.context = counter,
		.needs = (details & PDX_DETAIL_STACKS ? PDX_NEED_STACKS : 0) |
			 (details & PDX_DETAIL_MEMORY ? PDX_NEED_RECORDS : 0),
		.threads = counter->query->threads,
		.take_samples = wants_only_estimate(counter) ? NULL : take_samples,
	};
}

enum pdx_status pdx_counter_flush_samples(struct pdx_counter *counter, struct pdx_error *err)
{
	const struct pdx_sample_cache *cache = counter->sample_cache;

	for (size_t i = 0; cache && i < QUEUED_SAMPLES; i++)
		PDX_TRY(dequeue(counter, &cache->queue[i], err));
	for (size_t i = 0; cache && i < CACHED_COUNTS; i++)
		PDX_TRY(evict(counter, &cache->counts[i], err));
	return PDX_OK;
}
