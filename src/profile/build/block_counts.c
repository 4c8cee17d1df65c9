#include "profile/build/block_counts.h"

#include "arch/insn.h"
#include "base/sort.h"
#include "code/graph.h"

struct block_count {
	struct pdx_block_count_key key;
	uint64_t count;
	uint32_t first_length, rank;
};

struct pdx_block_counts pdx_no_block_counts(void)
{
	return (struct pdx_block_counts){ .counts = PDX_MAP(struct block_count) };
}

void pdx_block_counts_fini(struct pdx_block_counts *blocks)
{
	pdx_map_fini(&blocks->counts);
	pdx_vec_fini(&blocks->lengths);
}

bool pdx_block_counts_add(struct pdx_block_counts *blocks, const struct pdx_block_count_key *key,
			  const uint8_t *lengths, uint64_t count)
{
	size_t first = blocks->lengths.count, end = first + key->insn_count;
	struct block_count *block;
	bool added;

	if (!key->insn_count)
		return true;
	if (end > UINT32_MAX || !pdx_vec_reserve(&blocks->lengths, end) ||
	    !(block = pdx_map_insert(&blocks->counts, key, &added)))
		return false;
	block->count = pdx_saturating_add(block->count, count);
	if (!added)
		return true;
	block->first_length = (uint32_t)first;
	if (key->insn_count > 1)
		memcpy(blocks->lengths.items + first, lengths, key->insn_count - 1);
	blocks->lengths.items[end - 1] = 0;
	blocks->lengths.count = end;
	return true;
}

size_t pdx_block_counts_insn_count(const struct pdx_block_counts *blocks)
{
	return blocks->lengths.count;
}

enum { BY_CONTEXT_AND_BINARY, BY_MODE, BY_ADDRESS, LEVELS };

static uint64_t order_of(const void *item, unsigned level)
{
	const struct block_count *block = item;

	if (level == BY_CONTEXT_AND_BINARY)
		return (uint64_t)block->key.context << 32 | block->rank;
	return level == BY_MODE ? block->key.at.bits : block->key.at.address;
}

static bool can_overlap(const struct pdx_block_count_key *a, const struct pdx_block_count_key *b)
{
	return a->context == b->context && a->at.binary == b->at.binary && a->at.bits == b->at.bits;
}

/* The instructions that a later block may still add to, by their distance from the latest block. */
struct sweep {
	struct pdx_block_count_key latest;
	size_t count;
	struct open_insn {
		uint64_t distance, count;
	} open[PDX_MOST_BLOCK_INSNS * PDX_INSN_MAX_LENGTH];
};

/* Gives away those that lie less than `distance` ahead. */
static bool advance(struct sweep *sweep, uint64_t distance, pdx_insn_count_fn *take, void *user)
{
	struct pdx_image_address at = sweep->latest.at;
	size_t kept = 0;

	for (const struct open_insn *insn = sweep->open; insn < sweep->open + sweep->count;
	     insn++) {
		at.address = sweep->latest.at.address + insn->distance;
		if (insn->distance >= distance)
			sweep->open[kept++] =
				(struct open_insn){ insn->distance - distance, insn->count };
		else if (!take(user, at, sweep->latest.context, insn->count))
			return false;
	}
	sweep->count = kept;
	return true;
}

static void open_block(struct sweep *sweep, const struct block_count *block, const uint8_t *lengths)
{
	struct open_insn *insn = sweep->open, *end = insn + sweep->count;
	uint64_t distance = 0;

	for (unsigned i = 0; i < block->key.insn_count; distance += lengths[i++], insn++) {
		while (insn < end && insn->distance < distance)
			insn++;
		if (insn < end && insn->distance == distance) {
			insn->count = pdx_saturating_add(insn->count, block->count);
			continue;
		}
		for (struct open_insn *later = end++; later > insn; later--)
			*later = later[-1];
		*insn = (struct open_insn){ distance, block->count };
	}
	sweep->count = (size_t)(end - sweep->open);
	sweep->latest = block->key;
}

bool pdx_block_counts_spread(struct pdx_block_counts *blocks, const uint32_t *ranks,
			     size_t rank_count, pdx_insn_count_fn *take, void *user)
{
	struct sweep sweep;

	sweep.latest = (struct pdx_block_count_key){ 0 };
	sweep.count = 0;
	pdx_map_each (struct block_count, block, &blocks->counts)
		block->rank = block->key.at.binary < rank_count ? ranks[block->key.at.binary]
								: UINT32_MAX;
	if (!pdx_sort(blocks->counts.entries, blocks->counts.count, sizeof(struct block_count),
		      LEVELS, order_of))
		return false;
	pdx_map_each (struct block_count, block, &blocks->counts) {
		uint64_t distance = can_overlap(&block->key, &sweep.latest)
					    ? block->key.at.address - sweep.latest.at.address
					    : UINT64_MAX;

		if (!advance(&sweep, distance, take, user))
			return false;
		open_block(&sweep, block, blocks->lengths.items + block->first_length);
	}
	return advance(&sweep, UINT64_MAX, take, user);
}
