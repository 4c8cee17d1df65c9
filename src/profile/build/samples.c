/* The one pass over the samples. For most, it is three table look-ups and no other work. */
#include "profile/build/tally.h"

enum {
	RECENT_REGIONS = 1024,
	RECENT_COUNTS = 1 << 15,
	QUEUED_SAMPLES = 16,
	ALIKE_AT_ONCE = 256,
	PAGE_SHIFT = 12,
	MOST_CHAIN_WORDS = (UINT16_MAX + 1) / sizeof(uint64_t), /* all that a record can hold */
};

struct recent_region {
	const struct pdx_space *space;
	uint64_t generation;
	struct pdx_region region;
};

/* Samples without a stack, on their way to the tally. */
struct recent_count {
	uint64_t address;
	uint32_t binary, context;
	uint64_t count, weight;
};

struct queued_sample {
	struct recent_count *slot; /* NULL if there is no sample */
	uint64_t address;
	uint32_t binary, context;
	uint64_t weight;
};

struct sample_pass {
	struct recent_count counts[RECENT_COUNTS];
	struct queued_sample queue[QUEUED_SAMPLES];
	size_t queued;
	struct pdx_tally *tally;
	struct pdx_machine *machine;
	const struct pdx_ranges *times; /* NULL for all */
	bool stacks;
	bool takes_alike; /* no one else wants to see each sample */
	bool first_event_only;
	uint32_t first_event; /* the lowest that has had a sample */
	uint64_t generation;
	struct recent_region regions[RECENT_REGIONS];
	struct pdx_place callers[MOST_CHAIN_WORDS];
};

static inline enum pdx_status locate(struct sample_pass *pass, const struct pdx_task *task,
				     uint64_t address, uint64_t time, struct pdx_place *place,
				     struct pdx_error *err)
{
	uint64_t slot = pdx_hash_add((uintptr_t)task->space, address >> PAGE_SHIFT);
	struct recent_region *recent = &pass->regions[slot % RECENT_REGIONS];
	const struct pdx_region *region = &recent->region;

	if (PDX_UNLIKELY(recent->space != task->space || recent->generation != pass->generation ||
			 !pdx_region_holds(region, address, time))) {
		PDX_TRY(pdx_resolver_region(pass->tally->recording->resolver, task, address, time,
					    &recent->region, err));
		recent->space = task->space;
		recent->generation = pass->generation;
	}
	place->binary = region->binary ? region->binary->index : PDX_NO_BINARY;
	place->address = region->binary ? address - region->bias : address;
	return PDX_OK;
}

/* The marker that starts the part of a call chain in which a sample was taken. */
static uint64_t marker_of(const struct pdx_record *sample)
{
	switch (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_KERNEL:
		return (uint64_t)PERF_CONTEXT_KERNEL;
	case PERF_RECORD_MISC_HYPERVISOR:
		return (uint64_t)PERF_CONTEXT_HV;
	case PERF_RECORD_MISC_GUEST_KERNEL:
		return (uint64_t)PERF_CONTEXT_GUEST_KERNEL;
	case PERF_RECORD_MISC_GUEST_USER:
		return (uint64_t)PERF_CONTEXT_GUEST_USER;
	default:
		return (uint64_t)PERF_CONTEXT_USER;
	}
}

/* The recorded mappings say nothing about a guest's or a hypervisor's addresses. */
static bool is_host(uint64_t marker)
{
	return marker == (uint64_t)PERF_CONTEXT_KERNEL || marker == (uint64_t)PERF_CONTEXT_USER;
}

/*
 * Each part of a chain, the kernel's and the user's, starts where that side was stopped, and goes
 * on with return addresses. One byte before such an address lies the call.
 */
static enum pdx_status find_stack(struct sample_pass *pass, const struct pdx_task *task,
				  const struct pdx_record *sample, uint32_t *stack,
				  struct pdx_error *err)
{
	struct pdx_cursor chain = sample->parts.callchain;
	uint64_t own_marker = marker_of(sample), marker = own_marker;
	bool starts_part = true, starts_chain = true;
	size_t depth = 0;

	while (chain.left >= sizeof(uint64_t) && depth < MOST_CHAIN_WORDS) {
		uint64_t address = pdx_cursor_u64(&chain);

		if (address >= (uint64_t)PERF_CONTEXT_MAX) {
			marker = address;
			starts_part = true;
			continue;
		}

		bool is_sample = starts_chain && (marker == own_marker || address == sample->ip);
		struct pdx_place place = { address - !starts_part, PDX_NO_BINARY, 0, !starts_part };

		starts_part = starts_chain = false;
		if (is_sample || !address)
			continue;
		if (is_host(marker))
			PDX_TRY(locate(pass, task, place.address, sample->moment, &place, err));
		/* Without frame pointers a chain holds any numbers: do not keep them all apart. */
		if (place.binary == PDX_NO_BINARY)
			place.address = 0;
		pass->callers[depth++] = place;
	}
	while (depth)
		PDX_TRY(pdx_tally_call(pass->tally, stack, pass->callers[--depth], err));
	return PDX_OK;
}

static enum pdx_status retire(struct sample_pass *pass, const struct recent_count *recent,
			      struct pdx_error *err)
{
	struct pdx_tally_key key = { { recent->address, recent->binary, 0, 0 },
				     recent->context,
				     PDX_NO_STACK };

	return recent->count ? pdx_tally_add(pass->tally, &key, recent->count, recent->weight, err)
			     : PDX_OK;
}

static inline enum pdx_status settle(struct sample_pass *pass, const struct queued_sample *sample,
				     struct pdx_error *err)
{
	struct recent_count *recent = sample->slot;

	if (!recent)
		return PDX_OK;
	if (PDX_UNLIKELY(recent->address != sample->address || recent->binary != sample->binary ||
			 recent->context != sample->context)) {
		PDX_TRY(retire(pass, recent, err));
		*recent = (struct recent_count){ sample->address, sample->binary, sample->context,
						 0, 0 };
	}
	recent->count++;
	recent->weight = pdx_saturating_add(recent->weight, sample->weight);
	return PDX_OK;
}

/* Fetching a counter from memory takes longer than all else, so a sample waits while that happens.
 */
static inline enum pdx_status enqueue(struct sample_pass *pass, struct pdx_place place,
				      uint32_t context, uint64_t weight, struct pdx_error *err)
{
	uint64_t hash = pdx_hash_add(((uint64_t)context << 12 ^ place.binary) << 32, place.address);
	struct recent_count *slot = &pass->counts[hash % RECENT_COUNTS];
	struct queued_sample *oldest = &pass->queue[pass->queued++ % QUEUED_SAMPLES];

	__builtin_prefetch(slot, 1);
	PDX_TRY(settle(pass, oldest, err));
	*oldest = (struct queued_sample){ slot, place.address, place.binary, context, weight };
	return PDX_OK;
}

static enum pdx_status drain(struct sample_pass *pass, struct pdx_error *err)
{
	for (size_t i = 0; i < QUEUED_SAMPLES; i++)
		PDX_TRY(settle(pass, &pass->queue[i], err));
	for (size_t i = 0; i < RECENT_COUNTS; i++)
		PDX_TRY(retire(pass, &pass->counts[i], err));
	return PDX_OK;
}

/* Counts the samples that come next and have the same task and context as the one at hand. */
static enum pdx_status count_alike(struct sample_pass *pass, const struct pdx_task *task,
				   uint32_t context, struct pdx_error *err)
{
	struct pdx_brief_sample samples[ALIKE_AT_ONCE];
	size_t count = pdx_recording_take_alike(pass->tally->recording, samples, ALIKE_AT_ONCE);

	for (const struct pdx_brief_sample *sample = samples; sample < samples + count; sample++) {
		struct pdx_place place;

		PDX_TRY(locate(pass, task, sample->ip, sample->time, &place, err));
		PDX_TRY(enqueue(pass, place, context, sample->period, err));
	}
	return PDX_OK;
}

static inline enum pdx_status count_sample(struct sample_pass *pass,
					   const struct pdx_record *sample, struct pdx_error *err)
{
	uint32_t event = sample->event->index;

	if (pass->first_event_only) {
		if (event > pass->first_event)
			return PDX_OK;
		pass->first_event = event;
	}
	if (pass->times && !pdx_ranges_contain(pass->times, sample->time))
		return PDX_OK;

	const struct pdx_task *task = pdx_machine_sample_task(pass->machine, sample);
	struct pdx_place place = { .address = sample->ip, .binary = PDX_NO_BINARY };
	uint32_t context;

	if (PDX_UNLIKELY(!task))
		return pdx_fail_memory(err);
	PDX_TRY(pdx_tally_context(pass->tally, task, event, sample->cpu, &context, err));
	if (context == PDX_FILTERED_OUT)
		return PDX_OK;

	bool host = is_host(marker_of(sample));

	if (PDX_LIKELY(host))
		PDX_TRY(locate(pass, task, sample->ip, sample->moment, &place, err));
	if (!pass->stacks) {
		PDX_TRY(enqueue(pass, place, context, sample->period, err));
		return host && pass->takes_alike ? count_alike(pass, task, context, err) : PDX_OK;
	}

	struct pdx_tally_key key = { place, context, PDX_NO_STACK };

	PDX_TRY(find_stack(pass, task, sample, &key.stack, err));
	return pdx_tally_add(pass->tally, &key, 1, sample->period, err);
}

static enum pdx_status visit(void *context, const struct pdx_record *record, struct pdx_error *err)
{
	struct sample_pass *pass = context;
	const struct pdx_profile_request *request = pass->tally->request;

	if (request->visit)
		PDX_TRY(request->visit(request->visit_context, record, err));
	if (PDX_LIKELY(record->type == PERF_RECORD_SAMPLE))
		return count_sample(pass, record, err);
	pass->generation = pdx_machine_generation(pass->machine);
	return PDX_OK;
}

enum pdx_status pdx_tally_samples(struct pdx_tally *tally, struct pdx_error *err)
{
	const struct pdx_profile_request *request = tally->request;
	struct sample_pass *pass = calloc(1, sizeof(*pass));

	if (!pass)
		return pdx_fail_memory(err);
	pass->tally = tally;
	pass->machine = tally->recording->machine;
	pass->times = request->times->list.count ? request->times : NULL;
	pass->stacks = request->details & PDX_DETAIL_STACKS;
	pass->takes_alike = !pass->times && !request->visit;
	pass->first_event_only = !request->all_events && !request->filter->events.count;
	pass->first_event = UINT32_MAX;

	enum pdx_status status = pdx_recording_read(tally->recording, visit, pass, err);

	if (status == PDX_OK)
		status = drain(pass, err);
	free(pass);
	return status;
}
