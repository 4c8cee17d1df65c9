/*
 * libdw splits the section into its entries, but leaves their addresses encoded: see "Exception
 * Frames" in the Linux Standard Base. It would tell only where a row of rules starts.
 */
#include "image/elf/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/bisect.h"
#include "base/sort.h"

enum { FORMAT_BITS = 0x0f, BASE_BITS = 0xf0 };

struct reader {
	const struct pdx_elf *elf;
	Elf_Data data;
	uint64_t address; /* of the section */
	Dwarf_Off cie;	  /* the last one used, and how its FDEs encode addresses */
	uint8_t encoding;
};

static int read_entry(struct reader *reader, Dwarf_Off offset, Dwarf_Off *next,
		      Dwarf_CFI_Entry *entry)
{
	return dwarf_next_cfi(reader->elf->header.e_ident, &reader->data, true, offset, next,
			      entry);
}

/* Fails the cursor at a LEB128 number: linkers could not relocate one, so none is an address. */
static uint64_t read_number(const struct pdx_elf *elf, struct pdx_cursor *cur, uint8_t encoding)
{
	switch (encoding & FORMAT_BITS) {
	case DW_EH_PE_absptr:
		return pdx_elf_read_word(elf, cur);
	case DW_EH_PE_udata2:
		return pdx_cursor_u16(cur);
	case DW_EH_PE_sdata2:
		return (uint64_t)(int16_t)pdx_cursor_u16(cur);
	case DW_EH_PE_udata4:
		return pdx_cursor_u32(cur);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)pdx_cursor_u32(cur);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return pdx_cursor_u64(cur);
	default:
		cur->failed = true;
		return 0;
	}
}

/* DW_EH_PE_omit if the CIE is damaged, or of an unknown kind. */
static uint8_t encoding_of(struct reader *reader, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (offset >= reader->data.d_size || read_entry(reader, offset, &next, &entry) != 0 ||
	    !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;
	if (entry.cie.augmentation[0] != 'z')
		return entry.cie.augmentation[0] ? DW_EH_PE_omit : DW_EH_PE_absptr;

	struct pdx_cursor cur = pdx_elf_cursor(reader->elf, entry.cie.augmentation_data,
					       entry.cie.augmentation_data_size);

	for (const char *letter = entry.cie.augmentation + 1; *letter; letter++) {
		if (strchr("SBG", *letter)) /* flags, without data */
			continue;

		uint8_t encoding = pdx_cursor_u8(&cur);

		if (*letter == 'P')
			read_number(reader->elf, &cur, encoding);
		if (cur.failed || !strchr("PLR", *letter))
			return DW_EH_PE_omit;
		if (*letter == 'R')
			return encoding;
	}
	return DW_EH_PE_absptr;
}

static bool read_extent(struct reader *reader, const Dwarf_FDE *fde, struct pdx_extent *extent)
{
	if (fde->CIE_pointer != reader->cie) {
		reader->cie = fde->CIE_pointer;
		reader->encoding = encoding_of(reader, reader->cie);
	}

	struct pdx_cursor cur =
		pdx_elf_cursor(reader->elf, fde->start, (size_t)(fde->end - fde->start));
	unsigned base = reader->encoding & BASE_BITS;
	size_t left;

	extent->start = read_number(reader->elf, &cur, reader->encoding);
	extent->size = read_number(reader->elf, &cur, reader->encoding);
	if (base == DW_EH_PE_pcrel)
		extent->start += reader->address +
				 (uint64_t)(fde->start - (const uint8_t *)reader->data.d_buf);
	if (pdx_elf_word_size(reader->elf) == sizeof(uint32_t))
		extent->start = (uint32_t)extent->start;
	/* Linkers give the address 0 to code that they discard. */
	return !cur.failed && (base == DW_EH_PE_absptr || base == DW_EH_PE_pcrel) &&
	       extent->start && extent->size && pdx_elf_code(reader->elf, extent->start, &left) &&
	       extent->size <= left;
}

static uint64_t start_of(const void *extent, unsigned level)
{
	(void)level;
	return ((const struct pdx_extent *)extent)->start;
}

bool pdx_eh_functions_read(struct pdx_eh_functions *functions, const struct pdx_elf *elf)
{
	GElf_Shdr header;
	const uint8_t *bytes = pdx_elf_named_section(elf, ".eh_frame", &header);

	if (!bytes)
		return true;

	struct reader reader = { .elf = elf,
				 .data = { .d_buf = (void *)bytes, .d_size = header.sh_size },
				 .address = header.sh_addr,
				 .cie = DW_CIE_ID_64,
				 .encoding = DW_EH_PE_omit };

	for (Dwarf_Off offset = 0, next = 0; offset < header.sh_size; offset = next) {
		Dwarf_CFI_Entry entry;
		struct pdx_extent extent;

		if (read_entry(&reader, offset, &next, &entry) == 0 && !dwarf_cfi_cie_p(&entry) &&
		    read_extent(&reader, &entry.fde, &extent) &&
		    !pdx_vec_push(&functions->extents, extent))
			return false;
		if (next <= offset)
			break;
	}
	return pdx_sort(functions->extents.items, functions->extents.count,
			sizeof(struct pdx_extent), 1, start_of);
}

bool pdx_eh_functions_find(const struct pdx_eh_functions *functions, uint64_t address,
			   struct pdx_extent *extent)
{
	const struct pdx_extent *all = functions->extents.items;
	size_t begun = pdx_bisect(i, 0, functions->extents.count, all[i].start <= address);

	if (!begun || address - all[begun - 1].start >= all[begun - 1].size)
		return false;
	*extent = all[begun - 1];
	return true;
}

void pdx_eh_functions_fini(struct pdx_eh_functions *functions)
{
	pdx_vec_fini(&functions->extents);
}
