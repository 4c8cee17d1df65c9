#include "api/handles.h"
#include "api/options.h"
#include "listing/pt/words.h"
#include "recording/timeline.h"

enum { USUAL_KINDS = PDX_TRACE_BRANCH | PDX_TRACE_PTWRITE | PDX_TRACE_GAP };

struct pdx_trace {
	struct pdx_input *input;
	struct pdx_arena arena;
	struct pdx_filter filter;
	struct pdx_timeline *timeline; /* NULL once the walk is over */
	struct pdx_address_cache *addresses;
	struct pdx_trace_event event;
	struct pdx_location at, to;
};

static const enum pdx_trace_kind public_kinds[] = {
	[PDX_PT_EVENT_INSTRUCTION] = PDX_TRACE_INSTRUCTION,
	[PDX_PT_EVENT_BRANCH] = PDX_TRACE_BRANCH,
	[PDX_PT_EVENT_PTWRITE] = PDX_TRACE_PTWRITE,
	[PDX_PT_EVENT_ERROR] = PDX_TRACE_GAP,
};

static enum pdx_status start(struct pdx_trace *trace, struct pdx_input *input,
			     const struct pdx_trace_options *given, struct pdx_error *err)
{
	struct pdx_timeline_request request = { .filter = &trace->filter, .records = true };
	struct pdx_trace_options options = { 0 };

	PDX_TRY(pdx_options_read(&options, sizeof(options), given, "pdx_trace_options", err));
	PDX_TRY(pdx_options_check_bits(options.kinds, USUAL_KINDS | PDX_TRACE_INSTRUCTION,
				       "kinds of event", err));
	PDX_TRY(pdx_options_filter(&trace->arena, options.selection, &trace->filter, err));
	if (trace->filter.where.count)
		return pdx_fail(
			err, PDX_USAGE,
			"a trace has no keys for `where` to select by, and no stacks for `through`");
	PDX_TRY(pdx_input_need_recording(input, "pdx_trace_open()", "a trace", err));
	for (unsigned kind = 0; kind < PDX_COUNT(public_kinds); kind++)
		if (public_kinds[kind] & (options.kinds ? options.kinds : USUAL_KINDS))
			request.itrace.kinds |= PDX_PT_WANT(kind);
	PDX_TRY(pdx_timeline_open(&trace->timeline, input->recording, &request, err));
	trace->input = input;
	trace->addresses = pdx_timeline_addresses(trace->timeline);
	return PDX_OK;
}

enum pdx_status pdx_trace_open(struct pdx_trace **trace, struct pdx_input *input,
			       const struct pdx_trace_options *options, struct pdx_error *err)
{
	struct pdx_trace *made = calloc(1, sizeof(*made));
	enum pdx_status status = made ? start(made, input, options, err) : pdx_fail_memory(err);

	*trace = status == PDX_OK ? made : NULL;
	if (status != PDX_OK)
		pdx_trace_close(made);
	return status;
}

void pdx_trace_close(struct pdx_trace *trace)
{
	if (!trace)
		return;
	pdx_timeline_close(trace->timeline);
	pdx_filter_fini(&trace->filter);
	pdx_arena_fini(&trace->arena);
	free(trace);
}

static enum pdx_branch_type branch_type(const struct pdx_pt_event *event)
{
	if (event->flags & PDX_PT_TRACE_BEGIN)
		return PDX_BRANCH_NONE;
	if (event->flags & PDX_PT_ABORT)
		return PDX_BRANCH_ABORT;
	if (event->flags & PDX_PT_VMEXIT)
		return PDX_BRANCH_VMEXIT;
	return event->flags & PDX_PT_ASYNC ? PDX_BRANCH_INTERRUPT
					   : pdx_public_branch(event->branch);
}

static enum pdx_status locate(struct pdx_trace *trace, const struct pdx_item *item, uint64_t ip,
			      struct pdx_location *location, struct pdx_error *err)
{
	const struct pdx_resolved_address *resolved = pdx_item_resolve(trace->addresses, item, ip);

	if (!resolved)
		return pdx_fail_memory(err);

	bool has_address = resolved->binary && resolved->binary->image;

	*location = (struct pdx_location){ .ip = ip,
					   .dso = resolved->binary ? resolved->binary->path : NULL,
					   .symbol = resolved->symbol,
					   .offset = resolved->offset,
					   .address = has_address ? resolved->address : 0,
					   .has_address = has_address };
	return PDX_OK;
}

static enum pdx_status describe(struct pdx_trace *trace, const struct pdx_item *item,
				struct pdx_error *err)
{
	const struct pdx_pt_event *own = item->event;
	struct pdx_trace_event *event = &trace->event;
	bool loss = item->kind != PDX_ITEM_TRACE;

	*event = (struct pdx_trace_event){ .kind = loss ? PDX_TRACE_GAP : public_kinds[own->kind],
					   .time = item->time == PDX_NO_TIME ? 0 : item->time,
					   .pid = item->task->pid,
					   .tid = item->task->tid,
					   .cpu = item->cpu,
					   .comm = item->task->comm,
					   .at = &trace->at };
	if (loss || event->kind == PDX_TRACE_GAP) {
		event->cause = pdx_pt_error_text(item);
	} else if (event->kind == PDX_TRACE_PTWRITE) {
		event->payload = own->value;
	} else if (event->kind == PDX_TRACE_BRANCH) {
		event->branch = branch_type(own);
		event->to = &trace->to;
		PDX_TRY(locate(trace, item, own->to, &trace->to, err));
	}
	return locate(trace, item, loss ? 0 : own->ip, &trace->at, err);
}

static enum pdx_status advance(struct pdx_trace *trace, const struct pdx_trace_event **event,
			       struct pdx_error *err)
{
	const struct pdx_item *item;
	size_t resolved = trace->addresses->all.count;

	do
		PDX_TRY(pdx_timeline_next(trace->timeline, &item, err));
	while (item && item->kind != PDX_ITEM_TRACE && item->kind != PDX_ITEM_LOSS);
	if (item)
		PDX_TRY(describe(trace, item, err));
	/* Only a new address can have lost its name for lack of memory. */
	if (!item || trace->addresses->all.count != resolved)
		PDX_TRY(pdx_input_status(trace->input, err));
	*event = item ? &trace->event : NULL;
	return PDX_OK;
}

enum pdx_status pdx_trace_next(struct pdx_trace *trace, const struct pdx_trace_event **event,
			       struct pdx_error *err)
{
	*event = NULL;

	enum pdx_status status = trace->timeline ? advance(trace, event, err) : PDX_OK;

	if (!*event) {
		pdx_timeline_close(trace->timeline);
		trace->timeline = NULL;
	}
	return status;
}
