/*
 * Compilers write "jmp [table + index * 8]", or in position-independent code
 * "lea base, [table]; movsxd entry, [base + index * 4]; add entry, base; jmp entry".
 */
#include <string.h>

#include "arch/x86/decode.h"
#include "arch/x86/x86.h"

enum { MOST_CASES = 1 << 16 };

/* Its place in the search, or -1. */
static int slot_of(ZydisRegister reg)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

	return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64 ? ZydisRegisterGetId(whole)
								    : -1;
}

static int operand_slot(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? slot_of(operand->reg.value) : -1;
}

/* The table of which an operand is an entry. Zeroed if there is none. */
static struct pdx_jump_table table_of(const struct pdx_table_search *search,
				      const ZydisDecodedOperand *operand, unsigned bits)
{
	if (operand_slot(operand) >= 0)
		return search->loaded[operand_slot(operand)];
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || !operand->mem.index)
		return (struct pdx_jump_table){ 0 };

	/* Without optimisation, gcc scales the index beforehand and has the table in its place. */
	int base = slot_of(operand->mem.scale == 1 ? operand->mem.index : operand->mem.base);

	if (base >= 0 && !search->addresses[base])
		return (struct pdx_jump_table){ 0 };
	return (struct pdx_jump_table){
		.address = (base >= 0 ? search->addresses[base] : 0) +
			   (uint64_t)operand->mem.disp.value,
		.entry_size = operand->size == 32 ? 4 : 8,
		.is_signed = operand->size < bits,
	};
}

bool pdx_x86_table_step(struct pdx_table_search *search, const uint8_t *bytes, size_t size,
			unsigned bits, uint64_t address, struct pdx_jump_table *table)
{
	struct pdx_decoded decoded;

	if (!pdx_decode(bytes, size, bits, &decoded))
		return false;

	const ZydisDecodedOperand *first = &decoded.operands[0], *second = &decoded.operands[1];
	int slot = decoded.insn.operand_count ? operand_slot(first) : -1;

	switch (decoded.insn.mnemonic) {
	case ZYDIS_MNEMONIC_LEA:
		if (slot >= 0 && second->mem.base == ZYDIS_REGISTER_RIP)
			ZydisCalcAbsoluteAddress(&decoded.insn, second, address,
						 &search->addresses[slot]);
		return false;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSXD:
		if (slot >= 0)
			search->loaded[slot] = table_of(search, second, bits);
		return false;
	case ZYDIS_MNEMONIC_ADD:
		if (slot >= 0 && !search->loaded[slot].address && operand_slot(second) >= 0)
			search->loaded[slot] = table_of(search, second, bits);
		return false;
	case ZYDIS_MNEMONIC_CMP:
		search->count = second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
						second->imm.value.u < MOST_CASES
					? (uint32_t)second->imm.value.u + 1
					: 0;
		return false;
	case ZYDIS_MNEMONIC_JMP:
		*table = table_of(search, first, bits);
		table->base = table->is_signed ? table->address : 0;
		table->count = search->count;
		memset(search->loaded, 0, sizeof(search->loaded));
		search->count = 0;
		return table->address;
	default:
		/* Only "cmp; ja" bounds the index. */
		if (decoded.insn.meta.branch_type && decoded.insn.mnemonic != ZYDIS_MNEMONIC_JNBE)
			search->count = 0;
		return false;
	}
}
