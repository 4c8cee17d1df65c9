#include "pt/ordered/state.h"

#define CONFIG_CYC_THRESHOLD (UINT64_C(15) << 19)

_Static_assert(FLOW_BATCH + FLOW_MOST_EVENTS_AT_ONCE + PDX_MOST_BLOCK_INSNS <=
		       PDX_PT_MOST_BATCH_EVENTS,
	       "a batch is no larger than promised");

/* Each walker has its own cache of blocks, and all of a trace's walkers may run at once. */
enum { FEW_STREAMS = 16, LARGE_CACHE = 4096, SMALL_CACHE = 512 };

static struct flow_period first_period(const struct pdx_pt_flow_request *request)
{
	uint64_t length = request->period ? request->period : 1;

	if (!(request->wanted & PDX_PT_WANT(PDX_PT_EVENT_INSTRUCTION)))
		return (struct flow_period){ .due = UINT64_MAX };
	/* As in perf, periods of time are a power of two in ticks. */
	if (request->period && request->period_unit == PDX_PT_PERIOD_TICKS)
		return (struct flow_period){ .length = UINT64_C(1)
						       << (63 - __builtin_clzll(length)),
					     .timed = true };
	return (struct flow_period){ .length = length, .due = length };
}

enum pdx_status pdx_pt_flow_new(struct pdx_pt_flow **flow,
				const struct pdx_pt_flow_request *request,
				const struct pdx_pt_stream *stream, struct pdx_error *err)
{
	const struct pdx_pt_config *config = &request->trace->config;
	struct flow_period period = first_period(request);
	size_t room =
		FLOW_BATCH + FLOW_MOST_EVENTS_AT_ONCE + (period.length ? PDX_MOST_BLOCK_INSNS : 0);
	size_t cache_size =
		request->trace->streams.count <= FEW_STREAMS ? LARGE_CACHE : SMALL_CACHE;
	struct pdx_pt_flow *new = calloc(1, sizeof(*new) + room * sizeof(new->events[0]) +
						    cache_size * sizeof(*new->cache));

	*flow = new;
	if (!new)
		return pdx_fail_memory(err);
	new->cache = (struct flow_cached_block *)(new->events + room);
	new->cache_size = cache_size;
	new->request = *request;
	new->stream = stream;
	new->wanted = request->wanted;
	new->period = period;
	new->clock = pdx_pt_clock(config);
	new->cycles.threshold =
		config->cyc && config->event && config->event->attr.config &CONFIG_CYC_THRESHOLD;
	new->cycles.from_cyc = request->every_cycle;
	new->rules = pdx_pt_rules(config);
	new->code_until = UINT64_MAX;
	new->now = (struct pdx_pt_event){ .bits = 64,
					  .flags = PDX_PT_CYCLES_KNOWN,
					  .time = config->timed ? 0 : PDX_NO_TIME };
	pdx_pt_flow_take_mode(new);
	new->scanner = request->segment ? request->segment->start : pdx_pt_scanner(stream, 0, 0);
	new->end = request->segment ? request->segment->end : UINT64_MAX;
	pdx_pt_flow_find_task(new, 0);
	return PDX_OK;
}

void pdx_pt_flow_free(struct pdx_pt_flow *flow)
{
	free(flow);
}

/* Bounds the work for one batch when few events are wanted, so that the times are checked. */
enum { MOST_TURNS = 4096 };

static void fill_batch(struct pdx_pt_flow *flow)
{
	for (unsigned turn = 0; turn < MOST_TURNS && flow_has_room(flow); turn++) {
		if (flow->state == FLOW_ENDED)
			return;
		if (flow->goal == GOAL_NONE)
			pdx_pt_flow_read(flow);
		if (flow->goal != GOAL_NONE)
			pdx_pt_flow_walk(flow);
	}
}

enum pdx_status pdx_pt_flow_next(struct pdx_pt_flow *flow, struct pdx_pt_batch *batch,
				 struct pdx_error *err)
{
	if (flow->data_yielded) {
		flow->data_yielded = false;
		flow->data.count = 0;
	}
	flow->next_event = flow->events;
	while (flow->next_event == flow->events && flow->state != FLOW_ENDED) {
		if (flow->request.times)
			pdx_pt_flow_seek(flow);
		fill_batch(flow);
	}
	*batch = (struct pdx_pt_batch){ flow->events, flow->next_event };
	return flow->out_of_memory || flow->request.damage->out_of_memory ? pdx_fail_memory(err)
									  : PDX_OK;
}
