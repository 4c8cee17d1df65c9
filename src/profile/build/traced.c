/* Counting the instructions of an Intel PT trace. */
#include "profile/build/counter.h"

enum { QUEUED_COUNTS = 16 };

/* A count waits here while its slot in the counter is fetched. */
struct queue {
	struct pdx_counter *counter;
	struct pdx_counted_entry counts[QUEUED_COUNTS];
	size_t passed;
};

static enum pdx_status classify(void *context, const struct pdx_task *task, int32_t cpu,
				uint32_t *class, struct pdx_error *err)
{
	const struct queue *queue = context;

	return pdx_counter_context(queue->counter, task, PDX_TRACE_EVENT, cpu, class, err);
}

static enum pdx_status dequeue(struct pdx_counter *counter, const struct pdx_counted_entry *count,
			       struct pdx_error *err)
{
	return count->count ? pdx_counter_add(counter, &count->key, count->count, count->count, err)
			    : PDX_OK;
}

/* Blocks overlap, so room for half of their instructions is seldom too much. */
static enum pdx_status expect(void *context, size_t counts, struct pdx_error *err)
{
	const struct queue *queue = context;

	return pdx_map_reserve(&queue->counter->entries, counts / 2) ? PDX_OK
								     : pdx_fail_memory(err);
}

static enum pdx_status add_count(void *context, const struct pdx_pt_count *count,
				 struct pdx_error *err)
{
	struct queue *queue = context;
	struct pdx_entry_key key = {
		.at = { count->address, count->binary->index, (uint16_t)count->bits, false },
		.stack = PDX_NO_STACK,
	};

	PDX_TRY(classify(queue, count->task, count->cpu, &key.context, err));
	if (key.context == PDX_FILTERED_OUT)
		return PDX_OK;

	struct pdx_counted_entry *oldest = &queue->counts[queue->passed++ % QUEUED_COUNTS];

	pdx_map_prefetch(&queue->counter->entries, &key);
	PDX_TRY(dequeue(queue->counter, oldest, err));
	*oldest = (struct pdx_counted_entry){ .key = key, .count = count->count };
	return PDX_OK;
}

static struct pdx_image_address edge_end(const struct pdx_binary *binary, uint64_t address,
					 unsigned bits)
{
	return binary ? (struct pdx_image_address){ address, binary->index, (uint16_t)bits, false }
		      : (struct pdx_image_address){ .binary = PDX_NO_BINARY };
}

static enum pdx_status add_edge(void *context, const struct pdx_pt_edge *edge,
				struct pdx_error *err)
{
	struct queue *queue = context;
	struct pdx_edge_key key = { .from = edge_end(edge->from_binary, edge->from, edge->bits),
				    .to = edge_end(edge->to_binary, edge->to, edge->bits),
				    .kind = edge->kind };

	PDX_TRY(classify(queue, edge->task, edge->cpu, &key.context, err));
	return key.context == PDX_FILTERED_OUT
		       ? PDX_OK
		       : pdx_counter_add_edge(queue->counter, &key, edge->count, err);
}

enum pdx_status pdx_count_trace(struct pdx_counter *counter, struct pdx_pt_error_counts *damage,
				struct pdx_error *err)
{
	struct pdx_recording *recording = counter->recording;
	struct queue queue = { .counter = counter };
	struct pdx_pt_count_request request = {
		.trace = &recording->trace,
		.machine = recording->machine,
		.resolver = recording->resolver,
		.engine = counter->query->engine,
		.threads = PDX_MAX(counter->query->threads, 1),
		.progress = recording->progress,
		.add = add_count,
		.expect = expect,
		.add_edge = counter->query->details & PDX_DETAIL_EDGES ? add_edge : NULL,
		.classify = classify,
		.context = &queue,
	};

	PDX_TRY(pdx_pt_count(&request, damage, recording->diags, err));
	for (size_t i = 0; i < QUEUED_COUNTS; i++)
		PDX_TRY(dequeue(counter, &queue.counts[i], err));
	return PDX_OK;
}
