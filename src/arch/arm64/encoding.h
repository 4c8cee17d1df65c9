/* The fields of an instruction word, and the few instructions that several files look for. */
#ifndef PDX_ARCH_ARM64_ENCODING_H
#define PDX_ARCH_ARM64_ENCODING_H

#include <stdbool.h>
#include <stdint.h>

enum { PDX_A64_SIZE = 4 };

static inline uint32_t pdx_a64_field(uint32_t word, unsigned lowest, unsigned width)
{
	return word >> lowest & ((1U << width) - 1);
}

static inline int64_t pdx_a64_signed_field(uint32_t word, unsigned lowest, unsigned width)
{
	return (int32_t)(word << (32 - lowest - width)) >> (32 - width);
}

static inline unsigned pdx_a64_rd(uint32_t word)
{
	return pdx_a64_field(word, 0, 5);
}

static inline unsigned pdx_a64_rn(uint32_t word)
{
	return pdx_a64_field(word, 5, 5);
}

static inline unsigned pdx_a64_rm(uint32_t word)
{
	return pdx_a64_field(word, 16, 5);
}

/* A processor that does not know a hint, such as bti or paciasp, takes it for a nop. */
static inline bool pdx_a64_is_hint(uint32_t word)
{
	return (word & 0xfffff01f) == 0xd503201f;
}

static inline bool pdx_a64_is_adr(uint32_t word)
{
	return (word & 0x9f000000) == 0x10000000;
}

static inline bool pdx_a64_is_adrp(uint32_t word)
{
	return (word & 0x9f000000) == 0x90000000;
}

/* The result of either of those at an address. */
static inline uint64_t pdx_a64_formed_address(uint32_t word, uint64_t address)
{
	uint64_t offset =
		(uint64_t)pdx_a64_signed_field(word, 5, 19) << 2 | pdx_a64_field(word, 29, 2);

	return pdx_a64_is_adrp(word) ? (address & ~UINT64_C(0xfff)) + (offset << 12)
				     : address + offset;
}

/* br, without authentication. */
static inline bool pdx_a64_is_br(uint32_t word)
{
	return (word & 0xfffffc1f) == 0xd61f0000;
}

#endif
