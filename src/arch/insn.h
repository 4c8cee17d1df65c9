/* Naming and printing instructions. bits is 64 or 32. Nothing here allocates or keeps state. */
#ifndef PDX_ARCH_INSN_H
#define PDX_ARCH_INSN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch/simd.h"

enum { PDX_INSN_MAX_LENGTH = 15, PDX_INSN_TEXT_SIZE = 160 };

/* The kinds of vector register that an instruction names. */
enum { PDX_VECTOR_XMM = 1, PDX_VECTOR_YMM = 2, PDX_VECTOR_ZMM = 4 };

struct pdx_insn {
	uint8_t length, head; /* see insn_memo.h */
	uint8_t vectors;
	uint8_t level; /* the lowest x86-64 level, 1 to 4, that runs it; 0 if none must */
	struct pdx_simd simd;
	char mnemonic[32];	    /* as NASM spells it, after any lock or rep prefix; then NULs */
	const char *category, *isa; /* static strings, such as "DATAXFER" and "SSE4.1" */
};

enum pdx_syntax { PDX_SYNTAX_INTEL, PDX_SYNTAX_ATT };

/*
 * Both return false if the bytes are no instruction that the decoder knows. One that is newer than
 * Zydis has no operands in its text, may have no category, and may be named as "[AVX10.2]".
 */
bool pdx_insn_decode(const uint8_t *bytes, size_t size, unsigned bits, struct pdx_insn *insn);
bool pdx_insn_format(const uint8_t *bytes, size_t size, unsigned bits, uint64_t address,
		     enum pdx_syntax syntax, char text[PDX_INSN_TEXT_SIZE]);

#endif
