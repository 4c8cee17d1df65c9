/* What the parts of insn.h share. */
#ifndef PDX_ARCH_X86_DECODE_H
#define PDX_ARCH_X86_DECODE_H

#include <Zydis/Zydis.h>

#include "arch/insn.h"

struct pdx_decoded {
	ZydisDecodedInstruction insn;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

bool pdx_decode(const uint8_t *bytes, size_t size, unsigned bits, struct pdx_decoded *decoded);

/* The size of the head, as in arch/insn_memo.h. */
static inline uint8_t pdx_head_size(const ZydisDecodedInstruction *insn)
{
	/* These have their opcode at the end. */
	if (insn->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW)
		return insn->length;
	/* A SIB byte can add a displacement to mod 0, and name a vector under VEX and EVEX. */
	if (insn->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	    insn->attributes & ZYDIS_ATTRIB_HAS_SIB && insn->raw.modrm.mod)
		return insn->raw.sib.offset;
	return insn->raw.disp.size     ? insn->raw.disp.offset
	       : insn->raw.imm[0].size ? insn->raw.imm[0].offset
				       : insn->length;
}

/* Static strings: the mnemonic alone, and "lock ", "rep ", "repe ", "repne " or "". */
const char *pdx_nasm_name(const ZydisDecodedInstruction *insn);
const char *pdx_kept_prefix(const ZydisDecodedInstruction *insn);

/* Fills in isa and level. */
void pdx_classify_isa(const ZydisDecodedInstruction *decoded, struct pdx_insn *insn);

struct pdx_simd pdx_classify_simd(const struct pdx_decoded *decoded);

#endif
