/*
 * Strides: what a whole packet does from a recorded address, worked out once.
 *
 * They are to the journal what transitions are to the counting walker. They go by recorded
 * addresses, so that they can share the ordered walker's return stack.
 */
#ifndef PDX_PT_JOURNAL_STRIDES_H
#define PDX_PT_JOURNAL_STRIDES_H

#include "base/slots.h"
#include "pt/journal/journal.h"
#include "pt/packet/token.h"

enum { PDX_PT_STRIDE_PUSHES = 2, PDX_PT_MOST_STRIDE_INSNS = 1024 };

struct pdx_pt_stride {
	/* The upper half of its address, the number of a view of memory, and the token; or 0 if
	 * free. */
	uint64_t tag;
	uint32_t start; /* pdx_pt_hash_ip() of its address */
	uint32_t end;	/* likewise of where it leads, unless it is open */
	uint32_t word;
	uint32_t pushes[PDX_PT_STRIDE_PUSHES]; /* the low halves of return addresses */
	uint16_t insn_count;
	int8_t stack_change; /* the number of pushes; -1 if it returns from an earlier call */
	uint8_t rest;	     /* the token that it leaves over */
};

/* A zeroed table is empty, and must be cleared before it is used. */
struct pdx_pt_strides {
	struct pdx_pt_stride *slots; /* linear probing */
	uint32_t mask;		     /* from a hash to the offset of its first slot, in bytes */
	size_t count;
};

/* A stride stays within 4 GiB, so the low half of an address will do, and can be had back. */
static inline uint32_t pdx_pt_hash_ip(uint64_t ip)
{
	return (uint32_t)ip * PDX_HASH_FACTOR;
}

static inline uint64_t pdx_pt_upper_half(uint64_t word)
{
	return word >> 32 << 32;
}

static inline uint64_t pdx_pt_unhash_ip(uint64_t tag, uint32_t hash)
{
	return pdx_pt_upper_half(tag) | (uint32_t)(hash * PDX_HASH_INVERSE);
}

static inline uint32_t pdx_pt_stride_offset(uint32_t start, uint64_t tag)
{
	return start + (uint32_t)tag * PDX_OTHER_HASH_FACTOR;
}

/* The stride, or NULL. A look-up waits for `start` from the one before, and for nothing else. */
static inline struct pdx_pt_stride *pdx_pt_stride_find(struct pdx_pt_stride *slots, uint32_t mask,
						       uint32_t start, uint64_t tag)
{
	for (uint32_t offset = pdx_pt_stride_offset(start, tag);; offset += sizeof(*slots)) {
		struct pdx_pt_stride *slot = (void *)((char *)slots + (offset & mask));

		if (PDX_LIKELY(slot->start == start) && PDX_LIKELY(slot->tag == tag))
			return slot;
		if (!slot->tag)
			return NULL;
	}
}

/* These three return false if memory ran out. Finish the table by freeing its slots. */
bool pdx_pt_strides_clear(struct pdx_pt_strides *strides);
bool pdx_pt_strides_add(struct pdx_pt_strides *strides, const struct pdx_pt_stride *stride);

/*
 * Fills in a stride that has its tag and start, and starts with `block`. Its insn_count stays 0 if
 * the way is not plain: it leaves the code, meets a fault or a far branch, or does not fit the
 * token.
 */
bool pdx_pt_stride_work_out(struct pdx_pt_stride *stride, struct pdx_block *block,
			    struct pdx_graph *graph, const struct pdx_pt_config *config,
			    struct pdx_pt_move_cache *moves);

#endif
