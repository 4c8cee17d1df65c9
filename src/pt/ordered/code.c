/* The ordered walker's way through the code, towards the goal that a packet has set. */
#include "pt/ordered/insns.h"

static const char emulated_ptwrite[FLOW_EMULATED_PTWRITE_SIZE] = "\x0f\x0b"
								 "perf,ptwrite  ";

/* Gives up the goal, and takes the flow up again at its address, if it has one. */
static void fail(struct pdx_pt_flow *flow, enum pdx_pt_trouble trouble,
		 const struct pdx_block *block)
{
	enum flow_goal goal = flow->goal;

	pdx_pt_flow_error(flow, trouble, block);
	pdx_pt_flow_arrive(flow, goal);
}

/* A taken branch whose target needs no TIP. */
static inline void show_jump(struct pdx_pt_flow *flow, const struct pdx_block *block, uint64_t to,
			     uint64_t after, unsigned flags)
{
	if (flow->wanted & EACH_INSTRUCTION)
		show_branch_insn(flow, block, flags);
	if (flow_wants(flow, PDX_PT_EVENT_BRANCH)) {
		struct pdx_pt_event *event = flow_emit(flow, PDX_PT_EVENT_BRANCH, flags);

		event->to = to;
		event->return_ip = after;
	}
	flow_tick(flow);
	flow->now.ip = to;
}

/* Moves flow->block on to its successor, or to NULL where that must be looked up by address. */
static inline void follow(struct pdx_pt_flow *flow, bool taken)
{
	struct pdx_block *block = flow->block;

	flow->block = block ? block->next[taken] : NULL;
	if (block && !flow->block && pdx_block_stays(block, taken)) {
		flow->block = pdx_graph_follow(flow->request.graph, block, taken);
		flow->out_of_memory |= !flow->block;
	}
}

static inline bool take_outcome(struct pdx_pt_flow *flow)
{
	flow->blind_steps = 0;
	if (!--flow->outcome_count)
		flow->goal = GOAL_NONE;
	return flow->outcomes >> flow->outcome_count & 1;
}

static inline void take_conditional(struct pdx_pt_flow *flow, const struct pdx_block *block,
				    uint64_t target, uint64_t after)
{
	bool taken = take_outcome(flow);

	if (taken) {
		show_jump(flow, block, target, after, flow_catch_up(flow));
	} else {
		/* A cycle count belongs to this branch, and is passed over with it. */
		if (flow->now.instructions != flow->period.due)
			flow->cycles.fresh = false;

		unsigned flags = flow_catch_up(flow);

		if (flow->wanted & EACH_INSTRUCTION)
			show_branch_insn(flow, block, flags);
		flow->now.ip = after;
	}
	follow(flow, taken);
}

/* A TIP or TIP.PGD gives the target. */
static void take_tip(struct pdx_pt_flow *flow, const struct pdx_block *block, uint64_t to)
{
	pdx_pt_flow_transfer(flow, block, to, flow->goal == GOAL_TRACE_END ? PDX_PT_TRACE_END : 0);
	flow->blind_steps = 0;
	if (flow->goal != GOAL_TNT)
		flow->goal = GOAL_NONE;
}

static void show_emulated_ptwrite(struct pdx_pt_flow *flow, const struct pdx_block *block)
{
	size_t size = 0;
	const uint8_t *bytes =
		pdx_image_code(block->code->binary->image, block->address + block->size, &size);
	uint64_t value;

	if (bytes && size >= sizeof(emulated_ptwrite) &&
	    memcmp(bytes, emulated_ptwrite, sizeof(emulated_ptwrite)) == 0 &&
	    pdx_pt_flow_next_outcomes(flow, &value))
		flow_emit(flow, PDX_PT_EVENT_PTWRITE, 0)->value = value;
}

static inline void take_direct(struct pdx_pt_flow *flow, const struct pdx_block *block,
			       uint64_t target, uint64_t after)
{
	show_jump(flow, block, target, after, 0);
	if (PDX_UNLIKELY(target - after == sizeof(emulated_ptwrite)) && flow->goal == GOAL_TNT &&
	    flow_wants(flow, PDX_PT_EVENT_PTWRITE))
		show_emulated_ptwrite(flow, block);
	follow(flow, true);
	if (PDX_UNLIKELY(flow_walks_in_circles(flow, flow->now.ip)))
		fail(flow, PDX_PT_TROUBLE_ENDLESS_LOOP, block);
}

/* False if the packets do not match the code. */
static bool take_deferred_tip(struct pdx_pt_flow *flow, const struct pdx_block *block)
{
	uint64_t to;
	enum pdx_pt_deferral deferral = pdx_pt_flow_deferred_tip(flow, &to);

	if (deferral == PDX_PT_TIP_HERE) {
		take_tip(flow, block, to);
	} else if (deferral == PDX_PT_TIP_LOST) {
		show_branch_insn(flow, block, 0);
		pdx_pt_flow_lose_ip(flow);
	}
	return deferral != PDX_PT_TIP_MISSING;
}

static void reach_goal(struct pdx_pt_flow *flow)
{
	enum flow_goal goal = flow->goal;

	flow->goal = GOAL_NONE;
	flow->now.branch = PDX_INSN_NO_BRANCH;
	flow->period.planned = false;
	pdx_pt_flow_arrive(flow, goal);
}

/* False unless the goal's FUP has named this branch by the address after it. */
static bool take_late_fup(struct pdx_pt_flow *flow, const struct pdx_block *block, uint64_t after)
{
	if (flow->meaning.action != PDX_PT_DO_INTERRUPT ||
	    !pdx_pt_fup_follows(flow->clock.config, block,
				pdx_block_successor(block, false) + (flow->goal_ip - after)))
		return false;
	show_branch_insn(flow, block, 0);
	flow->goal_ip = flow->now.ip;
	flow->block = NULL;
	reach_goal(flow);
	return true;
}

/* Takes a branch that needs a packet, but for a conditional one with its outcome. False on a
 * mismatch. */
static bool take_other(struct pdx_pt_flow *flow, const struct pdx_block *block, uint64_t after)
{
	bool returns = block->branch == PDX_INSN_RETURN;
	uint64_t to = returns ? flow_pop_return(flow) : 0;

	switch (flow->goal) {
	case GOAL_TNT:
		if (pdx_pt_takes_outcome(flow->clock.config, block->branch)) {
			if (!to || !(flow->outcomes >> (flow->outcome_count - 1) & 1))
				return false;
			take_outcome(flow);
			show_jump(flow, block, to, after, flow_catch_up(flow));
			flow->block = NULL;
			return true;
		}
		return take_deferred_tip(flow, block);
	case GOAL_TIP:
	case GOAL_TRACE_END:
		if (block->branch == PDX_INSN_CONDITIONAL)
			return false;
		take_tip(flow, block, flow->goal_ip);
		return true;
	case GOAL_FUP:
		return take_late_fup(flow, block, after);
	default:
		return false;
	}
}

static inline void walk_block(struct pdx_pt_flow *flow, const struct pdx_block *block)
{
	uint64_t after = flow->now.ip + block->size;
	uint64_t target = flow->now.ip + (block->target - block->address);
	unsigned last = block->insn_count - 1U;
	struct pdx_pt_exit exit = { 0 };

	if (flow->goal == GOAL_TRACE_END &&
	    pdx_pt_may_exit(flow->clock.config, &flow->meaning, block))
		exit = pdx_pt_exit_at(flow->clock.config, &flow->meaning, block,
				      flow->now.ip - block->address);
	if (PDX_UNLIKELY(block->branch == PDX_INSN_NO_BRANCH) && !exit.here) {
		run_plain(flow, block, block->insn_count, block->size);
		follow(flow, false);
		return;
	}
	run_plain(flow, block, last, block->size - (uint64_t)block->lengths[last]);
	flow->now.instructions++;
	flow->now.branch = block->branch;
	if (block->branch == PDX_INSN_CONDITIONAL && flow->goal == GOAL_TNT) {
		take_conditional(flow, block, target, after);
		return;
	}
	if (pdx_block_pushes(block))
		flow_push_return(flow, after);
	if (exit.here) {
		take_tip(flow, block, exit.to);
	} else if (block->branch <= PDX_INSN_CALL) {
		take_direct(flow, block, target, after);
	} else if (!take_other(flow, block, after)) {
		bool excused = flow->returns_forgotten && block->branch == PDX_INSN_RETURN &&
			       flow->goal == GOAL_TNT;

		show_branch_insn(flow, block, 0);
		fail(flow, excused ? PDX_PT_TROUBLE_NO_CALL : PDX_PT_TROUBLE_MISMATCH, block);
	}
}

/* Walks up to the goal's address, if it is in the block. */
static bool stop_inside(struct pdx_pt_flow *flow, const struct pdx_block *block)
{
	uint64_t distance = flow->goal_ip - flow->now.ip;
	int count = pdx_block_insns_before(block, block->address + distance);

	if (count < 0)
		return false;
	run_plain(flow, block, (unsigned)count, distance);
	flow->block = NULL;
	reach_goal(flow);
	return true;
}

void pdx_pt_flow_walk(struct pdx_pt_flow *flow)
{
	while (flow->goal != GOAL_NONE && flow_has_room(flow)) {
		bool stops = flow->goal >= GOAL_FUP;

		if (stops && flow->now.ip == flow->goal_ip) {
			reach_goal(flow);
			return;
		}
		if (PDX_UNLIKELY(flow->now.flags & PDX_PT_GUEST)) {
			fail(flow, PDX_PT_TROUBLE_NO_CODE, NULL);
			return;
		}
		if (!flow->block)
			flow->block = flow_find_block(flow, flow->now.ip);

		const struct pdx_block *block = flow->block;

		if (PDX_UNLIKELY(!block)) {
			flow->goal = GOAL_NONE;
			flow->state = FLOW_ENDED;
		} else if (PDX_UNLIKELY(block->fault)) {
			if (!block->code->binary && pdx_pt_flow_await_mapping(flow))
				continue;
			fail(flow,
			     block->fault == PDX_BLOCK_FAULT_NO_CODE ? PDX_PT_TROUBLE_NO_CODE
								     : PDX_PT_TROUBLE_UNDECODABLE,
			     block);
		} else if (!(stops ? stop_inside(flow, block) : pdx_pt_flow_fast_path(flow))) {
			walk_block(flow, block);
		}
	}
}
