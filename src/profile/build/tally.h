/* Counts of (context, place, stack), taken before anything has a name. Private to this layer. */
#ifndef PDX_PROFILE_BUILD_TALLY_H
#define PDX_PROFILE_BUILD_TALLY_H

#include "profile/profile.h"

/* The context of what the filter leaves out. */
#define PDX_FILTERED_OUT UINT32_MAX

/* An address in one of the resolver's binaries. */
struct pdx_place {
	uint64_t address;
	uint32_t binary;    /* or PDX_NO_BINARY */
	uint16_t bits;	    /* 0 for those of the image */
	uint16_t ends_call; /* the address is that of a call's last byte */
};

struct pdx_tally_count {
	struct pdx_tally_key {
		struct pdx_place place;
		uint32_t context, stack;
	} key;
	uint64_t count, weight;
};

struct pdx_tally_stack {
	struct pdx_tally_call {
		struct pdx_place place;
		uint64_t caller; /* an earlier stack, or PDX_NO_STACK */
	} key;
};

/* Its event is an index into the capture's events, or PDX_TRACE_EVENT. */
struct pdx_tally_context {
	struct pdx_context key;
};

#define PDX_TRACE_EVENT UINT32_MAX

struct pdx_recent_context {
	const struct pdx_task *task;
	uint32_t event, context;
	int32_t cpu;
};

enum { PDX_RECENT_CONTEXTS = 1024 };

struct pdx_tally {
	struct pdx_recording *recording;
	const struct pdx_profile_request *request; /* with a filter, and with times */
	struct pdx_map contexts, stacks, counts;
	struct pdx_strings comms;
	struct pdx_recent_context recent[PDX_RECENT_CONTEXTS];
};

/* NULL if memory ran out. */
struct pdx_tally *pdx_tally_new(struct pdx_recording *recording,
				const struct pdx_profile_request *request);
void pdx_tally_free(struct pdx_tally *tally);

enum pdx_status pdx_tally_find_context(struct pdx_tally *tally, struct pdx_recent_context *wanted,
				       struct pdx_error *err);

/* *context is PDX_FILTERED_OUT if the filter leaves out this task or CPU. */
static inline enum pdx_status pdx_tally_context(struct pdx_tally *tally,
						const struct pdx_task *task, uint32_t event,
						int32_t cpu, uint32_t *context,
						struct pdx_error *err)
{
	uint32_t slot = task->index + 37 * (uint32_t)cpu + 331 * event;
	struct pdx_recent_context *recent = &tally->recent[slot % PDX_RECENT_CONTEXTS];

	if (PDX_UNLIKELY(recent->task != task || recent->event != event || recent->cpu != cpu)) {
		*recent = (struct pdx_recent_context){ .task = task, .event = event, .cpu = cpu };
		PDX_TRY(pdx_tally_find_context(tally, recent, err));
	}
	*context = recent->context;
	return PDX_OK;
}

/* Moves *stack to the stack that a call at this place makes of it. */
enum pdx_status pdx_tally_call(struct pdx_tally *tally, uint32_t *stack, struct pdx_place place,
			       struct pdx_error *err);

static inline enum pdx_status pdx_tally_add(struct pdx_tally *tally,
					    const struct pdx_tally_key *key, uint64_t count,
					    uint64_t weight, struct pdx_error *err)
{
	struct pdx_tally_count *sum = pdx_map_insert(&tally->counts, key, NULL);

	if (PDX_UNLIKELY(!sum))
		return pdx_fail_memory(err);
	sum->count = pdx_saturating_add(sum->count, count);
	sum->weight = pdx_saturating_add(sum->weight, weight);
	return PDX_OK;
}

/* Reads the recording, and counts the samples of every event that the request could choose. */
enum pdx_status pdx_tally_samples(struct pdx_tally *tally, struct pdx_error *err);

/* Counts the instructions of the trace, once the recording has been read. */
enum pdx_status pdx_tally_trace(struct pdx_tally *tally, struct pdx_pt_tally *damage,
				struct pdx_error *err);

/* The same in time order, which selecting times and keeping stacks need. */
enum pdx_status pdx_tally_ordered(struct pdx_tally *tally, struct pdx_pt_tally *damage,
				  struct pdx_error *err);

/* For each event of the capture and then for the trace, its number in the profile or this. */
#define PDX_NOT_CHOSEN UINT32_MAX

/* Gives the profile its contexts, sites, stacks and entries. Applies --dsos and --symbols. */
enum pdx_status pdx_tally_explain(const struct pdx_tally *tally, const uint32_t *event_numbers,
				  struct pdx_profile *profile, struct pdx_error *err);

#endif
