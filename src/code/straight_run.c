#include "code/straight_run.h"

enum { LONGEST_RUN = 1 << 16 };

/* Records of user code alone show nothing of a visit to the kernel. */
static bool can_be_passed(enum pdx_branch_kind kind)
{
	return kind == PDX_INSN_NO_BRANCH || kind == PDX_INSN_CONDITIONAL ||
	       kind == PDX_INSN_SYSCALL || kind == PDX_INSN_INTERRUPT;
}

/* `before` instructions of the block come before the run's end. */
static void end_in(struct pdx_straight_run *run, const struct pdx_block *block, int before,
		   const struct pdx_region *region, uint64_t target)
{
	bool at_branch = block->branch && before + 1 == block->insn_count;
	bool taken = at_branch && (!pdx_branch_is_direct(block->branch) ||
				   block->target == target - region->bias);
	bool to_kernel = !target || target >> 63;

	/* An exception is recorded at the instruction that it will return to, which has not run. */
	if (to_kernel && !(region->start >> 63) && block->branch <= PDX_INSN_INDIRECT_CALL)
		taken = false;
	if (before < 0 || (!taken && !to_kernel))
		return;
	run->verdict = PDX_RUN_DECODED;
	run->insns += (uint32_t)before + taken;
	run->branches += taken;
	run->kind = !taken ? PDX_INSN_NO_BRANCH
		    : block->branch == PDX_INSN_CALL && !pdx_block_pushes(block) ? PDX_INSN_JUMP
										 : block->branch;
}

bool pdx_straight_run_follow(struct pdx_straight_run *run, struct pdx_graph *graph,
			     const struct pdx_region *region, uint64_t start, uint64_t end,
			     uint64_t target)
{
	struct pdx_image *image = region->binary ? region->binary->image : NULL;
	unsigned bits = image ? pdx_image_bits(image) : 0;

	*run = (struct pdx_straight_run){ .verdict = PDX_RUN_IMPOSSIBLE };
	if (!start || end - start > LONGEST_RUN || end >= region->end)
		return true;
	if (bits && !(run->first = pdx_graph_block(graph, region, start, bits)))
		return false;
	for (struct pdx_block *block = run->first; block && !block->fault;) {
		uint64_t last = end - region->bias;

		if (last < block->address + block->size) {
			end_in(run, block, pdx_block_insns_before(block, last), region, target);
			return true;
		}
		if (!can_be_passed(block->branch) || !pdx_block_stays(block, false))
			return true;
		run->insns += block->insn_count;
		run->branches += block->branch == PDX_INSN_CONDITIONAL;
		if (!(block = pdx_graph_follow(graph, block, false)))
			return false;
	}
	*run = (struct pdx_straight_run){ .verdict = PDX_RUN_NO_CODE };
	return true;
}
