/*
 * The ordered walker's fast way through most of a trace: short TNT packets and TIPs, and the near
 * branches that they lead through.
 *
 * No time passes here, so events differ only in their address, which stays in registers. Anything
 * else ends the fast path, and code.c takes the block. The events are the same either way.
 */
#include "pt/ordered/state.h"
#include "pt/packet/token.h"

struct registers {
	const struct pdx_pt_event *model; /* what all the events share */
	struct pdx_pt_event *event;	  /* the next to be filled in */
	uint64_t ip, instructions;

	/* The goal is some outcomes, or else the address of a TIP, or else there is none. */
	uint64_t outcomes;
	unsigned outcome_count;
	uint64_t tip;
	bool takes_tips;
};

/* Where the last instruction of a block leads. */
struct step {
	uint64_t after, to; /* the address after the block; the target */
	bool taken;
	struct pdx_block *next;
};

static inline void read_tip(struct pdx_pt_scanner *scanner, struct registers *regs)
{
	uint64_t ip;
	size_t size = pdx_pt_read_tip(scanner->next, scanner->last_ip, &ip);

	if (!size || !ip)
		return;
	regs->tip = scanner->last_ip = ip;
	scanner->next += size;
}

/* Reads the next goal, or leaves none if the next packet is not a plain TNT or TIP. */
static inline void read_goal(struct pdx_pt_flow *flow, struct registers *regs)
{
	struct pdx_pt_scanner *scanner = &flow->scanner;

	regs->tip = 0;
	if (scanner->end - scanner->next < PDX_PT_FAST_PATH_SLACK)
		return;

	unsigned byte = *scanner->next;

	if (pdx_pt_is_short_tnt(byte)) {
		scanner->next++;
		regs->outcomes = byte >> 1;
		regs->outcome_count = pdx_pt_outcome_count(byte);
	} else if (pdx_pt_is_tip(byte) && regs->takes_tips) {
		read_tip(scanner, regs);
	}
}

/* These return false, with nothing changed, unless the branch is a plain one. */

static inline bool step_directly(struct pdx_pt_flow *flow, const struct pdx_block *block,
				 struct step *step)
{
	step->next = block->next[true];
	if (!step->next || step->to - step->after == FLOW_EMULATED_PTWRITE_SIZE ||
	    (flow->blind_steps && flow->loop_mark == step->to))
		return false;
	if (pdx_block_pushes(block))
		flow_push_return(flow, step->after);
	flow_walks_in_circles(flow, step->to);
	return true;
}

static inline bool step_by_outcome(struct pdx_pt_flow *flow, struct registers *regs,
				   const struct pdx_block *block, struct step *step)
{
	step->taken = regs->outcomes >> (regs->outcome_count - 1) & 1;
	if (block->branch == PDX_INSN_CONDITIONAL) {
		step->next = block->next[step->taken];
		if (!step->next)
			return false;
	} else if (pdx_pt_takes_outcome(flow->clock.config, block->branch) && step->taken &&
		   flow->return_count) {
		step->to = flow_pop_return(flow);
		step->next = flow_find_block(flow, step->to);
	} else {
		return false;
	}
	regs->outcome_count--;
	return true;
}

static inline bool step_by_tip(struct pdx_pt_flow *flow, const struct registers *regs,
			       const struct pdx_block *block, struct step *step)
{
	if (pdx_pt_in_kernel(regs->ip) != pdx_pt_in_kernel(regs->tip))
		return false;
	if (block->branch == PDX_INSN_RETURN)
		flow_pop_return(flow);
	else if (block->branch == PDX_INSN_INDIRECT_CALL)
		flow_push_return(flow, step->after);
	else if (block->branch != PDX_INSN_INDIRECT_JUMP)
		return false;
	step->to = regs->tip;
	step->next = flow_find_block(flow, step->to);
	return true;
}

static inline bool take_step(struct pdx_pt_flow *flow, struct registers *regs,
			     const struct pdx_block *block, struct step *step)
{
	*step = (struct step){ .after = regs->ip + block->size,
			       .to = regs->ip + (block->target - block->address),
			       .taken = true };
	if (block->branch == PDX_INSN_JUMP || block->branch == PDX_INSN_CALL)
		return step_directly(flow, block, step);
	if (!(regs->outcome_count ? step_by_outcome(flow, regs, block, step)
				  : step_by_tip(flow, regs, block, step)))
		return false;
	flow->blind_steps = 0;
	if (!regs->outcome_count)
		read_goal(flow, regs);
	return true;
}

static inline struct pdx_pt_event *draft(struct registers *regs, enum pdx_pt_event_kind kind,
					 uint8_t branch, uint64_t ip)
{
	struct pdx_pt_event *event = regs->event;

	*event = *regs->model;
	event->kind = (uint8_t)kind;
	event->branch = branch;
	event->ip = ip;
	event->instructions = regs->instructions;
	return event;
}

static inline void show_instructions(struct registers *regs, const struct pdx_block *block)
{
	uint64_t ip = regs->ip;

	for (unsigned i = 0, count = block->insn_count; i < count; ip += block->lengths[i++]) {
		regs->instructions++;
		draft(regs, PDX_PT_EVENT_INSTRUCTION, PDX_INSN_NO_BRANCH, ip)->value = 1;
		regs->event++;
	}
	regs->event[-1].branch = block->branch;
}

/* The event is always written and then kept or not, since `taken` is hard to predict. */
static inline void show_branch(struct registers *regs, const struct pdx_block *block,
			       const struct step *step)
{
	struct pdx_pt_event *event = draft(regs, PDX_PT_EVENT_BRANCH, block->branch,
					   step->after - block->lengths[block->insn_count - 1]);

	event->to = step->to;
	event->return_ip = step->after;
	regs->event += step->taken;
}

bool pdx_pt_flow_fast_path(struct pdx_pt_flow *flow)
{
	struct flow_period *period = &flow->period;
	const bool by_outcomes = flow->goal == GOAL_TNT, takes_tips = flow_tips_are_plain(flow);

	if (!by_outcomes && (flow->goal != GOAL_TIP || !flow->goal_ip || !takes_tips))
		return false;
	if (flow->scanner.item_size || period->timed || flow_wants(flow, PDX_PT_EVENT_BLOCK) ||
	    !flow_time_stands_still(flow))
		return false;

	const bool branches = flow_wants(flow, PDX_PT_EVENT_BRANCH);
	const bool instructions = period->length == 1 && period->due == flow->now.instructions + 1;
	const struct pdx_pt_event *const full = flow->events + FLOW_BATCH;
	const uint64_t due = instructions ? UINT64_MAX : period->due;
	struct pdx_block *block = flow->block, *last = NULL;
	struct registers regs = { .model = &flow->now,
				  .event = flow->next_event,
				  .ip = flow->now.ip,
				  .instructions = flow->now.instructions,
				  .outcomes = flow->outcomes,
				  .outcome_count = by_outcomes ? flow->outcome_count : 0,
				  .tip = by_outcomes ? 0 : flow->goal_ip,
				  .takes_tips = takes_tips };

	for (struct step step; block && (regs.outcome_count || regs.tip);
	     last = block, block = step.next) {
		if (regs.event >= full || due - regs.instructions <= block->insn_count ||
		    !take_step(flow, &regs, block, &step))
			break;
		if (instructions)
			show_instructions(&regs, block);
		else
			regs.instructions += block->insn_count;
		if (branches)
			show_branch(&regs, block, &step);
		regs.ip = step.taken ? step.to : step.after;
	}
	if (!last)
		return false;
	flow->next_event = regs.event;
	flow->block = block;
	flow->now.ip = regs.ip;
	flow->now.branch = last->branch;
	flow->now.instructions = regs.instructions;
	flow->outcomes = regs.outcomes;
	flow->outcome_count = regs.outcome_count;
	flow->goal_ip = regs.tip;
	flow->goal = regs.outcome_count ? GOAL_TNT : regs.tip ? GOAL_TIP : GOAL_NONE;
	if (instructions)
		period->due = (period->previous = regs.instructions) + 1;
	return true;
}
