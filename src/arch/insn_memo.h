/*
 * What was worked out for instructions, by their heads: the bytes before any displacement or
 * immediate. The head decides what an instruction is and how long, and a program has few of them.
 */
#ifndef PDX_ARCH_INSN_MEMO_H
#define PDX_ARCH_INSN_MEMO_H

#include "arch/insn.h"
#include "base/cursor.h"
#include "base/vec.h"

enum { PDX_MEMO_BITS = 13, PDX_MEMO_SLOTS = 1 << PDX_MEMO_BITS };
enum { PDX_USUAL_MEMO_HEAD = 4, PDX_LONGEST_MEMO_HEAD = 7 };

/* Zeroed, it is empty. A newer head may displace an older one. */
struct pdx_insn_memo {
	uint64_t keys[PDX_MEMO_SLOTS];
	uint32_t values[PDX_MEMO_SLOTS];
};

static inline uint64_t pdx_memo_key(const uint8_t *bytes, unsigned head, unsigned bits)
{
	return (pdx_load64(bytes) & ~(UINT64_MAX << 8 * head)) | (uint64_t)(bits | head) << 56;
}

static inline size_t pdx_memo_slot(uint64_t key)
{
	return key * 0x9e3779b97f4a7c15 >> (64 - PDX_MEMO_BITS);
}

/* Returns the key's slot plus 1, or 0. */
static inline size_t pdx_memo_probe(const struct pdx_insn_memo *memo, uint64_t key)
{
	size_t slot = pdx_memo_slot(key);

	return (slot + 1) & -(size_t)(memo->keys[slot] == key);
}

/* NULL if the instruction is not known, or might be cut off by `size`. */
static inline const uint32_t *pdx_memo_find(const struct pdx_insn_memo *memo, const uint8_t *bytes,
					    size_t size, unsigned bits)
{
	size_t found = 0;

	if (size < PDX_INSN_MAX_LENGTH)
		return NULL;

	/* No processor can predict which length it is, so the usual ones are all tried. */
	for (unsigned head = 1; head <= PDX_USUAL_MEMO_HEAD; head++)
		found = PDX_MAX(found, pdx_memo_probe(memo, pdx_memo_key(bytes, head, bits)));
	for (unsigned head = PDX_USUAL_MEMO_HEAD + 1; !found && head <= PDX_LONGEST_MEMO_HEAD;
	     head++)
		found = pdx_memo_probe(memo, pdx_memo_key(bytes, head, bits));
	return found ? &memo->values[found - 1] : NULL;
}

static inline void pdx_memo_add(struct pdx_insn_memo *memo, const uint8_t *bytes, size_t size,
				unsigned bits, unsigned head, uint32_t value)
{
	if (size < PDX_INSN_MAX_LENGTH || !head || head > PDX_LONGEST_MEMO_HEAD)
		return;

	uint64_t key = pdx_memo_key(bytes, head, bits);
	size_t slot = pdx_memo_slot(key);

	memo->keys[slot] = key;
	memo->values[slot] = value;
}

#endif
