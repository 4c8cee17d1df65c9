/* The call frame information of an image, through libdw. Not thread-safe. */
#ifndef PDX_IMAGE_UNWIND_CFI_H
#define PDX_IMAGE_UNWIND_CFI_H

#include "base/arena.h"
#include "image/elf/file.h"
#include "image/unwind/bounds.h"
#include "image/unwind/rule.h"

/* One section. Zeroed, it has no rules. */
struct pdx_cfi {
	Dwarf_CFI *handle;
	struct pdx_cfi_bytes bytes;

	/* For .debug_frame only. */
	uint8_t *shell;
	Elf *elf;
	Dwarf *dwarf;
};

/* These fail only for lack of memory. Close the section either way. The first borrows the file. */
enum pdx_status pdx_cfi_open_eh_frame(struct pdx_cfi *cfi, const struct pdx_elf *file,
				      struct pdx_error *err);
enum pdx_status pdx_cfi_open_debug_frame(struct pdx_cfi *cfi, const struct pdx_elf *file,
					 struct pdx_error *err);
void pdx_cfi_close(struct pdx_cfi *cfi);

/*
 * *rule is NULL if there is none, or it is damaged. It lasts as long as the arena and the section.
 */
enum pdx_status pdx_cfi_rule(struct pdx_cfi *cfi, const struct pdx_abi *abi, uint64_t address,
			     struct pdx_arena *arena, struct pdx_unwind_rule **rule,
			     struct pdx_error *err);

#endif
