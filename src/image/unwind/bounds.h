/*
 * libdw makes room for every register up to the highest that a table names, so a few damaged bytes
 * can cost it gigabytes. This tells which entries it can safely be asked about.
 */
#ifndef PDX_IMAGE_UNWIND_BOUNDS_H
#define PDX_IMAGE_UNWIND_BOUNDS_H

#include <libelf.h>

#include "base/cursor.h"

struct pdx_cfi_bytes {
	const unsigned char *ident; /* of the ELF file */
	Elf_Data entries;
	bool is_eh_frame;

	/*
	 * The table of .eh_frame_hdr, by which libdw finds an entry. Without it, it reads them all.
	 */
	const uint8_t *index;
	size_t index_count;
	uint64_t index_base, entries_address;
};

/* Sets the index, unless this .eh_frame_hdr has none in the usual form. */
void pdx_cfi_bytes_add_index(struct pdx_cfi_bytes *bytes, struct pdx_cursor header,
			     uint64_t address);

bool pdx_cfi_all_are_bounded(struct pdx_cfi_bytes *bytes);

/* The same for the entry that the index gives for an address. */
bool pdx_cfi_is_bounded_at(struct pdx_cfi_bytes *bytes, uint64_t address);

#endif
