/* Counts by (context, address, stack), taken before anything has a name. */
#ifndef PDX_PROFILE_BUILD_COUNTER_H
#define PDX_PROFILE_BUILD_COUNTER_H

#include "base/tree.h"
#include "profile/build/block_counts.h"
#include "profile/query/query.h"

/* The context of what the filter leaves out. */
#define PDX_FILTERED_OUT UINT32_MAX

/* The event of a counter's context is an index into the capture's events, or this. */
#define PDX_TRACE_EVENT UINT32_MAX

struct pdx_counted_entry {
	struct pdx_entry_key {
		struct pdx_image_address at;
		uint32_t context, stack;
	} key;
	uint64_t count, weight;
};

struct pdx_counted_edge {
	struct pdx_edge_key {
		struct pdx_image_address from, to;
		uint32_t context, kind;
		uint64_t callers; /* as in struct pdx_profile_edge */
	} key;
	uint64_t count;
	struct pdx_branch_outcomes outcomes;
};

struct pdx_recent_context {
	const struct pdx_task *task;
	uint32_t event, context;
	int32_t cpu;
};

enum { PDX_RECENT_CONTEXTS = 1024 };

struct pdx_counter {
	struct pdx_recording *recording;
	struct pdx_query *query;
	struct pdx_map contexts, entries, edges;
	struct pdx_block_counts blocks; /* more entries, without stacks */
	struct pdx_map calls;		/* of struct pdx_image_address */
	struct pdx_tree stacks;		/* labelled by those */
	struct pdx_strings comms;
	struct pdx_recent_context recent[PDX_RECENT_CONTEXTS];
	size_t flat_samples; /* so far */

	/* These are NULL until they are needed. */
	struct pdx_sample_cache *sample_cache;
	struct pdx_latest_stack *latest_stack;
};

/* NULL if memory ran out. */
struct pdx_counter *pdx_counter_new(struct pdx_recording *recording, struct pdx_query *query);
void pdx_counter_free(struct pdx_counter *counter);

enum pdx_status pdx_counter_find_context(struct pdx_counter *counter,
					 struct pdx_recent_context *wanted, struct pdx_error *err);

/* *context is PDX_FILTERED_OUT if the filter leaves out this task or CPU. */
static inline enum pdx_status pdx_counter_context(struct pdx_counter *counter,
						  const struct pdx_task *task, uint32_t event,
						  int32_t cpu, uint32_t *context,
						  struct pdx_error *err)
{
	uint32_t slot = task->index + 37 * (uint32_t)cpu + 331 * event;
	struct pdx_recent_context *recent = &counter->recent[slot % PDX_RECENT_CONTEXTS];

	if (PDX_UNLIKELY(recent->task != task || recent->event != event || recent->cpu != cpu)) {
		*recent = (struct pdx_recent_context){ .task = task, .event = event, .cpu = cpu };
		PDX_TRY(pdx_counter_find_context(counter, recent, err));
	}
	*context = recent->context;
	return PDX_OK;
}

/* Moves *context to the one that differs from it in these two. */
enum pdx_status pdx_counter_refine_context(struct pdx_counter *counter, uint32_t *context,
					   enum pdx_stack_end stack_end, enum pdx_wait wait,
					   struct pdx_error *err);

enum pdx_status pdx_counter_refine_quantity(struct pdx_counter *counter, uint32_t *context,
					    enum pdx_quantity quantity, struct pdx_error *err);

/* The same for where a sample's memory access was served, and how fast. */
enum pdx_status pdx_counter_refine_access(struct pdx_counter *counter, uint32_t *context,
					  const struct pdx_record *sample, struct pdx_error *err);

/* The same for a replicate of an estimate. */
enum pdx_status pdx_counter_refine_replicate(struct pdx_counter *counter, uint32_t *context,
					     uint32_t replicate, struct pdx_error *err);

/* *stack becomes that of a sample's callers. */
enum pdx_status pdx_counter_callers(struct pdx_counter *counter,
				    const struct pdx_sample_stack *callers, uint32_t *stack,
				    struct pdx_error *err);

/* Moves *stack to the stack that a call at this address makes of it. */
enum pdx_status pdx_counter_call(struct pdx_counter *counter, uint32_t *stack,
				 struct pdx_image_address at, struct pdx_error *err);

/* Whether that would make no new stack. */
bool pdx_counter_has_call(const struct pdx_counter *counter, uint32_t stack,
			  struct pdx_image_address at);

static inline enum pdx_status pdx_counter_add(struct pdx_counter *counter,
					      const struct pdx_entry_key *key, uint64_t count,
					      uint64_t weight, struct pdx_error *err)
{
	struct pdx_counted_entry *sum = pdx_map_insert(&counter->entries, key, NULL);

	if (PDX_UNLIKELY(!sum))
		return pdx_fail_memory(err);
	sum->count = pdx_saturating_add(sum->count, count);
	sum->weight = pdx_saturating_add(sum->weight, weight);
	return PDX_OK;
}

enum pdx_status pdx_counter_add_edge(struct pdx_counter *counter, const struct pdx_edge_key *key,
				     uint64_t count, struct pdx_error *err);

/* Counts the samples of a stream. Flush after the pass. */
struct pdx_consumer pdx_counter_consumer(struct pdx_counter *counter,
					 const struct pdx_consumer *next);
enum pdx_status pdx_counter_flush_samples(struct pdx_counter *counter, struct pdx_error *err);

/* Counts the instructions of the trace, once the recording has been read. */
enum pdx_status pdx_count_trace(struct pdx_counter *counter, struct pdx_pt_error_counts *damage,
				struct pdx_error *err);

/* Fills the query's profile with the counts of its events. Applies --dsos and --symbols. */
enum pdx_status pdx_name_counts(struct pdx_counter *counter, struct pdx_error *err);

#endif
