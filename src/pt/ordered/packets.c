/* How the ordered walker acts on the meaning of each packet. */
#include "pt/ordered/insns.h"

static void set_goal(struct pdx_pt_flow *flow, enum flow_goal goal, uint64_t ip)
{
	flow->goal_ip = ip;
	if (flow->state == FLOW_KNOWN)
		flow->goal = goal;
	else
		pdx_pt_flow_arrive(flow, goal);
}

static void stop_tracing(struct pdx_pt_flow *flow)
{
	flow->state = FLOW_OFF;
	flow->cycles.counting = flow->period.running = false;
}

static void arrive_at_fup(struct pdx_pt_flow *flow)
{
	if (flow->state == FLOW_LOST && flow->clock.config->branches)
		pdx_pt_flow_begin(flow, flow->goal_ip);
	flow->now.ip = flow->goal_ip;
	flow->now.branch = PDX_INSN_NO_BRANCH;
	if (flow->waiting.kinds & PDX_PT_WANT(PDX_PT_EVENT_PTWRITE))
		flow->ptwrite_at = flow->now.instructions + 1;
	if (flow->state == FLOW_KNOWN && flow->meaning.action == PDX_PT_DO_INTERRUPT)
		flow->state = FLOW_INTERRUPTED;
	else if (flow->meaning.owners || (flow->state != FLOW_KNOWN && flow->waiting.kinds))
		pdx_pt_flow_release(flow, flow_catch_up(flow) | PDX_PT_EXACT_IP);
	if (flow->state == FLOW_KNOWN && flow->task_overdue)
		flow_update_task(flow, flow->now.ip);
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
	pdx_pt_flow_lose_ip(flow);
	flow->period.running = false;
	flow->state = FLOW_UNSYNCED;
	flow->waiting = (struct flow_waiting){ 0 };
	pdx_pt_rules_restart(&flow->rules);
	flow_set_flag(flow, PDX_PT_IN_TRANSACTION, false);
}

static void begin_psb(struct pdx_pt_flow *flow, const struct pdx_pt_packet *packet)
{
	uint64_t ip = pdx_pt_peek_psb_ip(flow->rules, flow->scanner);

	flow->psb_position = packet->position;
	flow->psb_ip = 0;
	if (ip && ip != flow->now.ip)
		set_goal(flow, GOAL_PSB, ip);
	else
		pdx_pt_flow_arrive(flow, GOAL_PSB);
}

static void end_psb(struct pdx_pt_flow *flow, uint64_t psb_ip)
{
	uint64_t ip = flow->now.ip;
	unsigned flags = flow_catch_up_to(flow, flow->clock.stated_tsc);

	pdx_pt_flow_take_mode(flow);
	if (!psb_ip) {
		flow->state = FLOW_OFF;
	} else if (flow->state != FLOW_KNOWN) {
		if (!flow->cycles.base_tsc)
			pdx_pt_flow_start_cycles(flow);
		flow->state = FLOW_KNOWN;
		flow->block = NULL;
		ip = psb_ip;
		pdx_pt_flow_find_task(flow, ip);
	} else {
		flow_update_task(flow, ip);
	}
	flow->now.ip = flow->psb_ip;
	flow_emit(flow, PDX_PT_EVENT_PSB, flags)->value = flow->psb_position;
	pdx_pt_flow_release(flow, flags);
	flow->now.ip = ip;
}

/* Takes what a PSB+ says beside the time and the mode. */
static void take_in_psb(struct pdx_pt_flow *flow, const struct pdx_pt_packet *packet)
{
	if (packet->kind == PDX_PT_FUP) {
		flow->psb_ip = packet->flag ? packet->ip : 0;
		flow->cycles.counting = true;
	} else if (packet->kind == PDX_PT_MODE_TSX) {
		flow_set_flag(flow, PDX_PT_IN_TRANSACTION, packet->payload & PDX_PT_TSX_INSIDE);
	}
}

/* Takes the TIP or TIP.PGD that says where an interrupt or an abort went. */
static void end_interrupt(struct pdx_pt_flow *flow, const struct pdx_pt_meaning *meaning)
{
	uint64_t to = meaning->ip;
	bool in_transaction = flow->now.flags & PDX_PT_IN_TRANSACTION && !flow->aborted;
	unsigned flags = flow->aborted ? PDX_PT_ABORT : PDX_PT_ASYNC;

	if (meaning->action == PDX_PT_DO_DISABLE)
		flags |= PDX_PT_TRACE_END;
	if (to && flow->now.flags & PDX_PT_GUEST && !flow->rules.mode.guest)
		flags |= PDX_PT_VMEXIT;
	flow->aborted = false;
	flow_set_flag(flow, PDX_PT_IN_TRANSACTION, false);
	pdx_pt_flow_transfer(flow, NULL, to, flags);
	flow_set_flag(flow, PDX_PT_IN_TRANSACTION, in_transaction);
}

/* NULL where the code is not followed. */
static struct pdx_block *block_here(struct pdx_pt_flow *flow)
{
	return flow->now.flags & PDX_PT_GUEST ? NULL : flow_find_block(flow, flow->now.ip);
}

static void take_disable(struct pdx_pt_flow *flow, const struct pdx_pt_meaning *meaning)
{
	if (flow->state == FLOW_INTERRUPTED) {
		flow->block = block_here(flow);
		if (!flow->block || !pdx_pt_fup_is_false(flow->clock.config, flow->block)) {
			end_interrupt(flow, meaning);
			return;
		}
		flow->state = FLOW_KNOWN;
	}
	flow->meaning = *meaning;
	set_goal(flow, GOAL_TRACE_END, meaning->ip);
}

static void take_fup(struct pdx_pt_flow *flow, const struct pdx_pt_meaning *meaning)
{
	struct pdx_block *block =
		meaning->astray && flow->state == FLOW_KNOWN ? block_here(flow) : NULL;
	bool wrong = false;

	if (block)
		flow->out_of_memory |=
			!pdx_pt_check_target(flow->request.graph, block,
					     meaning->ip - flow->now.ip + block->address, &wrong);
	if (wrong) {
		flow->now.ip = meaning->ip;
		flow->block = NULL;
	}
	flow->meaning = *meaning;
	set_goal(flow, GOAL_FUP, meaning->ip);
}

static void wait_for_fup(struct pdx_pt_flow *flow, enum pdx_pt_event_kind kind)
{
	flow->waiting.kinds |= PDX_PT_WANT(kind);
}

/* An event without an address of its own, which happened somewhere after the walk's. */
static void show_here(struct pdx_pt_flow *flow, enum pdx_pt_event_kind kind, uint64_t value)
{
	flow_emit(flow, kind, flow_catch_up(flow))->value = value;
	flow_tick(flow);
}

static void take_tsx(struct pdx_pt_flow *flow, uint8_t state)
{
	if (!pdx_pt_rules_follow_code(&flow->rules)) {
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
	if (!packet->flag && flow->state == FLOW_OFF)
		pdx_pt_flow_release(flow, flow_catch_up(flow));
}

static void take_evd(struct pdx_pt_flow *flow, const struct pdx_pt_packet *packet)
{
	struct pdx_pt_event_data *data = &flow->data;

	if (data->count == PDX_PT_MOST_EVENT_DATA) {
		pdx_pt_flow_error(flow, PDX_PT_TROUBLE_BAD_PACKET, NULL);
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
			pdx_pt_flow_release(flow, flow_catch_up(flow));
		break;
	case PDX_PT_PWRX:
		show_here(flow, PDX_PT_EVENT_PWRX, packet->payload);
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
		    !flow->rules.claims && flow->state != FLOW_INTERRUPTED)
			pdx_pt_flow_release(flow, flow_catch_up(flow));
		break;
	default:
		break;
	}
}

/* The flow breaks off. If a FUP has just named a PTWRITE, that instruction still ran. */
static void pass_ptwrite(struct pdx_pt_flow *flow)
{
	if (flow->state != FLOW_KNOWN || flow->ptwrite_at != flow->now.instructions + 1)
		return;

	const struct pdx_block *block = block_here(flow);

	if (block && block->insn_count > (block->branch != PDX_INSN_NO_BRANCH))
		run_plain(flow, block, 1, block->lengths[0]);
}

static void take_overflow(struct pdx_pt_flow *flow)
{
	pdx_pt_flow_error(flow, PDX_PT_TROUBLE_OVERFLOW, NULL);
	flow_set_flag(flow, PDX_PT_IN_TRANSACTION, false);
	flow->waiting = (struct flow_waiting){ 0 };
	flow->cycles.counting = false;
	if (!flow->data_yielded)
		flow->data.count = 0;
}

static void take_tnt(struct pdx_pt_flow *flow, const struct pdx_pt_packet *packet)
{
	if (flow->state != FLOW_KNOWN) {
		flow->request.damage->tally.skipped_bytes += packet->size;
		return;
	}
	if (PDX_UNLIKELY(pdx_pt_thread_may_change_at_tnt(flow->task_overdue, flow->now.ip))) {
		int32_t before = flow->now.task->tid;

		pdx_pt_flow_find_task(flow, flow->now.ip);
		/* At the earlier time, the new thread may still have been on another CPU. */
		if (flow->now.task->tid != before)
			pdx_pt_flow_set_time(flow, flow->clock.tsc);
	}
	flow->outcomes = packet->payload;
	flow->outcome_count = packet->detail;
	flow->goal = GOAL_TNT;
}

static void take_resync(struct pdx_pt_flow *flow, enum pdx_pt_packet_kind kind)
{
	if (kind == PDX_PT_END) {
		flow->state = FLOW_ENDED;
		return;
	}
	pdx_pt_flow_error(flow, kind == PDX_PT_GAP ? PDX_PT_TROUBLE_GAP : PDX_PT_TROUBLE_BAD_PACKET,
			  NULL);
	pdx_pt_flow_unsync(flow);
	if (kind == PDX_PT_GAP)
		pdx_pt_flow_find_task(flow, 0);
}

static void act(struct pdx_pt_flow *flow, const struct pdx_pt_packet *packet,
		const struct pdx_pt_meaning *meaning)
{
	if (meaning->action >= PDX_PT_DO_STOP)
		pass_ptwrite(flow);
	switch (meaning->action) {
	case PDX_PT_DO_NOTHING:
		take_event(flow, packet);
		break;
	case PDX_PT_DO_OUTCOMES:
		take_tnt(flow, packet);
		break;
	case PDX_PT_DO_BRANCH:
		if (flow->state == FLOW_INTERRUPTED)
			end_interrupt(flow, meaning);
		else
			set_goal(flow, GOAL_TIP, meaning->ip);
		break;
	case PDX_PT_DO_DISABLE:
		take_disable(flow, meaning);
		break;
	case PDX_PT_DO_ENABLE:
		pdx_pt_flow_start_cycles(flow);
		flow->goal_ip = meaning->ip;
		if (!meaning->ip)
			pdx_pt_flow_lose_ip(flow);
		pdx_pt_flow_arrive(flow, GOAL_TIP);
		break;
	case PDX_PT_DO_INTERRUPT:
	case PDX_PT_DO_EVENT:
	case PDX_PT_DO_RESUME:
		take_fup(flow, meaning);
		break;
	case PDX_PT_DO_PSB:
		begin_psb(flow, packet);
		break;
	case PDX_PT_DO_STOP:
		stop_tracing(flow);
		flow_set_flag(flow, PDX_PT_IN_TRANSACTION, false);
		break;
	case PDX_PT_DO_OVERFLOW:
		take_overflow(flow);
		break;
	case PDX_PT_DO_RESYNC:
		take_resync(flow, packet->kind);
		break;
	}
}

/* Reads up to a packet that tells more than the time or the mode. */
static inline void scan(struct pdx_pt_flow *flow, struct pdx_pt_packet *packet,
			struct pdx_pt_meaning *meaning)
{
	do {
		pdx_pt_scan(&flow->scanner, packet);
		if (packet->kind == PDX_PT_PAD)
			continue;
		pdx_pt_flow_time_packet(flow, packet);
		pdx_pt_rules_take(&flow->rules, packet, &flow->scanner, meaning);
		if (packet->kind == PDX_PT_MODE_EXEC && !flow->rules.in_psb)
			flow->waiting.kinds |= PDX_PT_WANT(PDX_PT_EVENT_IFLAG);
	} while (pdx_pt_is_status(packet->kind));
}

void pdx_pt_flow_read(struct pdx_pt_flow *flow)
{
	struct pdx_pt_packet packet;
	struct pdx_pt_meaning meaning;

	flow->blind_steps = 0;
	if (PDX_UNLIKELY(flow->state == FLOW_UNSYNCED) && !flow->rules.in_psb)
		flow->request.damage->tally.skipped_bytes += pdx_pt_skip_to_psb(&flow->scanner);
	scan(flow, &packet, &meaning);
	if (PDX_UNLIKELY(packet.position > flow->end) &&
	    (meaning.ends_psb || !flow->rules.in_psb)) {
		if (meaning.ends_psb && meaning.action != PDX_PT_DO_RESYNC)
			end_psb(flow, meaning.psb_ip);
		flow->state = FLOW_ENDED;
		return;
	}
	if (PDX_UNLIKELY(flow->rules.in_psb) && meaning.action != PDX_PT_DO_PSB) {
		take_in_psb(flow, &packet);
		return;
	}
	if (PDX_UNLIKELY(meaning.overflowed)) {
		pass_ptwrite(flow);
		take_overflow(flow);
	}
	if (meaning.ends_psb && meaning.action != PDX_PT_DO_RESYNC)
		end_psb(flow, meaning.psb_ip);
	/* Events whose FUP has failed to come are still events. */
	if (meaning.fup_missing)
		pdx_pt_flow_release(flow, flow_catch_up(flow));
	if (meaning.misplaced)
		pdx_pt_flow_error(flow, PDX_PT_TROUBLE_MISMATCH, NULL);
	act(flow, &packet, &meaning);
}

enum pdx_pt_deferral pdx_pt_flow_deferred_tip(struct pdx_pt_flow *flow, uint64_t *ip)
{
	struct pdx_pt_scanner ahead = flow->scanner;
	struct pdx_pt_packet packet;
	struct pdx_pt_meaning meaning = { 0 };
	enum pdx_pt_deferral deferral;

	do
		pdx_pt_scan(&ahead, &packet);
	while ((deferral = pdx_pt_deferral(&packet)) == PDX_PT_TIP_LATER);
	if (deferral == PDX_PT_TIP_HERE)
		scan(flow, &packet, &meaning);
	*ip = meaning.ip;
	return deferral;
}
