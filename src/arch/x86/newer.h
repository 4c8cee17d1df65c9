/*
 * Instructions newer than Zydis 4.0, from the Intel APX, AVX10.2 and ISA extensions manuals.
 * Their length and kind of branch are enough to follow a trace; their operands are not decoded.
 */
#ifndef PDX_ARCH_X86_NEWER_H
#define PDX_ARCH_X86_NEWER_H

#include "arch/insn.h"

struct pdx_newer_insn {
	uint8_t length;
	uint8_t vectors;	    /* as in struct pdx_insn */
	bool jumps;		    /* it is JMPABS */
	bool returns;		    /* it is ERETS or ERETU */
	const char *isa, *mnemonic; /* static strings; NULL if they are not known */
	/* For an older instruction with APX's registers: its bytes, with older registers. */
	uint8_t older[PDX_INSN_MAX_LENGTH + 1], older_length;
};

/* Zydis takes ERETS and ERETU for a CLAC with a prefix. It rejects all the others. */
static inline bool pdx_is_event_return(const uint8_t *bytes, size_t size)
{
	return size >= 4 && (bytes[0] | 1) == 0xf3 && bytes[1] == 0x0f && bytes[2] == 0x01 &&
	       bytes[3] == 0xca;
}

/* For what Zydis does not know. False if the bytes are no instruction whose length can be told. */
bool pdx_decode_newer(const uint8_t *bytes, size_t size, unsigned bits,
		      struct pdx_newer_insn *insn);

#endif
