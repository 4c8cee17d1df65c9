/* What an instruction means for the control flow: its length, and how it changes the flow. */
#ifndef PDX_ARCH_BRANCH_H
#define PDX_ARCH_BRANCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch/bits.h"

enum pdx_branch_kind {
	PDX_INSN_NO_BRANCH,
	/* These three are direct: the instruction holds its target. */
	PDX_INSN_JUMP,
	PDX_INSN_CALL,
	PDX_INSN_CONDITIONAL,
	PDX_INSN_RETURN,
	PDX_INSN_INDIRECT_JUMP,
	PDX_INSN_INDIRECT_CALL,
	PDX_INSN_FAR_JUMP,
	PDX_INSN_FAR_CALL,
	PDX_INSN_FAR_RETURN,
	PDX_INSN_INTERRUPT,
	PDX_INSN_IRET,
	PDX_INSN_SYSCALL,
	PDX_INSN_SYSRET,
	PDX_INSN_VMENTRY,
};

static inline bool pdx_branch_is_near_call(unsigned kind)
{
	return kind == PDX_INSN_CALL || kind == PDX_INSN_INDIRECT_CALL;
}

static inline bool pdx_branch_is_direct(unsigned kind)
{
	return kind != PDX_INSN_NO_BRANCH && kind <= PDX_INSN_CONDITIONAL;
}

struct pdx_branch_insn {
	enum pdx_branch_kind branch;
	uint8_t length;
	uint8_t head;	      /* as in insn_memo.h; 0 if it is not known */
	bool writes_cr3;      /* which can end tracing, as a branch can */
	int64_t displacement; /* of a direct branch, from its end */
};

/* False if the bytes are no instruction whose length can be told. */
bool pdx_branch_decode(const uint8_t *bytes, size_t size, unsigned bits,
		       struct pdx_branch_insn *insn);

/* Whether it is one that compilers put where nothing may run, such as ud2. */
bool pdx_insn_is_trap(const uint8_t *bytes, size_t length, unsigned bits);

/* The same as pdx_branch_decode(), but quicker for an instruction whose like it has seen. */
struct pdx_insn_memo;
bool pdx_branch_recall(struct pdx_insn_memo *memo, const uint8_t *bytes, size_t size, unsigned bits,
		       struct pdx_branch_insn *insn);

#endif
