/*
 * Counts of whole blocks. A trace's blocks overlap, and have many instructions between them. So
 * they are kept whole, and spread over their instructions in one sweep by address, without hashing.
 */
#ifndef PDX_PROFILE_BUILD_BLOCK_COUNTS_H
#define PDX_PROFILE_BUILD_BLOCK_COUNTS_H

#include "profile/profile.h"

/* A block of the graph or its first instructions, in one context. */
struct pdx_block_count_key {
	struct pdx_image_address at;
	uint32_t context, insn_count;
};

struct pdx_block_counts {
	struct pdx_map counts;
	PDX_VEC(uint8_t) lengths;
};

struct pdx_block_counts pdx_no_block_counts(void);
void pdx_block_counts_fini(struct pdx_block_counts *blocks);

/* Each instruction ran `count` times. The last needs no length. False if memory ran out. */
bool pdx_block_counts_add(struct pdx_block_counts *blocks, const struct pdx_block_count_key *key,
			  const uint8_t *lengths, uint64_t count);

/* No more instructions than these come of spreading them. */
size_t pdx_block_counts_insn_count(const struct pdx_block_counts *blocks);

typedef bool pdx_insn_count_fn(void *user, struct pdx_image_address at, uint32_t context,
			       uint64_t count);

/*
 * Gives each instruction of each context once: by context, the rank of its binary, mode and
 * address. Nothing can be added afterwards. False if memory ran out, or `take` returned false.
 */
bool pdx_block_counts_spread(struct pdx_block_counts *blocks, const uint32_t *ranks,
			     size_t rank_count, pdx_insn_count_fn *take, void *user);

#endif
