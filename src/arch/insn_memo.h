/*
 * What was worked out for instructions, by their heads: the bytes before any displacement or
 * immediate. The head decides what an instruction is and how long, and a program has few of them.
 */
#ifndef PDX_ARCH_INSN_MEMO_H
#define PDX_ARCH_INSN_MEMO_H

#include "arch/insn.h"
#include "base/cursor.h"
#include "base/map.h"

enum { PDX_MEMO_SLOTS = 1 << 13, PDX_LONGEST_MEMO_HEAD = 7 };

/* Zeroed, it is empty. A newer head may displace an older one. */
struct pdx_insn_memo {
	uint64_t keys[PDX_MEMO_SLOTS];
	uint32_t values[PDX_MEMO_SLOTS];
};

static inline uint64_t pdx_memo_key(const uint8_t *bytes, unsigned head, unsigned bits)
{
	return (pdx_load64(bytes) & ~(UINT64_MAX << 8 * head)) | (uint64_t)(bits | head) << 56;
}

/* NULL if the instruction is not known, or might be cut off by `size`. */
static inline const uint32_t *pdx_memo_find(const struct pdx_insn_memo *memo, const uint8_t *bytes,
					    size_t size, unsigned bits)
{
	for (unsigned head = 1; size >= PDX_INSN_MAX_LENGTH && head <= PDX_LONGEST_MEMO_HEAD;
	     head++) {
		uint64_t key = pdx_memo_key(bytes, head, bits);
		size_t slot = pdx_hash_add(0, key) % PDX_MEMO_SLOTS;

		if (memo->keys[slot] == key)
			return &memo->values[slot];
	}
	return NULL;
}

static inline void pdx_memo_add(struct pdx_insn_memo *memo, const uint8_t *bytes, size_t size,
				unsigned bits, unsigned head, uint32_t value)
{
	if (size < PDX_INSN_MAX_LENGTH || !head || head > PDX_LONGEST_MEMO_HEAD)
		return;

	uint64_t key = pdx_memo_key(bytes, head, bits);
	size_t slot = pdx_hash_add(0, key) % PDX_MEMO_SLOTS;

	memo->keys[slot] = key;
	memo->values[slot] = value;
}

#endif
