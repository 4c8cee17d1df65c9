/* The ordered walker's events at one moment, in the order in which perf gives them. */
#include "pt/ordered/insns.h"

static bool take_waiting(struct pdx_pt_flow *flow, enum pdx_pt_event_kind kind)
{
	bool waits = flow->waiting.kinds & PDX_PT_WANT(kind);

	flow->waiting.kinds &= ~PDX_PT_WANT(kind);
	return waits;
}

static void release_cfe(struct pdx_pt_flow *flow, unsigned flags)
{
	if (!take_waiting(flow, PDX_PT_EVENT_CFE))
		return;

	struct pdx_pt_event *event = flow_emit(flow, PDX_PT_EVENT_CFE, flags);

	event->value = flow->waiting.cfe_vector;
	event->detail = flow->waiting.cfe_type;
	event->data = &flow->data;
	if (flow_wants(flow, PDX_PT_EVENT_CFE))
		flow->data_yielded = true;
	else
		flow->data.count = 0;
}

static void show_iflag(struct pdx_pt_flow *flow, unsigned flags, bool by_branch)
{
	struct pdx_pt_event *event = flow_emit(flow, PDX_PT_EVENT_IFLAG, flags);

	event->value = flow->rules.mode.interrupts;
	event->detail = by_branch;
}

static void show_ratio(struct pdx_pt_flow *flow, unsigned flags)
{
	if (flow->shown_ratio == flow->clock.ratio)
		return;
	flow->shown_ratio = flow->clock.ratio;
	flow_emit(flow, PDX_PT_EVENT_CBR, flags)->value = flow->shown_ratio;
}

void pdx_pt_flow_take_mode(struct pdx_pt_flow *flow)
{
	if (flow->now.bits != flow->rules.mode.bits)
		pdx_pt_flow_forget_code(flow);
	flow->now.bits = flow->rules.mode.bits;
	flow_set_flag(flow, PDX_PT_GUEST, flow->rules.mode.guest);
	flow_set_flag(flow, PDX_PT_INTERRUPTS_OFF,
		      flow->clock.config->event_trace && !flow->rules.mode.interrupts);
}

void pdx_pt_flow_release(struct pdx_pt_flow *flow, unsigned flags)
{
	struct flow_waiting *waiting = &flow->waiting;
	bool transaction = take_waiting(flow, PDX_PT_EVENT_TRANSACTION);
	bool mode = take_waiting(flow, PDX_PT_EVENT_IFLAG);

	if (transaction)
		flow_set_flag(flow, PDX_PT_IN_TRANSACTION, waiting->tsx & PDX_PT_TSX_INSIDE);
	if (mode && flow_interrupts_toggle(flow))
		flags |= PDX_PT_INTERRUPTS_TOGGLE;
	release_cfe(flow, flags);
	if (mode && flow->clock.config->event_trace)
		show_iflag(flow, flags, false);
	show_ratio(flow, flags);
	if (take_waiting(flow, PDX_PT_EVENT_MWAIT))
		flow_emit(flow, PDX_PT_EVENT_MWAIT, flags)->value = waiting->mwait;
	if (take_waiting(flow, PDX_PT_EVENT_PWRE))
		flow_emit(flow, PDX_PT_EVENT_PWRE, flags)->value = waiting->pwre;
	if (take_waiting(flow, PDX_PT_EVENT_EXSTOP))
		flow_emit(flow, PDX_PT_EVENT_EXSTOP, flags);
	if (transaction)
		flow_emit(flow, PDX_PT_EVENT_TRANSACTION, flags);
	if (take_waiting(flow, PDX_PT_EVENT_PTWRITE))
		flow_emit(flow, PDX_PT_EVENT_PTWRITE, flags)->value = waiting->ptwrite;
	if (mode)
		pdx_pt_flow_take_mode(flow);
	flow_tick(flow);
}

/* The two ends of a branch into or out of a guest are in different machines: each is an event. */
static void show_transfer(struct pdx_pt_flow *flow, uint64_t to, uint64_t return_ip, unsigned flags)
{
	bool crosses = flow->rules.mode.guest != !!(flow->now.flags & PDX_PT_GUEST);
	struct pdx_pt_event *event = flow_emit(flow, PDX_PT_EVENT_BRANCH, flags);

	event->return_ip = return_ip;
	if (crosses && flow->now.ip && to) {
		event = flow_emit(flow, PDX_PT_EVENT_BRANCH, flags);
		event->flags ^= PDX_PT_GUEST;
		event->ip = 0;
	}
	event->to = to;
}

void pdx_pt_flow_transfer(struct pdx_pt_flow *flow, const struct pdx_block *block, uint64_t to,
			  unsigned flags)
{
	uint64_t from = flow->now.ip;
	bool to_user = to && !pdx_pt_in_kernel(to) && (!from || pdx_pt_in_kernel(from));

	/* A deferred TIP is no moment of its own: it is dated with the outcomes around it. */
	if (flow->goal != GOAL_TNT)
		flags |= to_user ? flow_catch_up_by_estimate(flow) : flow_catch_up(flow);
	if (to_user && !block)
		pdx_pt_flow_find_task(flow, to);
	if (flow_interrupts_toggle(flow))
		flags |= PDX_PT_INTERRUPTS_TOGGLE;
	take_waiting(flow, PDX_PT_EVENT_IFLAG);
	release_cfe(flow, flags | (flags & (PDX_PT_ASYNC | PDX_PT_ABORT) ? PDX_PT_EXACT_IP : 0));
	if (flags & PDX_PT_INTERRUPTS_TOGGLE)
		show_iflag(flow, flags, true);
	show_ratio(flow, flags);
	if (block)
		show_branch_insn(flow, block, flags);
	/* The branch's event names its target, for which it needs the thread that runs there. */
	if (to_user && block)
		pdx_pt_flow_find_task(flow, to);
	if (flags & PDX_PT_ABORT)
		flow_emit(flow, PDX_PT_EVENT_TRANSACTION, flags);
	show_transfer(flow, to, from + (block ? block->lengths[block->insn_count - 1] : 0), flags);
	flow_tick(flow);
	pdx_pt_flow_take_mode(flow);

	flow->block = NULL;
	flow->now.ip = to ? to : from;
	flow->state = flags & PDX_PT_TRACE_END ? FLOW_OFF : to ? FLOW_KNOWN : FLOW_LOST;
	if (flow->state == FLOW_OFF)
		flow->cycles.counting = flow->period.running = false;
	if (flow->state != FLOW_KNOWN)
		flow_update_task(flow, 0);
	else if (pdx_pt_thread_may_change(flow->task_overdue, from, to))
		flow_update_task(flow, to);
}

void pdx_pt_flow_begin(struct pdx_pt_flow *flow, uint64_t ip)
{
	flow->cycles.counting = true;
	flow->now.ip = 0;
	flow_set_flag(flow, PDX_PT_GUEST, flow->rules.mode.guest);
	pdx_pt_flow_transfer(flow, NULL, ip, PDX_PT_TRACE_BEGIN);
}

void pdx_pt_flow_lose_ip(struct pdx_pt_flow *flow)
{
	flow->state = FLOW_LOST;
	flow->goal = GOAL_NONE;
	flow->block = NULL;
	flow->now.ip = 0;
	flow->now.branch = PDX_INSN_NO_BRANCH;
	flow->return_count = 0;
	flow->aborted = false;
}

void pdx_pt_flow_error(struct pdx_pt_flow *flow, enum pdx_pt_trouble trouble,
		       const struct pdx_block *block)
{
	struct pdx_pt_damage *damage = flow->request.damage;
	/* An error shows no cycles, so a count that was waiting goes to the event after it. */
	bool waiting = flow->cycles.fresh && flow->cycles.from_cyc;

	flow->cycles.fresh = true;
	if (trouble == PDX_PT_TROUBLE_OVERFLOW)
		flow->told_at = flow->now.instructions;
	flow_catch_up_by_estimate(flow);
	flow->cycles.fresh = waiting;
	flow_update_task(flow, flow->now.ip);

	struct pdx_pt_event *event = flow_emit(flow, PDX_PT_EVENT_ERROR, 0);

	event->detail = (uint8_t)trouble;
	event->value = pdx_pt_scanner_offset(&flow->scanner);
	event->block = block;
	if (trouble == PDX_PT_TROUBLE_OVERFLOW)
		damage->tally.overflows++;
	else if (trouble == PDX_PT_TROUBLE_NO_CODE)
		pdx_pt_damage_missing_code(damage, block ? block->code->binary : NULL);
	else if (trouble != PDX_PT_TROUBLE_GAP && trouble != PDX_PT_TROUBLE_NO_CALL)
		pdx_pt_damage_error(damage, pdx_pt_trouble_text(event), event->value,
				    block ? block->code->binary : NULL);
	flow->returns_forgotten |= trouble == PDX_PT_TROUBLE_NO_CODE;
	pdx_pt_flow_lose_ip(flow);
}

const char *pdx_pt_trouble_text(const struct pdx_pt_event *error)
{
	static const char *const texts[] = {
		[PDX_PT_TROUBLE_OVERFLOW] = "overflow: the processor dropped packets",
		[PDX_PT_TROUBLE_GAP] = "the trace has a gap",
		[PDX_PT_TROUBLE_BAD_PACKET] = "bad packet",
		[PDX_PT_TROUBLE_NO_CODE] = "the code here is missing",
		[PDX_PT_TROUBLE_NO_CALL] = "the call was made before code went missing",
		[PDX_PT_TROUBLE_UNDECODABLE] = "the instruction cannot be decoded",
		[PDX_PT_TROUBLE_MISMATCH] = "the packets do not match the code",
		[PDX_PT_TROUBLE_ENDLESS_LOOP] = "the code loops without end",
	};

	if (error->detail == PDX_PT_TROUBLE_NO_CODE && !error->block)
		return "a guest's code cannot be followed";
	if (error->detail == PDX_PT_TROUBLE_NO_CODE && !error->block->code->binary)
		return "no record maps code here";
	/* The warning that says more comes at the end, which a reader of a pipe may never reach. */
	if (error->detail == PDX_PT_TROUBLE_NO_CODE && !error->block->code->binary->has_code)
		return "the code here is missing; pdx info names the binary and the remedy";
	return texts[error->detail];
}
