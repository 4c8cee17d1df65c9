#include "profile/build/tally.h"

struct pdx_tally *pdx_tally_new(struct pdx_recording *recording,
				const struct pdx_profile_request *request)
{
	struct pdx_tally *tally = calloc(1, sizeof(*tally));

	if (!tally)
		return NULL;
	tally->recording = recording;
	tally->request = request;
	tally->contexts = PDX_MAP(struct pdx_tally_context);
	tally->stacks = PDX_MAP(struct pdx_tally_stack);
	tally->counts = PDX_MAP(struct pdx_tally_count);
	return tally;
}

void pdx_tally_free(struct pdx_tally *tally)
{
	pdx_map_fini(&tally->contexts);
	pdx_map_fini(&tally->stacks);
	pdx_map_fini(&tally->counts);
	pdx_strings_fini(&tally->comms);
	free(tally);
}

const char *pdx_task_comm(const struct pdx_task *task, char text[PDX_NUMBER_SIZE])
{
	if (task->comm || task->tid < 0)
		return task->comm;
	text[0] = ':';
	*pdx_put_decimal(text + 1, (uint64_t)task->tid) = '\0';
	return text;
}

enum pdx_status pdx_tally_find_context(struct pdx_tally *tally, struct pdx_recent_context *wanted,
				       struct pdx_error *err)
{
	const struct pdx_profile_request *request = tally->request;
	const struct pdx_task *task = wanted->task;
	unsigned kept = request->collapse ? request->details : ~0U;
	char text[PDX_NUMBER_SIZE];
	const char *comm = pdx_task_comm(task, text);
	struct pdx_context key = {
		.event = wanted->event,
		.pid = kept & PDX_DETAIL_PID ? task->pid : PDX_NO_ID,
		.tid = kept & PDX_DETAIL_TID ? task->tid : PDX_NO_ID,
		.cpu = kept & PDX_DETAIL_CPU ? wanted->cpu : PDX_NO_ID,
	};

	wanted->context = PDX_FILTERED_OUT;
	if (!pdx_filter_thread(request->filter, task->pid, task->tid, comm) ||
	    !pdx_filter_cpu(request->filter, wanted->cpu))
		return PDX_OK;
	if (kept & PDX_DETAIL_COMM)
		PDX_TRY(pdx_intern_known(&tally->comms, comm, &key.comm, err));

	const struct pdx_tally_context *context = pdx_map_insert(&tally->contexts, &key, NULL);

	if (!context)
		return pdx_fail_memory(err);
	wanted->context = pdx_map_index(&tally->contexts, context);
	return PDX_OK;
}

enum pdx_status pdx_tally_call(struct pdx_tally *tally, uint32_t *stack, struct pdx_place place,
			       struct pdx_error *err)
{
	struct pdx_tally_call call = { place, *stack };
	const struct pdx_tally_stack *callee = pdx_map_insert(&tally->stacks, &call, NULL);

	if (!callee)
		return pdx_fail_memory(err);
	*stack = pdx_map_index(&tally->stacks, callee);
	return PDX_OK;
}
