/* Counting the instructions of an Intel PT trace. */
#include "profile/build/tally.h"

enum { QUEUED_COUNTS = 16 };

/* A count waits here while its slot in the tally is fetched. */
struct queue {
	struct pdx_tally *tally;
	struct pdx_tally_count counts[QUEUED_COUNTS];
	size_t passed;
};

static enum pdx_status classify(void *context, const struct pdx_task *task, int32_t cpu,
				uint32_t *class, struct pdx_error *err)
{
	const struct queue *queue = context;

	return pdx_tally_context(queue->tally, task, PDX_TRACE_EVENT, cpu, class, err);
}

static enum pdx_status settle(struct pdx_tally *tally, const struct pdx_tally_count *count,
			      struct pdx_error *err)
{
	return count->count ? pdx_tally_add(tally, &count->key, count->count, count->count, err)
			    : PDX_OK;
}

static enum pdx_status add_count(void *context, const struct pdx_pt_count *count,
				 struct pdx_error *err)
{
	struct queue *queue = context;
	struct pdx_tally_key key = {
		.place = { count->address, count->binary->index, (uint16_t)count->bits, false },
		.stack = PDX_NO_STACK,
	};

	PDX_TRY(classify(queue, count->task, count->cpu, &key.context, err));
	if (key.context == PDX_FILTERED_OUT)
		return PDX_OK;

	struct pdx_tally_count *oldest = &queue->counts[queue->passed++ % QUEUED_COUNTS];

	pdx_map_prefetch(&queue->tally->counts, &key);
	PDX_TRY(settle(queue->tally, oldest, err));
	*oldest = (struct pdx_tally_count){ .key = key, .count = count->count };
	return PDX_OK;
}

enum pdx_status pdx_tally_trace(struct pdx_tally *tally, struct pdx_pt_tally *damage,
				struct pdx_error *err)
{
	struct pdx_recording *recording = tally->recording;
	struct queue queue = { .tally = tally };
	struct pdx_pt_count_request request = {
		.trace = &recording->trace,
		.machine = recording->machine,
		.resolver = recording->resolver,
		.engine = tally->request->engine,
		.threads = PDX_MAX(tally->request->threads, 1),
		.progress = recording->progress,
		.add = add_count,
		.classify = classify,
		.context = &queue,
	};

	if (tally->request->times->list.count || tally->request->details & PDX_DETAIL_STACKS)
		return pdx_tally_ordered(tally, damage, err);
	PDX_TRY(pdx_pt_count(&request, damage, recording->diags, err));
	for (size_t i = 0; i < QUEUED_COUNTS; i++)
		PDX_TRY(settle(tally, &queue.counts[i], err));
	return PDX_OK;
}
