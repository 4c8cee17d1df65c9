/* What an instruction means to a PT decoder: its length, and how it changes the flow. */
#ifndef PDX_PT_BRANCH_H
#define PDX_PT_BRANCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum pdx_pt_branch {
	PDX_PT_NO_BRANCH,
	PDX_PT_JUMP, /* direct: needs no packet */
	PDX_PT_CALL,
	PDX_PT_CONDITIONAL, /* needs a TNT bit */
	PDX_PT_RETURN,	    /* needs a TNT bit or a TIP */
	/* The rest need a TIP. */
	PDX_PT_INDIRECT_JUMP,
	PDX_PT_INDIRECT_CALL,
	PDX_PT_FAR_JUMP,
	PDX_PT_FAR_CALL,
	PDX_PT_FAR_RETURN,
	PDX_PT_INTERRUPT,
	PDX_PT_IRET,
	PDX_PT_SYSCALL,
	PDX_PT_SYSRET,
	PDX_PT_VMENTRY,
};

struct pdx_pt_insn {
	enum pdx_pt_branch branch;
	uint8_t length;
	uint8_t head;	      /* as in insn_memo.h; 0 if it is not known */
	int64_t displacement; /* of a direct or conditional branch, from its end */
};

/* bits is 16, 32 or 64. False if the bytes are no instruction whose length can be told. */
bool pdx_pt_insn_decode(const uint8_t *bytes, size_t size, unsigned bits, struct pdx_pt_insn *insn);

/* The same, but quicker for an instruction whose like it has seen. */
struct pdx_insn_memo;
bool pdx_pt_insn_recall(struct pdx_insn_memo *memo, const uint8_t *bytes, size_t size,
			unsigned bits, struct pdx_pt_insn *insn);

#endif
