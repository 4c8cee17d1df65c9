/* The instruction set of some code is given as `bits`: 16, 32 or 64 for x86, or PDX_BITS_ARM64. */
#ifndef PDX_ARCH_BITS_H
#define PDX_ARCH_BITS_H

#include <stdbool.h>

enum { PDX_BITS_ARM64 = 128 };

/* Both give 0 for what pdx does not decode. `machine` is an EM_*, and `arch` a name from uname. */
unsigned pdx_bits_of_machine(unsigned machine);
unsigned pdx_bits_of_arch(const char *arch);

static inline bool pdx_bits_are_x86(unsigned bits)
{
	return bits && bits != PDX_BITS_ARM64;
}

/* Every instruction starts at a multiple of this. */
static inline unsigned pdx_insn_alignment(unsigned bits)
{
	return bits == PDX_BITS_ARM64 ? 4 : 1;
}

#endif
