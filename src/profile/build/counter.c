#include "profile/build/counter.h"

struct pdx_counter *pdx_counter_new(struct pdx_recording *recording, struct pdx_query *query)
{
	struct pdx_counter *counter = calloc(1, sizeof(*counter));

	if (!counter)
		return NULL;
	counter->recording = recording;
	counter->query = query;
	counter->contexts.key_size = counter->contexts.entry_size = sizeof(struct pdx_context);
	counter->calls.key_size = counter->calls.entry_size = sizeof(struct pdx_image_address);
	counter->entries = PDX_MAP(struct pdx_counted_entry);
	counter->edges = PDX_MAP(struct pdx_counted_edge);
	counter->blocks = pdx_no_block_counts();
	return counter;
}

void pdx_counter_free(struct pdx_counter *counter)
{
	pdx_map_fini(&counter->contexts);
	pdx_map_fini(&counter->calls);
	pdx_tree_fini(&counter->stacks);
	pdx_map_fini(&counter->entries);
	pdx_map_fini(&counter->edges);
	pdx_block_counts_fini(&counter->blocks);
	pdx_strings_fini(&counter->comms);
	free(counter->sample_cache);
	free(counter->latest_stack);
	free(counter);
}

enum pdx_status pdx_counter_find_context(struct pdx_counter *counter,
					 struct pdx_recent_context *wanted, struct pdx_error *err)
{
	const struct pdx_query *query = counter->query;
	const struct pdx_task *task = wanted->task;
	unsigned kept = query->to_be_saved ? ~0U : query->details;
	char text[PDX_NUMBER_SIZE];
	struct pdx_context key = {
		.event = wanted->event,
		.pid = kept & PDX_DETAIL_PID ? task->pid : PDX_NO_ID,
		.tid = kept & PDX_DETAIL_TID ? task->tid : PDX_NO_ID,
		.cpu = kept & PDX_DETAIL_CPU ? wanted->cpu : PDX_NO_ID,
	};

	wanted->context = PDX_FILTERED_OUT;
	if (!pdx_filter_context(&query->filter, task, wanted->cpu))
		return PDX_OK;
	if (kept & PDX_DETAIL_COMM)
		PDX_TRY(pdx_intern_known(&counter->comms, pdx_task_comm(task, text), &key.comm,
					 err));

	const struct pdx_context *context = pdx_map_insert(&counter->contexts, &key, NULL);

	if (!context)
		return pdx_fail_memory(err);
	wanted->context = pdx_map_index(&counter->contexts, context);
	return PDX_OK;
}

static enum pdx_status move_context(struct pdx_counter *counter, uint32_t *context,
				    const struct pdx_context *key, struct pdx_error *err)
{
	const struct pdx_context *refined = pdx_map_insert(&counter->contexts, key, NULL);

	if (!refined)
		return pdx_fail_memory(err);
	*context = pdx_map_index(&counter->contexts, refined);
	return PDX_OK;
}

enum pdx_status pdx_counter_refine_context(struct pdx_counter *counter, uint32_t *context,
					   enum pdx_stack_end stack_end, enum pdx_wait wait,
					   struct pdx_error *err)
{
	struct pdx_context key = *(struct pdx_context *)pdx_map_at(&counter->contexts, *context);

	key.stack_end = stack_end;
	key.wait = wait;
	return move_context(counter, context, &key, err);
}

enum pdx_status pdx_counter_refine_quantity(struct pdx_counter *counter, uint32_t *context,
					    enum pdx_quantity quantity, struct pdx_error *err)
{
	struct pdx_context key = *(struct pdx_context *)pdx_map_at(&counter->contexts, *context);

	key.quantity = quantity;
	return move_context(counter, context, &key, err);
}

enum pdx_status pdx_counter_refine_access(struct pdx_counter *counter, uint32_t *context,
					  const struct pdx_record *sample, struct pdx_error *err)
{
	struct pdx_context key = *(struct pdx_context *)pdx_map_at(&counter->contexts, *context);
	struct pdx_sample_details details;

	if (!pdx_has_memory_samples(sample->event) || !pdx_sample_details(sample, &details))
		return PDX_OK;
	key.memory = pdx_memory_level(details.data_source);
	key.latency = (uint32_t)PDX_MIN(details.weight, UINT32_MAX);
	return move_context(counter, context, &key, err);
}

enum pdx_status pdx_counter_refine_replicate(struct pdx_counter *counter, uint32_t *context,
					     uint32_t replicate, struct pdx_error *err)
{
	struct pdx_context key = *(struct pdx_context *)pdx_map_at(&counter->contexts, *context);

	key.replicate = replicate;
	return move_context(counter, context, &key, err);
}

enum pdx_status pdx_counter_call(struct pdx_counter *counter, uint32_t *stack,
				 struct pdx_image_address at, struct pdx_error *err)
{
	const void *call = pdx_map_insert(&counter->calls, &at, NULL);

	if (!call || !pdx_tree_enter(&counter->stacks, stack, pdx_map_index(&counter->calls, call)))
		return pdx_fail_memory(err);
	return PDX_OK;
}

bool pdx_counter_has_call(const struct pdx_counter *counter, uint32_t stack,
			  struct pdx_image_address at)
{
	const void *call = pdx_map_find(&counter->calls, &at);

	return call &&
	       pdx_tree_has_child(&counter->stacks, stack, pdx_map_index(&counter->calls, call));
}

enum pdx_status pdx_counter_add_edge(struct pdx_counter *counter, const struct pdx_edge_key *key,
				     uint64_t count, struct pdx_error *err)
{
	struct pdx_counted_edge *edge = pdx_map_insert(&counter->edges, key, NULL);

	if (!edge)
		return pdx_fail_memory(err);
	edge->count += count;
	return PDX_OK;
}
