/*
 * The ordered walker's fast way through most of a trace: short TNT packets, and the conditional
 * branches, direct branches and compressed returns that they lead through.
 *
 * No time passes here, so events differ only in their place, which stays in registers. Anything
 * else ends the stride, and flow_code.c takes the block. The events are the same either way.
 */
#include "pt/flow_state.h"

struct stride {
	const struct pdx_pt_event *model; /* what all the events share */
	struct pdx_pt_event *event;	  /* the next to be filled in */
	uint64_t ip, instructions;
	uint64_t outcomes;
	unsigned outcome_count;
};

/* Where the last instruction of a block leads. */
struct step {
	uint64_t after, to; /* the address after the block; the target */
	bool taken;
	struct pdx_pt_block *next;
};

static bool time_stands_still(const struct pdx_pt_flow *flow)
{
	return !flow->cycles.fresh && flow->clock.tsc <= flow->now.tsc &&
	       flow->yielded_tsc == flow->now.tsc;
}

/* A short TNT packet holds a stop bit, then the outcomes, then a zero. */
static inline void take_short_tnt(struct pdx_pt_flow *flow, struct stride *stride)
{
	struct pdx_pt_scanner *scanner = &flow->scanner;
	unsigned byte = scanner->next < scanner->end ? *scanner->next : 0;

	if (byte & 1 || byte < 4 || scanner->item_size)
		return;
	scanner->next++;
	flow->clock.after_cyc = false;
	stride->outcomes = byte >> 1;
	stride->outcome_count = 30 - (unsigned)__builtin_clz(byte);
}

/* False, with nothing changed, unless the branch is a plain one whose successor is at hand. */
static inline bool take_step(struct pdx_pt_flow *flow, struct stride *stride,
			     const struct pdx_pt_block *block, struct step *step)
{
	step->after = stride->ip + block->size;
	step->to = stride->ip + (block->target - block->address);
	step->taken = stride->outcomes >> (stride->outcome_count - 1) & 1;
	if (block->branch == PDX_PT_CONDITIONAL) {
		step->next = block->next[step->taken];
		if (!step->next)
			return false;
	} else if (block->branch == PDX_PT_JUMP || block->branch == PDX_PT_CALL) {
		step->taken = true;
		step->next = block->next[true];
		if (!step->next || step->to - step->after == FLOW_EMULATED_PTWRITE_SIZE ||
		    (flow->blind_steps && flow->loop_mark == step->to))
			return false;
		if (pdx_pt_block_pushes(block))
			flow_push_return(flow, step->after);
		flow_walks_in_circles(flow, step->to);
		return true;
	} else if (block->branch == PDX_PT_RETURN && step->taken && flow->return_count &&
		   flow->clock.config->return_compression) {
		step->to = flow_pop_return(flow);
		step->next = flow_find_block(flow, step->to);
	} else {
		return false;
	}
	flow->blind_steps = 0;
	if (!--stride->outcome_count)
		take_short_tnt(flow, stride);
	return true;
}

static inline struct pdx_pt_event *draft(struct stride *stride, enum pdx_pt_event_kind kind,
					 uint8_t branch, uint64_t ip)
{
	struct pdx_pt_event *event = stride->event;

	*event = *stride->model;
	event->kind = (uint8_t)kind;
	event->branch = branch;
	event->ip = ip;
	event->instructions = stride->instructions;
	return event;
}

static inline void show_instructions(struct stride *stride, const struct pdx_pt_block *block)
{
	uint64_t ip = stride->ip;

	for (unsigned i = 0, count = block->insn_count; i < count; ip += block->lengths[i++]) {
		stride->instructions++;
		draft(stride, PDX_PT_EVENT_INSTRUCTION, PDX_PT_NO_BRANCH, ip)->value = 1;
		stride->event++;
	}
	stride->event[-1].branch = block->branch;
}

/* The event is always written and then kept or not, since `taken` is hard to predict. */
static inline void show_branch(struct stride *stride, const struct pdx_pt_block *block,
			       const struct step *step)
{
	struct pdx_pt_event *event = draft(stride, PDX_PT_EVENT_BRANCH, block->branch,
					   step->after - block->lengths[block->insn_count - 1]);

	event->to = step->to;
	event->return_ip = step->after;
	stride->event += step->taken;
}

bool pdx_pt_flow_stride(struct pdx_pt_flow *flow)
{
	struct flow_period *period = &flow->period;

	if (flow->goal != GOAL_TNT || period->timed || flow_wants(flow, PDX_PT_EVENT_RUN) ||
	    !time_stands_still(flow))
		return false;

	const bool branches = flow_wants(flow, PDX_PT_EVENT_BRANCH);
	const bool instructions = period->length == 1 && period->due == flow->now.instructions + 1;
	const struct pdx_pt_event *const full = flow->events + FLOW_BATCH;
	const uint64_t due = instructions ? UINT64_MAX : period->due;
	struct pdx_pt_block *block = flow->block, *last = NULL;
	struct stride stride = { .model = &flow->now,
				 .event = flow->next_event,
				 .ip = flow->now.ip,
				 .instructions = flow->now.instructions,
				 .outcomes = flow->outcomes,
				 .outcome_count = flow->outcome_count };

	for (struct step step; block && stride.outcome_count; last = block, block = step.next) {
		if (stride.event >= full || due - stride.instructions <= block->insn_count ||
		    !take_step(flow, &stride, block, &step))
			break;
		if (instructions)
			show_instructions(&stride, block);
		else
			stride.instructions += block->insn_count;
		if (branches)
			show_branch(&stride, block, &step);
		stride.ip = step.taken ? step.to : step.after;
	}
	if (!last)
		return false;
	flow->next_event = stride.event;
	flow->block = block;
	flow->now.ip = stride.ip;
	flow->now.branch = last->branch;
	flow->now.instructions = stride.instructions;
	flow->outcomes = stride.outcomes;
	flow->outcome_count = stride.outcome_count;
	if (!stride.outcome_count)
		flow->goal = GOAL_NONE;
	if (instructions)
		period->due = (period->previous = stride.instructions) + 1;
	return true;
}
