/* The extensions of the instruction set, as LLVM and as Arm name them. Private to this folder. */
#ifndef PDX_ARCH_ARM64_EXTENSIONS_H
#define PDX_ARCH_ARM64_EXTENSIONS_H

#include <stddef.h>
#include <stdint.h>

struct pdx_a64_extension {
	const char *name;
	const char *features; /* what LLVM must enable, beyond the extensions before it */
	uint8_t level;	      /* as in struct pdx_insn */
};

enum { PDX_A64_EXTENSIONS = 70 };

/* Each comes after those that it implies. The first is the base, and the last is everything. */
extern const struct pdx_a64_extension pdx_a64_extensions[PDX_A64_EXTENSIONS];

#endif
