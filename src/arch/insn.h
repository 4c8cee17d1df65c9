/* Naming and printing instructions. bits is 64, 32 or PDX_BITS_ARM64. */
#ifndef PDX_ARCH_INSN_H
#define PDX_ARCH_INSN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch/bits.h"
#include "arch/simd.h"

enum { PDX_INSN_MAX_LENGTH = 15, PDX_INSN_TEXT_SIZE = 160 };

/* Levels 1 to 4 are those of x86-64, and Armv8.0 to Armv8.9 follow. Saved profiles hold them. */
enum { PDX_LEVEL_ARMV8 = 5, PDX_LEVELS = PDX_LEVEL_ARMV8 + 10 };

/* "none", "v3" or "v8.1". Each text has one address. */
const char *pdx_level_name(unsigned level);

struct pdx_insn {
	uint8_t length, head; /* see insn_memo.h */
	uint8_t vectors;      /* PDX_VECTOR_* */
	uint8_t level;	      /* the lowest level that runs it; 0 if none must */
	struct pdx_simd simd;
	char mnemonic[32];	    /* as in the key of that name; then NULs */
	const char *category, *isa; /* static strings, such as "DATAXFER" and "SSE4.1" */
};

enum pdx_syntax { PDX_SYNTAX_INTEL, PDX_SYNTAX_ATT }; /* of x86 */

struct pdx_disassembler;

/*
 * Both return false if the bytes are no instruction that the decoder knows. One that is newer than
 * Zydis has no operands in its text, may have no category, and may be named as "[AVX10.2]".
 * The disassembler may be NULL for x86.
 */
bool pdx_insn_decode(struct pdx_disassembler *disassembler, const uint8_t *bytes, size_t size,
		     unsigned bits, struct pdx_insn *insn);
bool pdx_insn_format(struct pdx_disassembler *disassembler, const uint8_t *bytes, size_t size,
		     unsigned bits, uint64_t address, enum pdx_syntax syntax,
		     char text[PDX_INSN_TEXT_SIZE]);

#endif
