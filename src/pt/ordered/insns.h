/* The ordered walker's events for single instructions, and for stretches of them. */
#ifndef PDX_PT_ORDERED_INSNS_H
#define PDX_PT_ORDERED_INSNS_H

#include "pt/ordered/state.h"

#define EACH_INSTRUCTION (PDX_PT_WANT(PDX_PT_EVENT_BLOCK) | PDX_PT_WANT(PDX_PT_EVENT_INSTRUCTION))

static inline void show_run(struct pdx_pt_flow *flow, const struct pdx_block *block, unsigned first,
			    unsigned count)
{
	if (first && flow->next_event != flow->events) {
		struct pdx_pt_event *run = flow->next_event - 1;

		if (run->kind == PDX_PT_EVENT_BLOCK && run->tsc == flow->now.tsc &&
		    run->cycles == flow->now.cycles) {
			run->count++;
			return;
		}
	}

	struct pdx_pt_event *run = flow_emit(flow, PDX_PT_EVENT_BLOCK, 0);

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

/* Yields the last instruction of a block, which is at ip and has been counted. */
static inline void show_branch_insn(struct pdx_pt_flow *flow, const struct pdx_block *block,
				    unsigned flags)
{
	if (flow_wants(flow, PDX_PT_EVENT_BLOCK))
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
		if (count && flow_wants(flow, PDX_PT_EVENT_BLOCK))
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

#endif
