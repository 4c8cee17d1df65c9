/*
 * Compilers write "adrp table; add table, table, offset; ldrb entry, [table, index]; adr base;
 * add target, base, entry, sxtb 2; br target". Entries have 1, 2 or 4 bytes, and any extension and
 * shift. Go's have 8, and are the targets themselves.
 */
#include <string.h>

#include "arch/arm64/arm64.h"
#include "arch/arm64/encoding.h"
#include "base/cursor.h"

enum { HIGHER_OR_SAME = 2, LOWER = 3, HIGHER = 8, LOWER_OR_SAME = 9, NO_CONDITION = 16 };
enum { FIRST_SAVED_REGISTER = 19, FP = 29, SP = 31 };

static struct pdx_table_note *count_at(struct pdx_table_search *search, uint64_t address)
{
	return &search->counts[address / PDX_A64_SIZE % PDX_TRACKED_NOTES];
}

/* Any byte looks like an entry, so the count matters: gcc checks it on either side of a branch. */
static void pass_branch(struct pdx_table_search *search, uint32_t word, uint64_t target)
{
	unsigned condition = word >> 24 == 0x54 ? pdx_a64_field(word, 0, 4) : NO_CONDITION;
	uint32_t count = search->compared - (search->compared && condition < HIGHER);

	search->count = condition == HIGHER || condition == HIGHER_OR_SAME ? count : 0;
	if (condition == LOWER || condition == LOWER_OR_SAME)
		*count_at(search, target) = (struct pdx_table_note){ target, count };
	if (condition == NO_CONDITION)
		search->compared = 0;
}

/* An epilogue in the middle of a function restores saved registers, but not for what follows it. */
static void load_or_store(struct pdx_table_search *search, uint32_t word)
{
	uint64_t *address = &search->addresses[pdx_a64_rd(word)];
	uint32_t place = pdx_a64_field(word, 5, 17); /* the base register and the offset */
	struct pdx_table_note *spill = &search->spills[(place >> 5) % PDX_TRACKED_REGISTERS];

	if (!pdx_a64_field(word, 22, 1)) {
		if (*address && (pdx_a64_rn(word) == SP || pdx_a64_rn(word) == FP))
			*spill = (struct pdx_table_note){ place, *address };
	} else if (spill->key == place) {
		*address = spill->value;
	} else if (pdx_a64_rd(word) < FIRST_SAVED_REGISTER) {
		*address = 0;
	}
}

static void load_entry(struct pdx_table_search *search, uint32_t word)
{
	search->loaded[pdx_a64_rd(word)] = (struct pdx_jump_table){
		.address = search->addresses[pdx_a64_rn(word)],
		.entry_size = (uint8_t)(1 << pdx_a64_field(word, 30, 2)),
		.is_signed = pdx_a64_field(word, 23, 1),
	};
}

static void add_base(struct pdx_table_search *search, uint32_t word)
{
	unsigned base = pdx_a64_rn(word), entry = pdx_a64_rm(word);
	bool extends = pdx_a64_field(word, 21, 1);
	unsigned shift = pdx_a64_field(word, 10, extends ? 3 : 6);

	if (!shift && !search->loaded[entry].address) {
		entry = base;
		base = pdx_a64_rm(word);
	}

	struct pdx_jump_table table = search->loaded[entry];

	table.base = search->addresses[base];
	table.shift = (uint8_t)shift;
	table.is_signed |= extends && pdx_a64_field(word, 15, 1);
	search->loaded[pdx_a64_rd(word)] = table;
}

bool pdx_arm64_table_step(struct pdx_table_search *search, const uint8_t *bytes, size_t size,
			  uint64_t address, struct pdx_jump_table *table)
{
	struct pdx_branch_insn insn;

	if (!pdx_arm64_branch(bytes, size, &insn))
		return false;

	uint32_t word = pdx_load32(bytes), immediate = pdx_a64_field(word, 10, 12);

	if (count_at(search, address)->key == address)
		search->count = (uint32_t)count_at(search, address)->value;
	if (pdx_a64_is_br(word)) {
		*table = search->loaded[pdx_a64_rn(word)];
		table->count = search->count;
		memset(search->loaded, 0, sizeof(search->loaded));
		search->count = search->compared = 0;
		return table->address && (table->base || table->entry_size == sizeof(uint64_t));
	}
	if (insn.branch) {
		pass_branch(search, word, address + insn.length + (uint64_t)insn.displacement);
	} else if (pdx_a64_is_adrp(word)) {
		search->pages[pdx_a64_rd(word)] = pdx_a64_formed_address(word, address) + 1;
	} else if (pdx_a64_is_adr(word)) {
		search->addresses[pdx_a64_rd(word)] = pdx_a64_formed_address(word, address);
	} else if ((word & 0xffc00000) == 0x91000000 && search->pages[pdx_a64_rn(word)]) { /* add */
		search->addresses[pdx_a64_rd(word)] =
			search->pages[pdx_a64_rn(word)] - 1 + immediate;
		search->pages[pdx_a64_rd(word)] = 0;
	} else if ((word & 0x7fc0001f) == 0x7100001f) { /* cmp with a number */
		search->compared = immediate + 1;
	} else if ((word & 0x7f00001f) == 0x6b00001f) { /* cmp with a register */
		search->compared = 0;
	} else if ((word & 0xff800000) == 0xf9000000) { /* ldr or str of 64 bits, with an offset */
		load_or_store(search, word);
	} else if ((word & 0x3f200c00) == 0x38200800 && pdx_a64_field(word, 22, 2)) {
		load_entry(search, word); /* ldr with an index */
	} else if ((word & 0xffc00000) == 0x8b000000) {
		add_base(search, word); /* add of two registers */
	}
	return false;
}
