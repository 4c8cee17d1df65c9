/* Counting the instructions of an Intel PT trace. */
#include "profile/tally.h"

static enum pdx_status classify(void *tally, const struct pdx_task *task, int32_t cpu,
				uint32_t *class, struct pdx_error *err)
{
	return pdx_tally_context(tally, task, PDX_TRACE_EVENT, cpu, class, err);
}

static enum pdx_status add_count(void *context, const struct pdx_pt_count *count,
				 struct pdx_error *err)
{
	struct pdx_tally *tally = context;
	struct pdx_tally_key key = {
		.place = { count->address, count->binary->index, (uint16_t)count->bits, false },
		.stack = PDX_NO_STACK,
	};

	PDX_TRY(classify(tally, count->task, count->cpu, &key.context, err));
	if (key.context == PDX_FILTERED_OUT || !count->count)
		return PDX_OK;
	return pdx_tally_add(tally, &key, count->count, count->count, err);
}

enum pdx_status pdx_tally_trace(struct pdx_tally *tally, struct pdx_pt_tally *damage,
				struct pdx_error *err)
{
	struct pdx_recording *recording = tally->recording;
	struct pdx_pt_count_request request = {
		.trace = &recording->trace,
		.machine = recording->machine,
		.resolver = recording->resolver,
		.engine = tally->request->engine,
		.threads = PDX_MAX(tally->request->threads, 1),
		.progress = recording->progress,
		.add = add_count,
		.classify = classify,
		.context = tally,
	};

	if (tally->request->times->list.count || tally->request->details & PDX_DETAIL_STACKS)
		return pdx_tally_ordered(tally, damage, err);
	return pdx_pt_count(&request, damage, recording->notes, err);
}
