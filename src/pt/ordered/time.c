/* What follows from time in the ordered walker: the thread, cycle counts, and periods. */
#include "pt/ordered/state.h"

void pdx_pt_flow_find_task(struct pdx_pt_flow *flow, uint64_t ip)
{
	uint64_t time = flow->now.time;

	/* The events may not have caught up with the packet that passed the switch. */
	if (flow->task_overdue && flow->clock.tsc > flow->now.tsc)
		time = pdx_pt_nanoseconds(flow->clock.config, flow->clock.tsc);
	flow->task_overdue = false;

	/* Where nothing is traced, the kernel may be running, and so may the idle task. */
	const struct pdx_task *task =
		pdx_pt_task_at(flow->request.machine, flow->clock.config, flow->stream,
			       flow->scanner.chunk, ip ? ip : UINT64_MAX, time, &flow->task_until);

	if (flow->now.task && task->space != flow->now.task->space)
		pdx_pt_flow_forget_code(flow);
	flow->now.task = task;
}

void pdx_pt_flow_set_time(struct pdx_pt_flow *flow, uint64_t tsc)
{
	const struct pdx_pt_config *config = flow->clock.config;

	if (!flow->clock.tsc)
		return;
	flow->now.tsc = tsc;
	if (!config->timed)
		return;
	flow->now.time = PDX_MAX(pdx_pt_nanoseconds(config, tsc), flow->earliest);
	if (PDX_UNLIKELY(flow->now.time >= flow->task_until) && flow->state != FLOW_KNOWN &&
	    flow->state != FLOW_INTERRUPTED)
		pdx_pt_flow_find_task(flow, 0);
	if (PDX_UNLIKELY(flow->now.time >= flow->code_until))
		pdx_pt_flow_forget_code(flow);
}

bool pdx_pt_flow_await_mapping(struct pdx_pt_flow *flow)
{
	uint64_t time = flow->now.time;

	if (!flow->clock.tsc ||
	    !pdx_pt_await_mapping(flow->request.machine, &flow->clock, &flow->scanner,
				  flow->now.task, flow->now.ip, &time) ||
	    time == flow->now.time)
		return false;
	flow->now.time = flow->earliest = time;
	pdx_pt_flow_forget_code(flow);
	pdx_pt_flow_find_task(flow, flow->now.ip);
	return true;
}

void pdx_pt_flow_start_cycles(struct pdx_pt_flow *flow)
{
	flow->cycles.counting = true;
	flow->cycles.base = flow->cycles.total;
	flow->cycles.base_tsc = flow->clock.tsc;
}

/* Without CYC packets, takes the core to have run at its nominal speed. */
static void infer_cycles(struct pdx_pt_flow *flow)
{
	struct flow_cycles *cycles = &flow->cycles;
	const struct pdx_pt_clock *clock = &flow->clock;
	uint32_t base_ratio = clock->config->max_non_turbo_ratio;

	cycles->fresh = true;
	if (!cycles->counting || clock->tsc <= cycles->base_tsc || !base_ratio)
		return;

	double speed = (double)clock->ratio / base_ratio;
	double total = (double)(clock->tsc - cycles->base_tsc) * speed + (double)cycles->base;

	if (total < 0x1p64)
		cycles->total = PDX_MAX(cycles->total, (uint64_t)total);
}

void pdx_pt_flow_time_packet(struct pdx_pt_flow *flow, const struct pdx_pt_packet *packet)
{
	struct flow_cycles *cycles = &flow->cycles;
	unsigned ratio = flow->clock.ratio;

	if (cycles->threshold && !flow->clock.after_cyc && !flow->rules.in_psb &&
	    flow->state != FLOW_INTERRUPTED)
		cycles->fresh = false;

	bool told = pdx_pt_clock_take(&flow->clock, packet, &flow->scanner);

	if (told) {
		flow->told_at = flow->now.instructions;
		flow->task_overdue |=
			pdx_pt_passes_deadline(&flow->clock, packet, flow->task_until);
	}
	if (packet->kind == PDX_PT_CYC) {
		cycles->total += cycles->counting ? packet->payload : 0;
		cycles->from_cyc = cycles->fresh = true;
		flow_set_flag(flow, PDX_PT_CYCLES_KNOWN, false);
	}
	if (cycles->from_cyc)
		return;

	bool tied = packet->kind == PDX_PT_TMA && flow->clock.crystal.tied;

	/* Outside a PSB+, a TMA means that the clocks had been stopped. */
	if (cycles->counting && (flow->clock.ratio != ratio || (tied && !flow->rules.in_psb)))
		pdx_pt_flow_start_cycles(flow);
	else if (tied || (told && packet->kind == PDX_PT_MTC))
		infer_cycles(flow);
}

/* Between timing packets, each instruction is taken to last one tick. */
static uint64_t fine_tsc(const struct pdx_pt_flow *flow)
{
	return flow->clock.tsc + (flow->now.instructions - flow->told_at);
}

void pdx_pt_flow_plan_period(struct pdx_pt_flow *flow)
{
	struct flow_period *period = &flow->period;
	uint64_t tsc = fine_tsc(flow) + !period->running;
	uint64_t into = tsc % period->length, slot = tsc - into;
	uint64_t wait = slot < period->slot ? period->length : period->length - into;

	if (slot > period->slot && period->running) {
		wait = 1;
	} else if (slot > period->slot) {
		/* The period in which tracing starts is not a whole one, and yields nothing. */
		period->slot = slot;
		period->running = true;
	}
	period->due = flow->now.instructions + wait;
}

void pdx_pt_flow_end_period(struct pdx_pt_flow *flow)
{
	struct flow_period *period = &flow->period;
	uint64_t slot = fine_tsc(flow) / period->length * period->length;

	period->previous = flow->now.instructions;
	period->slot = slot > period->slot ? slot : period->slot + period->length;
	pdx_pt_flow_plan_period(flow);
}
