/* What is behind the handles. Each starts with the struct whose address the caller holds. */
#ifndef PDX_API_HANDLES_H
#define PDX_API_HANDLES_H

#include "pdx/pdx.h"
#include "profile/input.h"

struct pdx_input_handle {
	struct pdx_input input;
	struct pdx_search search;
	struct pdx_diagnostics diags;
	PDX_VEC(const struct pdx_note *) notes; /* the diagnostics that have been put into words */
	struct pdx_arena arena; /* those, and the copies of the path and the options */
};

struct pdx_profile_handle {
	struct pdx_profile profile;
	struct pdx_grouping grouping;
	struct pdx_arena arena; /* the copies of the options, which the grouping borrows */
	PDX_VEC(struct pdx_edge) edges;
	struct pdx_location *locations; /* of each site, if there are edges */
};

static inline enum pdx_branch_type pdx_public_branch(enum pdx_branch_kind kind)
{
	static const enum pdx_branch_type types[] = {
		[PDX_INSN_NO_BRANCH] = PDX_BRANCH_NONE,
		[PDX_INSN_JUMP] = PDX_BRANCH_JUMP,
		[PDX_INSN_CALL] = PDX_BRANCH_CALL,
		[PDX_INSN_CONDITIONAL] = PDX_BRANCH_CONDITIONAL,
		[PDX_INSN_RETURN] = PDX_BRANCH_RETURN,
		[PDX_INSN_INDIRECT_JUMP] = PDX_BRANCH_JUMP,
		[PDX_INSN_INDIRECT_CALL] = PDX_BRANCH_CALL,
		[PDX_INSN_FAR_JUMP] = PDX_BRANCH_JUMP,
		[PDX_INSN_FAR_CALL] = PDX_BRANCH_CALL,
		[PDX_INSN_FAR_RETURN] = PDX_BRANCH_RETURN,
		[PDX_INSN_INTERRUPT] = PDX_BRANCH_INT,
		[PDX_INSN_IRET] = PDX_BRANCH_IRET,
		[PDX_INSN_SYSCALL] = PDX_BRANCH_SYSCALL,
		[PDX_INSN_SYSRET] = PDX_BRANCH_SYSRET,
		[PDX_INSN_VMENTRY] = PDX_BRANCH_VMENTRY,
	};

	return types[kind];
}

#endif
