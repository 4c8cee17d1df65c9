#include <criterion/criterion.h>

#include "arch/insn.h"
#include "code/graph.h"
#include "profile/build/block_counts.h"

enum { CONTEXTS = 2, BINARIES = 3, MODES = 2, STARTS = 3000 };
enum { ADDRESSES = STARTS + PDX_MOST_BLOCK_INSNS * PDX_INSN_MAX_LENGTH };

static const uint32_t ranks[BINARIES] = { 2, 0, 1 };

struct expected {
	uint64_t counts[CONTEXTS][BINARIES][MODES][ADDRESSES]; /* by rank */
	const uint64_t *latest;
};

static uint64_t *count_at(struct expected *expected, struct pdx_image_address at, uint32_t context)
{
	return &expected->counts[context][ranks[at.binary]][at.bits / 64][at.address];
}

static bool take(void *user, struct pdx_image_address at, uint32_t context, uint64_t count)
{
	struct expected *expected = user;
	uint64_t *own = count_at(expected, at, context);

	cr_assert(!expected->latest || own > expected->latest, "each comes once, and in order");
	cr_assert_eq(count, *own);
	expected->latest = own;
	*own = 0;
	return true;
}

/* As in real code, the length follows from the address, and a jump may land inside an instruction.
 */
static void add_block(struct pdx_block_counts *blocks, struct expected *expected, uint64_t dice)
{
	struct pdx_block_count_key key = {
		.at = { dice % STARTS, (uint32_t)(dice >> 16 & 0xff) % BINARIES,
			dice >> 24 & 1 ? 64 : 32, false },
		.context = dice >> 25 & 1,
		.insn_count =
			(uint32_t)(dice >> 32) % (dice >> 26 & 7 ? 6 : PDX_MOST_BLOCK_INSNS + 1),
	};
	struct pdx_image_address at = key.at;
	uint8_t lengths[PDX_MOST_BLOCK_INSNS];
	uint64_t count = 1 + (dice >> 56);

	for (unsigned i = 0; i < key.insn_count; at.address += lengths[i++]) {
		lengths[i] = (uint8_t)(1 + pdx_hash_add(0, at.address) % PDX_INSN_MAX_LENGTH);
		*count_at(expected, at, key.context) += count;
	}
	cr_assert(pdx_block_counts_add(blocks, &key, lengths, count));
}

Test(block_counts, overlapping_blocks_add_up_at_each_instruction)
{
	static const struct expected nothing;

	for (unsigned count = 1; count <= 100000; count *= 10) {
		struct pdx_block_counts blocks = pdx_no_block_counts();
		struct expected *expected = calloc(1, sizeof(*expected));

		cr_assert(expected);
		for (unsigned i = 0; i < count; i++)
			add_block(&blocks, expected, pdx_hash_add(count, pdx_hash_add(0, i)));
		cr_assert(pdx_block_counts_spread(&blocks, ranks, BINARIES, take, expected));
		cr_expect_arr_eq(expected->counts, nothing.counts, sizeof(nothing.counts));
		pdx_block_counts_fini(&blocks);
		free(expected);
	}
}
