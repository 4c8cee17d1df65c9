#include "image/unwind/bounds.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/bisect.h"

enum { REGISTER_LIMIT = 1024, MOST_REMEMBERED = 64, INDEX_ENTRY_SIZE = 8, PRIMARY_BITS = 0xc0 };

/* A register, a number, a block, an address, or so many bytes. libdw stops at any other opcode. */
static const char *const operands_of[] = {
	[DW_CFA_nop] = "",
	[DW_CFA_set_loc] = "a",
	[DW_CFA_advance_loc1] = "1",
	[DW_CFA_advance_loc2] = "2",
	[DW_CFA_advance_loc4] = "4",
	[DW_CFA_offset_extended] = "rn",
	[DW_CFA_restore_extended] = "r",
	[DW_CFA_undefined] = "r",
	[DW_CFA_same_value] = "r",
	[DW_CFA_register] = "rr",
	[DW_CFA_remember_state] = "",
	[DW_CFA_restore_state] = "",
	[DW_CFA_def_cfa] = "rn",
	[DW_CFA_def_cfa_register] = "r",
	[DW_CFA_def_cfa_offset] = "n",
	[DW_CFA_def_cfa_expression] = "b",
	[DW_CFA_expression] = "rb",
	[DW_CFA_offset_extended_sf] = "rn",
	[DW_CFA_def_cfa_sf] = "rn",
	[DW_CFA_def_cfa_offset_sf] = "n",
	[DW_CFA_val_offset] = "rn",
	[DW_CFA_val_offset_sf] = "rn",
	[DW_CFA_val_expression] = "rb",
	[DW_CFA_MIPS_advance_loc8] = "8",
	[DW_CFA_GNU_window_save] = "",
	[DW_CFA_GNU_args_size] = "n",
	[DW_CFA_GNU_negative_offset_extended] = "rn",
};

/* Unlike pdx_cursor_uleb(), and like libdw, it goes on after a number that is too long. */
static uint64_t take_number(struct pdx_cursor *cur)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = pdx_cursor_u8(cur);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return value;
}

static void skip_address(struct pdx_cursor *cur, const struct pdx_cfi_bytes *bytes,
			 unsigned encoding)
{
	unsigned form = encoding & 7;

	if (form == DW_EH_PE_uleb128)
		take_number(cur);
	else if (form == DW_EH_PE_absptr)
		pdx_cursor_take(cur, 1, bytes->ident[EI_CLASS] == ELFCLASS64 ? 8 : 4);
	else
		pdx_cursor_take(cur, 1, (size_t)1 << (form - 1));
}

static bool is_bounded_program(struct pdx_cursor cur, const struct pdx_cfi_bytes *bytes,
			       unsigned encoding)
{
	for (int remembered = 0; cur.left && !cur.failed;) {
		unsigned opcode = pdx_cursor_u8(&cur);
		const char *operand = (opcode & PRIMARY_BITS) == DW_CFA_offset ? "n"
				      : opcode & PRIMARY_BITS		       ? ""
				      : opcode < PDX_COUNT(operands_of)	       ? operands_of[opcode]
									       : NULL;

		if (!operand)
			return true;
		remembered += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
		if (remembered > MOST_REMEMBERED)
			return false;
		for (; *operand; operand++) {
			if (*operand == 'a')
				skip_address(&cur, bytes, encoding);
			else if (*operand == 'b')
				pdx_cursor_take(&cur, take_number(&cur), 1);
			else if (*operand <= '8')
				pdx_cursor_take(&cur, 1, (size_t)(*operand - '0'));
			else if (take_number(&cur) >= REGISTER_LIMIT && *operand == 'r')
				return false;
		}
	}
	return true;
}

static unsigned encoding_of(const Dwarf_CIE *cie, const struct pdx_cfi_bytes *bytes)
{
	struct pdx_cursor data = pdx_cursor(cie->augmentation_data, cie->augmentation_data_size, 0);

	for (const char *letter = cie->augmentation; *letter && data.left; letter++) {
		unsigned encoding = strchr("LPR", *letter) ? pdx_cursor_u8(&data) : 0;

		if (*letter == 'R')
			return encoding;
		if (*letter == 'P')
			skip_address(&data, bytes, encoding);
	}
	return DW_EH_PE_absptr;
}

static struct pdx_cursor between(const uint8_t *start, const uint8_t *end)
{
	return pdx_cursor(start, end > start ? (size_t)(end - start) : 0, 0);
}

/* What is no FDE with a CIE, libdw does not run. *next is as for dwarf_next_cfi(). */
static bool is_bounded_entry(struct pdx_cfi_bytes *bytes, Dwarf_Off offset, Dwarf_Off *next)
{
	Dwarf_CFI_Entry entry, common;
	Dwarf_Off ignored;

	*next = offset;
	if (offset >= bytes->entries.d_size ||
	    dwarf_next_cfi(bytes->ident, &bytes->entries, bytes->is_eh_frame, offset, next,
			   &entry) ||
	    dwarf_cfi_cie_p(&entry) || entry.fde.CIE_pointer >= bytes->entries.d_size ||
	    dwarf_next_cfi(bytes->ident, &bytes->entries, bytes->is_eh_frame, entry.fde.CIE_pointer,
			   &ignored, &common) ||
	    !dwarf_cfi_cie_p(&common))
		return true;

	const Dwarf_CIE *cie = &common.cie;
	struct pdx_cursor program = between(entry.fde.start, entry.fde.end);
	unsigned encoding = encoding_of(cie, bytes);

	skip_address(&program, bytes, encoding);
	skip_address(&program, bytes, encoding);
	pdx_cursor_take(&program,
			cie->augmentation[0] == 'z' ? take_number(&program)
						    : cie->fde_augmentation_data_size,
			1);
	return cie->return_address_register < REGISTER_LIMIT &&
	       is_bounded_program(between(cie->initial_instructions, cie->initial_instructions_end),
				  bytes, encoding) &&
	       is_bounded_program(program, bytes, encoding);
}

bool pdx_cfi_all_are_bounded(struct pdx_cfi_bytes *bytes)
{
	for (Dwarf_Off offset = 0, next; is_bounded_entry(bytes, offset, &next); offset = next)
		if (next <= offset)
			return true;
	return false;
}

void pdx_cfi_bytes_add_index(struct pdx_cfi_bytes *bytes, struct pdx_cursor header,
			     uint64_t address)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	const uint8_t *form = pdx_cursor_take(&header, 1, sizeof(usual));
	uint64_t entries = address + sizeof(usual) + (uint64_t)(int32_t)pdx_cursor_u32(&header);
	uint32_t count = pdx_cursor_u32(&header);
	const uint8_t *index = pdx_cursor_take(&header, count, INDEX_ENTRY_SIZE);

	if (!index || memcmp(form, usual, sizeof(usual)) != 0)
		return;
	bytes->index = index;
	bytes->index_count = count;
	bytes->index_base = address;
	bytes->entries_address = entries;
}

static uint64_t indexed(const struct pdx_cfi_bytes *bytes, size_t row, size_t column)
{
	return bytes->index_base +
	       (uint64_t)(int32_t)pdx_load32(bytes->index + INDEX_ENTRY_SIZE * row + 4 * column);
}

bool pdx_cfi_is_bounded_at(struct pdx_cfi_bytes *bytes, uint64_t address)
{
	size_t begun = pdx_bisect(i, 0, bytes->index_count, indexed(bytes, i, 0) <= address);
	Dwarf_Off next;

	return begun &&
	       is_bounded_entry(bytes, indexed(bytes, begun - 1, 1) - bytes->entries_address,
				&next);
}
