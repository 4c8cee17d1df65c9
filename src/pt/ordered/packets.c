/* What each packet means to the ordered walker. */
#include "pt/ordered/state.h"

static void set_goal(struct pdx_pt_flow *flow, enum flow_goal goal, uint64_t ip)
{
	flow->goal_ip = ip;
	if (flow->place == FLOW_KNOWN)
		flow->goal = goal;
	else
		pdx_pt_flow_arrive(flow, goal);
}

static void stop_tracing(struct pdx_pt_flow *flow)
{
	flow->place = FLOW_OFF;
	flow->cycles.counting = flow->period.running = false;
}

static void arrive_at_fup(struct pdx_pt_flow *flow)
{
	/* The FUP after an overflow only says where tracing resumes. */
	bool resumes = flow->overflowed;

	if (flow->place == FLOW_LOST && flow->clock.config->branches)
		pdx_pt_flow_begin(flow, flow->goal_ip);
	flow->now.ip = flow->goal_ip;
	flow->now.branch = PDX_INSN_NO_BRANCH;
	if (flow->waiting.kinds & PDX_PT_WANT(PDX_PT_EVENT_PTWRITE))
		flow->ptwrite_at = flow->now.instructions + 1;
	if (flow->waiting.own_fup || flow->place != FLOW_KNOWN) {
		if (flow->waiting.kinds || flow->waiting.own_fup)
			pdx_pt_flow_release(flow, flow_catch_up(flow) | PDX_PT_EXACT_IP);
	} else if (!resumes) {
		flow->place = FLOW_INTERRUPTED;
	}
}

void pdx_pt_flow_arrive(struct pdx_pt_flow *flow, enum flow_goal goal)
{
	switch (goal) {
	case GOAL_TIP:
		if (flow->goal_ip && flow->clock.config->branches)
			pdx_pt_flow_begin(flow, flow->goal_ip);
		break;
	case GOAL_TRACE_END:
		stop_tracing(flow);
		break;
	case GOAL_FUP:
		arrive_at_fup(flow);
		break;
	case GOAL_PSB:
		flow->in_psb = true;
		flow->return_count = 0;
		flow->returns_forgotten = false;
		break;
	default:
		break;
	}
}

void pdx_pt_flow_unsync(struct pdx_pt_flow *flow)
{
	/* Cycles go on being counted, as in perf. */
	pdx_pt_flow_lose_place(flow);
	flow->period.running = false;
	flow->place = FLOW_UNSYNCED;
	flow->waiting = (struct flow_waiting){ 0 };
	flow->in_psb = flow->overflowed = false;
	flow_set_flag(flow, PDX_PT_IN_TRANSACTION, false);
}

static void begin_psb(struct pdx_pt_flow *flow, const struct pdx_pt_packet *packet)
{
	uint64_t ip = flow->clock.config->branches ? pdx_pt_flow_psb_ip(flow) : 0;

	flow->psb_position = packet->position;
	flow->psb_ip = 0;
	flow->psb_ip_valid = ip;
	if (ip && ip != flow->now.ip)
		set_goal(flow, GOAL_PSB, ip);
	else
		pdx_pt_flow_arrive(flow, GOAL_PSB);
}

static void end_psb(struct pdx_pt_flow *flow)
{
	uint64_t ip = flow->now.ip;
	unsigned flags = flow_catch_up_to(flow, flow->clock.stated_tsc);

	flow->in_psb = false;
	pdx_pt_flow_take_mode(flow);
	if (flow->place != FLOW_KNOWN && flow->psb_ip_valid) {
		if (!flow->cycles.base_tsc)
			pdx_pt_flow_start_cycles(flow);
		flow->place = FLOW_KNOWN;
		flow->block = NULL;
		ip = flow->psb_ip;
		pdx_pt_flow_find_task(flow, ip);
	} else if (flow->place != FLOW_KNOWN) {
		flow->place = FLOW_OFF;
	}
	flow->overflowed = false;
	flow->now.ip = flow->psb_ip;
	flow_emit(flow, PDX_PT_EVENT_PSB, flags)->value = flow->psb_position;
	pdx_pt_flow_release(flow, flags);
	flow->now.ip = ip;
}

/* Takes what a PSB+ says about the state. False for a packet that has no place in one. */
static bool take_status(struct pdx_pt_flow *flow, const struct pdx_pt_packet *packet)
{
	switch (packet->kind) {
	case PDX_PT_FUP:
		flow->psb_ip = packet->flag ? packet->ip : 0;
		flow->cycles.counting = true;
		return true;
	case PDX_PT_MODE_TSX:
		flow_set_flag(flow, PDX_PT_IN_TRANSACTION, packet->payload & PDX_PT_TSX_INSIDE);
		return true;
	case PDX_PT_CBR:
		return true;
	default:
		return false;
	}
}

/* Takes the TIP of any kind that says where an interrupt or an abort went. */
static void end_interrupt(struct pdx_pt_flow *flow, const struct pdx_pt_packet *packet)
{
	uint64_t to = packet->flag ? packet->ip : 0;
	bool in_transaction = flow->now.flags & PDX_PT_IN_TRANSACTION && !flow->aborted;
	unsigned flags = flow->aborted ? PDX_PT_ABORT : PDX_PT_ASYNC;

	if (packet->kind == PDX_PT_TIP_PGD || !to)
		flags |= PDX_PT_TRACE_END;
	if (to && flow->now.flags & PDX_PT_GUEST && !flow->next_mode.guest)
		flags |= PDX_PT_VMEXIT;
	flow->aborted = false;
	flow_set_flag(flow, PDX_PT_IN_TRANSACTION, false);
	pdx_pt_flow_transfer(flow, NULL, to, flags);
	flow_set_flag(flow, PDX_PT_IN_TRANSACTION, in_transaction);
}

static void wait_for_fup(struct pdx_pt_flow *flow, enum pdx_pt_event_kind kind)
{
	flow->waiting.kinds |= PDX_PT_WANT(kind);
	flow->waiting.own_fup = true;
}

/* An event without an address of its own, which happened somewhere after the walk's. */
static void show_here(struct pdx_pt_flow *flow, enum pdx_pt_event_kind kind, uint64_t value)
{
	flow_emit(flow, kind, flow_catch_up(flow))->value = value;
	flow_tick(flow);
}

/* Events whose FUP has failed to come are still events. */
static void stop_waiting(struct pdx_pt_flow *flow)
{
	if (flow->waiting.own_fup)
		pdx_pt_flow_release(flow, flow_catch_up(flow));
}

static void take_tsx(struct pdx_pt_flow *flow, uint8_t state)
{
	if (flow->place == FLOW_OFF || flow->overflowed) {
		flow_set_flag(flow, PDX_PT_IN_TRANSACTION, state & PDX_PT_TSX_INSIDE);
	} else if (state & PDX_PT_TSX_ABORT) {
		flow->aborted = true;
	} else {
		flow->waiting.tsx = state;
		wait_for_fup(flow, PDX_PT_EVENT_TRANSACTION);
	}
}

static void take_cfe(struct pdx_pt_flow *flow, const struct pdx_pt_packet *packet)
{
	flow->waiting.kinds |= PDX_PT_WANT(PDX_PT_EVENT_CFE);
	flow->waiting.cfe_type = (uint8_t)packet->detail;
	flow->waiting.cfe_vector = (uint8_t)packet->payload;
	if (packet->flag)
		flow->waiting.own_fup = true;
	else if (flow->place == FLOW_OFF)
		pdx_pt_flow_release(flow, flow_catch_up(flow));
}

static void take_evd(struct pdx_pt_flow *flow, const struct pdx_pt_packet *packet)
{
	struct pdx_pt_event_data *data = &flow->data;

	if (data->count == PDX_PT_MOST_EVENT_DATA) {
		pdx_pt_flow_trouble(flow, PDX_PT_TROUBLE_BAD_PACKET, NULL);
		data->count = 0;
	}
	data->items[data->count].type = packet->detail;
	data->items[data->count++].value = packet->payload;
}

/* The packets that report something beside the flow. */
static void take_event(struct pdx_pt_flow *flow, const struct pdx_pt_packet *packet)
{
	struct flow_waiting *waiting = &flow->waiting;

	switch (packet->kind) {
	case PDX_PT_PTW:
		if (waiting->kinds & PDX_PT_WANT(PDX_PT_EVENT_PTWRITE))
			stop_waiting(flow);
		waiting->ptwrite = packet->payload;
		if (packet->flag)
			wait_for_fup(flow, PDX_PT_EVENT_PTWRITE);
		else
			show_here(flow, PDX_PT_EVENT_PTWRITE, packet->payload);
		break;
	case PDX_PT_MWAIT:
		waiting->mwait = packet->payload;
		wait_for_fup(flow, PDX_PT_EVENT_MWAIT);
		break;
	case PDX_PT_PWRE:
		waiting->pwre = packet->payload;
		if (waiting->kinds & PDX_PT_WANT(PDX_PT_EVENT_MWAIT))
			wait_for_fup(flow, PDX_PT_EVENT_PWRE);
		else
			show_here(flow, PDX_PT_EVENT_PWRE, packet->payload);
		break;
	case PDX_PT_EXSTOP:
		wait_for_fup(flow, PDX_PT_EVENT_EXSTOP);
		if (!packet->flag)
			stop_waiting(flow);
		break;
	case PDX_PT_PWRX:
		stop_waiting(flow);
		show_here(flow, PDX_PT_EVENT_PWRX, packet->payload);
		break;
	case PDX_PT_BEP:
	case PDX_PT_TRIG:
		waiting->own_fup |= packet->flag;
		break;
	case PDX_PT_CFE:
		take_cfe(flow, packet);
		break;
	case PDX_PT_EVD:
		take_evd(flow, packet);
		break;
	case PDX_PT_MODE_TSX:
		take_tsx(flow, (uint8_t)packet->payload);
		break;
	case PDX_PT_CBR:
		if (flow->clock.ratio != flow->shown_ratio && !waiting->kinds &&
		    !waiting->own_fup && flow->place != FLOW_INTERRUPTED)
			pdx_pt_flow_release(flow, flow_catch_up(flow));
		break;
	default:
		break;
	}
}

static void take_fup(struct pdx_pt_flow *flow, const struct pdx_pt_packet *packet)
{
	if (!packet->flag) {
		stop_waiting(flow);
		return;
	}
	/* A change of mode that no branch makes, as by CLI, has a FUP to itself. */
	if (flow->waiting.kinds & PDX_PT_WANT(PDX_PT_EVENT_IFLAG) && !flow->overflowed)
		flow->waiting.own_fup = true;
	set_goal(flow, GOAL_FUP, packet->ip);
}

static void take_overflow(struct pdx_pt_flow *flow)
{
	pdx_pt_flow_trouble(flow, PDX_PT_TROUBLE_OVERFLOW, NULL);
	flow_set_flag(flow, PDX_PT_IN_TRANSACTION, false);
	flow->waiting = (struct flow_waiting){ 0 };
	flow->cycles.counting = false;
	flow->overflowed = true;
	if (!flow->data_yielded)
		flow->data.count = 0;
}

static void take_tnt(struct pdx_pt_flow *flow, const struct pdx_pt_packet *packet)
{
	if (!packet->detail || !flow->clock.config->branches)
		return;
	if (flow->place == FLOW_OFF)
		pdx_pt_flow_trouble(flow, PDX_PT_TROUBLE_MISMATCH, NULL);
	if (flow->place != FLOW_KNOWN) {
		flow->request.damage->tally.skipped_bytes += packet->size;
		return;
	}
	flow->outcomes = packet->payload;
	flow->outcome_count = packet->detail;
	flow->goal = GOAL_TNT;
}

/* The packets that move the flow on, or break it off. */
static void take_flow(struct pdx_pt_flow *flow, const struct pdx_pt_packet *packet)
{
	uint64_t ip = packet->flag ? packet->ip : 0;

	if (packet->kind != PDX_PT_FUP)
		stop_waiting(flow);
	if (PDX_UNLIKELY(flow->place == FLOW_INTERRUPTED)) {
		if (packet->kind == PDX_PT_TIP || packet->kind == PDX_PT_TIP_PGD) {
			end_interrupt(flow, packet);
			return;
		}
		if (packet->kind <= PDX_PT_PSB && packet->kind != PDX_PT_TIP_PGE)
			pdx_pt_flow_trouble(flow, PDX_PT_TROUBLE_MISMATCH, NULL);
	}
	if (packet->kind > PDX_PT_PSB)
		pdx_pt_flow_pass_ptwrite(flow);
	switch (packet->kind) {
	case PDX_PT_TNT:
		take_tnt(flow, packet);
		break;
	case PDX_PT_TIP:
		set_goal(flow, GOAL_TIP, ip);
		break;
	case PDX_PT_TIP_PGD:
		set_goal(flow, GOAL_TRACE_END, ip);
		break;
	case PDX_PT_TIP_PGE:
		pdx_pt_flow_start_cycles(flow);
		flow->goal_ip = ip;
		pdx_pt_flow_arrive(flow, GOAL_TIP);
		break;
	case PDX_PT_FUP:
		take_fup(flow, packet);
		break;
	case PDX_PT_PSB:
		begin_psb(flow, packet);
		break;
	case PDX_PT_OVF:
		take_overflow(flow);
		break;
	case PDX_PT_TRACE_STOP:
		stop_tracing(flow);
		flow_set_flag(flow, PDX_PT_IN_TRANSACTION, false);
		break;
	case PDX_PT_BAD:
		pdx_pt_flow_trouble(flow, PDX_PT_TROUBLE_BAD_PACKET, NULL);
		pdx_pt_flow_unsync(flow);
		break;
	case PDX_PT_GAP:
		pdx_pt_flow_trouble(flow, PDX_PT_TROUBLE_GAP, NULL);
		pdx_pt_flow_unsync(flow);
		pdx_pt_flow_find_task(flow, 0);
		break;
	default:
		flow->place = FLOW_ENDED;
		break;
	}
}

/* Takes the next packet, and what it says about time and mode. False if there is no more to it. */
static inline bool scan(struct pdx_pt_flow *flow, struct pdx_pt_packet *packet)
{
	pdx_pt_scan(&flow->scanner, packet);
	if (packet->kind == PDX_PT_PAD)
		return false;
	pdx_pt_flow_time_packet(flow, packet);
	switch (packet->kind) {
	case PDX_PT_MODE_EXEC:
		flow->next_mode.bits = (uint8_t)packet->detail;
		flow->next_mode.interrupts = packet->flag;
		if (!flow->in_psb)
			flow->waiting.kinds |= PDX_PT_WANT(PDX_PT_EVENT_IFLAG);
		return false;
	case PDX_PT_PIP:
		flow->next_mode.guest = packet->flag;
		return false;
	case PDX_PT_TSC:
	case PDX_PT_TMA:
	case PDX_PT_MTC:
	case PDX_PT_CYC:
	case PDX_PT_VMCS:
	case PDX_PT_MNT:
	case PDX_PT_CUT:
		return false;
	default:
		return true;
	}
}

void pdx_pt_flow_read(struct pdx_pt_flow *flow)
{
	struct pdx_pt_packet packet;

	flow->blind_steps = 0;
	if (PDX_UNLIKELY(flow->place == FLOW_UNSYNCED) && !flow->in_psb)
		flow->request.damage->tally.skipped_bytes += pdx_pt_skip_to_psb(&flow->scanner);
	while (!scan(flow, &packet))
		;
	if (PDX_UNLIKELY(flow->in_psb)) {
		if (take_status(flow, &packet))
			return;
		if (packet.kind < PDX_PT_BAD)
			end_psb(flow);
	}
	if (packet.kind <= PDX_PT_FUP || packet.kind >= PDX_PT_BAD || packet.kind == PDX_PT_PSB ||
	    packet.kind == PDX_PT_OVF || packet.kind == PDX_PT_TRACE_STOP)
		take_flow(flow, &packet);
	else
		take_event(flow, &packet);
}

static bool may_precede_tip(enum pdx_pt_packet_kind kind)
{
	return kind == PDX_PT_PAD || kind == PDX_PT_CYC || kind == PDX_PT_MTC ||
	       kind == PDX_PT_MODE_EXEC || kind == PDX_PT_PIP || kind == PDX_PT_VMCS;
}

bool pdx_pt_flow_deferred_tip(struct pdx_pt_flow *flow, uint64_t *ip)
{
	struct pdx_pt_scanner ahead = flow->scanner;
	struct pdx_pt_packet packet;

	do
		pdx_pt_scan(&ahead, &packet);
	while (may_precede_tip(packet.kind));
	if (packet.kind != PDX_PT_TIP || !packet.flag || !packet.ip)
		return false;
	while (!scan(flow, &packet))
		;
	*ip = packet.ip;
	return true;
}
