/*
 * Compilers write "adrp table; add table, table, offset; ldrb entry, [table, index]; adr base;
 * add target, base, entry, sxtb 2; br target". Entries have 1, 2 or 4 bytes, and any extension and
 * shift. Go's have 8, and are the targets themselves.
 */
#include <string.h>

#include "arch/arm64/arm64.h"
#include "arch/arm64/encoding.h"
#include "base/cursor.h"

enum { CONDITION_HI = 8 };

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

	if (pdx_a64_is_br(word)) {
		*table = search->loaded[pdx_a64_rn(word)];
		table->count = search->count;
		memset(search->loaded, 0, sizeof(search->loaded));
		search->count = 0;
		return table->address && (table->base || table->entry_size == sizeof(uint64_t));
	}
	if (insn.branch) {
		/* Only "cmp; b.hi" bounds the index. */
		if ((word & 0xff00000f) != (0x54000000 | CONDITION_HI))
			search->count = 0;
	} else if (pdx_a64_is_adrp(word)) {
		search->pages[pdx_a64_rd(word)] = pdx_a64_formed_address(word, address);
	} else if (pdx_a64_is_adr(word)) {
		search->addresses[pdx_a64_rd(word)] = pdx_a64_formed_address(word, address);
	} else if ((word & 0xffc00000) == 0x91000000 && search->pages[pdx_a64_rn(word)]) { /* add */
		search->addresses[pdx_a64_rd(word)] = search->pages[pdx_a64_rn(word)] + immediate;
		search->pages[pdx_a64_rd(word)] = 0;
	} else if ((word & 0x7fc0001f) == 0x7100001f) { /* cmp with a number */
		search->count = immediate + 1;
	} else if ((word & 0x7f00001f) == 0x6b00001f) { /* cmp with a register */
		search->count = 0;
	} else if ((word & 0x3f200c00) == 0x38200800 && pdx_a64_field(word, 22, 2)) {
		load_entry(search, word); /* ldr with an index */
	} else if ((word & 0xffc00000) == 0x8b000000) {
		add_base(search, word); /* add of two registers */
	}
	return false;
}
