/* Where functions start and end, from .eh_frame: stripping leaves it, as exceptions need it. */
#ifndef PDX_IMAGE_ELF_EH_FRAME_H
#define PDX_IMAGE_ELF_EH_FRAME_H

#include "image/elf/file.h"
#include "image/image.h"

/* Zeroed, it is empty. */
struct pdx_eh_functions {
	PDX_VEC(struct pdx_extent) extents; /* by start */
};

/* Leaves out what is damaged. False if memory ran out. */
bool pdx_eh_functions_read(struct pdx_eh_functions *functions, const struct pdx_elf *elf);

bool pdx_eh_functions_find(const struct pdx_eh_functions *functions, uint64_t address,
			   struct pdx_extent *extent);

void pdx_eh_functions_fini(struct pdx_eh_functions *functions);

#endif
