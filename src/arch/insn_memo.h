/*
 * What was worked out for instructions, by their heads. A head is as many first bytes as decide
 * what an instruction is and how long, and a program has few of them.
 */
#ifndef PDX_ARCH_INSN_MEMO_H
#define PDX_ARCH_INSN_MEMO_H

#include "arch/insn.h"
#include "base/cursor.h"
#include "base/map.h"
#include "base/vec.h"

enum { PDX_MEMO_BITS = 14, PDX_MEMO_SLOTS = 1 << PDX_MEMO_BITS };
enum { PDX_LONGEST_MEMO_HEAD = 5, PDX_MOST_MEMO_VALUE = UINT16_MAX };

/* Zeroed, it is empty. A newer head may displace an older one. */
struct pdx_insn_memo {
	uint64_t slots[PDX_MEMO_SLOTS]; /* a key, plus its value */
};

/* From the top: the head's bytes, a byte with its size and mode, and room for the value. */
static inline uint64_t pdx_memo_key(const uint8_t *bytes, unsigned head, unsigned bits)
{
	return pdx_load64(bytes) << (64 - 8 * head) | (uint64_t)(bits | head) << 16;
}

static inline size_t pdx_memo_slot(uint64_t key)
{
	return (key >> 16) * PDX_LONG_HASH_FACTOR >> (64 - PDX_MEMO_BITS);
}

/* The value; 0 if the instruction is not known, or might be cut off by `size`. */
static inline unsigned pdx_memo_find(const struct pdx_insn_memo *memo, const uint8_t *bytes,
				     size_t size, unsigned bits)
{
	if (size < PDX_INSN_MAX_LENGTH)
		return 0;

	/* No processor can predict which length it is, so all are tried. */
	uint64_t least = UINT64_MAX;

#pragma GCC unroll 5
	for (unsigned head = 1; head <= PDX_LONGEST_MEMO_HEAD; head++) {
		uint64_t key = pdx_memo_key(bytes, head, bits);
		uint64_t difference = memo->slots[pdx_memo_slot(key)] ^ key;

		least = PDX_MIN(least, difference);
	}
	return least <= PDX_MOST_MEMO_VALUE ? (unsigned)least : 0;
}

/* A head or a value that does not fit is left out. */
static inline void pdx_memo_add(struct pdx_insn_memo *memo, const uint8_t *bytes, size_t size,
				unsigned bits, unsigned head, unsigned value)
{
	if (size < PDX_INSN_MAX_LENGTH || !head || head > PDX_LONGEST_MEMO_HEAD ||
	    value > PDX_MOST_MEMO_VALUE)
		return;

	uint64_t key = pdx_memo_key(bytes, head, bits);

	memo->slots[pdx_memo_slot(key)] = key | value;
}

#endif
