/* The ordered walker's way through the code, towards the goal that a packet has set. */
#include "pt/ordered/state.h"

#define EACH_INSTRUCTION (PDX_PT_WANT(PDX_PT_EVENT_RUN) | PDX_PT_WANT(PDX_PT_EVENT_INSTRUCTION))

static const char emulated_ptwrite[FLOW_EMULATED_PTWRITE_SIZE] = "\x0f\x0b"
								 "perf,ptwrite  ";

void pdx_pt_flow_forget_code(struct pdx_pt_flow *flow)
{
	if (flow->region.end)
		memset(flow->cache, 0, flow->cache_size * sizeof(*flow->cache));
	flow->region = (struct pdx_region){ 0 };
	flow->code_until = UINT64_MAX;
	flow->block = NULL;
}

struct pdx_block *pdx_pt_flow_look_up(struct pdx_pt_flow *flow, uint64_t ip)
{
	const struct pdx_pt_event *now = &flow->now;
	struct pdx_error err;

	if (!pdx_region_holds(&flow->region, ip, now->time) &&
	    pdx_resolver_region(flow->request.resolver, now->task, ip, now->time, &flow->region,
				&err) != PDX_OK)
		return NULL;
	flow->code_until = PDX_MIN(flow->code_until, flow->region.until);
	return pdx_graph_block(flow->request.graph, &flow->region, ip, now->bits);
}

static void show_run(struct pdx_pt_flow *flow, const struct pdx_block *block, unsigned first,
		     unsigned count)
{
	if (first && flow->next_event != flow->events) {
		struct pdx_pt_event *run = flow->next_event - 1;

		if (run->kind == PDX_PT_EVENT_RUN && run->tsc == flow->now.tsc) {
			run->count++;
			return;
		}
	}

	struct pdx_pt_event *run = flow_emit(flow, PDX_PT_EVENT_RUN, 0);

	run->block = block;
	run->first = (uint8_t)first;
	run->count = (uint8_t)count;
}

static inline void show_instruction(struct pdx_pt_flow *flow, unsigned flags)
{
	struct flow_period *period = &flow->period;

	if (flow->now.instructions != period->due)
		return;
	flow_emit(flow, PDX_PT_EVENT_INSTRUCTION, flags)->value = period->due - period->previous;
	if (period->timed)
		pdx_pt_flow_end_period(flow);
	else
		period->due = (period->previous = period->due) + period->length;
}

void pdx_pt_flow_show_branch_insn(struct pdx_pt_flow *flow, const struct pdx_block *block,
				  unsigned flags)
{
	if (flow_wants(flow, PDX_PT_EVENT_RUN))
		show_run(flow, block, block->insn_count - 1U, 1);
	show_instruction(flow, flags);
}

/* Runs the first instructions of a block, none of them a branch. They fill `size` bytes. */
static inline void run_plain(struct pdx_pt_flow *flow, const struct pdx_block *block,
			     unsigned count, uint64_t size)
{
	struct pdx_pt_event *now = &flow->now;

	if (flow->wanted & EACH_INSTRUCTION) {
		now->branch = PDX_INSN_NO_BRANCH;
		if (flow->period.timed && !flow->period.planned)
			pdx_pt_flow_plan_period(flow);
		flow->period.planned = count == block->insn_count;
		if (count && flow_wants(flow, PDX_PT_EVENT_RUN))
			show_run(flow, block, 0, count);
	}
	if (flow->period.due - now->instructions > count) {
		now->instructions += count;
		now->ip += size;
		return;
	}
	for (unsigned i = 0; i < count; now->ip += block->lengths[i++]) {
		now->instructions++;
		show_instruction(flow, 0);
	}
}

void pdx_pt_flow_pass_ptwrite(struct pdx_pt_flow *flow)
{
	if (flow->place != FLOW_KNOWN || flow->ptwrite_at != flow->now.instructions + 1 ||
	    flow->now.flags & PDX_PT_GUEST)
		return;

	const struct pdx_block *block = flow_find_block(flow, flow->now.ip);

	if (block && block->insn_count > (block->branch != PDX_INSN_NO_BRANCH))
		run_plain(flow, block, 1, block->lengths[0]);
}

/* Gives up the goal, and takes the flow up again at its address, if it has one. */
static void fail(struct pdx_pt_flow *flow, enum pdx_pt_trouble trouble,
		 const struct pdx_block *block)
{
	enum flow_goal goal = flow->goal;

	pdx_pt_flow_trouble(flow, trouble, block);
	pdx_pt_flow_arrive(flow, goal);
}

/* A taken branch whose target needs no TIP. */
static inline void show_jump(struct pdx_pt_flow *flow, const struct pdx_block *block, uint64_t to,
			     uint64_t after, unsigned flags)
{
	if (flow->wanted & EACH_INSTRUCTION)
		pdx_pt_flow_show_branch_insn(flow, block, flags);
	if (flow_wants(flow, PDX_PT_EVENT_BRANCH)) {
		struct pdx_pt_event *event = flow_emit(flow, PDX_PT_EVENT_BRANCH, flags);

		event->to = to;
		event->return_ip = after;
	}
	flow_tick(flow);
	flow->now.ip = to;
}

/* flow->block is the block just left, unless the code has been forgotten meanwhile. */
static inline void follow(struct pdx_pt_flow *flow, bool taken)
{
	struct pdx_block *block = flow->block;

	if (block && block->next[taken])
		flow->block = block->next[taken];
	else if (block && pdx_block_stays(block, taken))
		flow->block = pdx_graph_follow(flow->request.graph, block, taken);
	else
		flow->block = NULL;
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
			pdx_pt_flow_show_branch_insn(flow, block, flags);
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

/* Takes a branch that needs a packet, where that is not a plain conditional one. */
static bool take_other(struct pdx_pt_flow *flow, const struct pdx_block *block, uint64_t after)
{
	bool returns = block->branch == PDX_INSN_RETURN;
	uint64_t to = returns ? flow_pop_return(flow) : 0;

	switch (flow->goal) {
	case GOAL_TNT:
		if (returns && flow->clock.config->return_compression) {
			if (!to || !(flow->outcomes >> (flow->outcome_count - 1) & 1))
				return false;
			take_outcome(flow);
			show_jump(flow, block, to, after, flow_catch_up(flow));
			flow->block = NULL;
			return true;
		}
		if (!pdx_pt_flow_deferred_tip(flow, &to))
			return false;
		take_tip(flow, block, to);
		return true;
	case GOAL_TIP:
	case GOAL_TRACE_END:
		if (block->branch == PDX_INSN_CONDITIONAL)
			return false;
		take_tip(flow, block, flow->goal_ip);
		return true;
	default:
		return false;
	}
}

/* Under an address filter, tracing also ends at a direct branch that leaves the range. */
static bool leaves_filter(const struct pdx_pt_flow *flow, const struct pdx_block *block,
			  uint64_t target, uint64_t after)
{
	return flow->goal_ip && block->branch <= PDX_INSN_CONDITIONAL &&
	       (flow->goal_ip == target ||
		(flow->goal_ip == after && block->branch == PDX_INSN_CONDITIONAL));
}

static inline void walk_block(struct pdx_pt_flow *flow, const struct pdx_block *block)
{
	uint64_t after = flow->now.ip + block->size;
	uint64_t target = flow->now.ip + (block->target - block->address);
	unsigned last = block->insn_count - 1U;

	if (PDX_UNLIKELY(block->branch == PDX_INSN_NO_BRANCH)) {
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
	if (flow->goal == GOAL_TRACE_END && leaves_filter(flow, block, target, after)) {
		take_tip(flow, block, flow->goal_ip);
	} else if (block->branch <= PDX_INSN_CALL) {
		take_direct(flow, block, target, after);
	} else if (!take_other(flow, block, after)) {
		bool excused = flow->returns_forgotten && block->branch == PDX_INSN_RETURN &&
			       flow->goal == GOAL_TNT;

		pdx_pt_flow_show_branch_insn(flow, block, 0);
		fail(flow, excused ? PDX_PT_TROUBLE_NO_CALL : PDX_PT_TROUBLE_MISMATCH, block);
	}
}

static void reach_goal(struct pdx_pt_flow *flow)
{
	enum flow_goal goal = flow->goal;

	flow->goal = GOAL_NONE;
	flow->now.branch = PDX_INSN_NO_BRANCH;
	pdx_pt_flow_arrive(flow, goal);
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
			flow->out_of_memory = true;
			flow->goal = GOAL_NONE;
			flow->place = FLOW_ENDED;
		} else if (PDX_UNLIKELY(block->fault)) {
			fail(flow,
			     block->fault == PDX_BLOCK_FAULT_NO_CODE ? PDX_PT_TROUBLE_NO_CODE
								     : PDX_PT_TROUBLE_UNDECODABLE,
			     block);
		} else if (!(stops ? stop_inside(flow, block) : pdx_pt_flow_stride(flow))) {
			walk_block(flow, block);
		}
	}
}
