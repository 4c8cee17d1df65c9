/* The image of the kernel or a module, put together from whatever is known of it. */
#ifndef PDX_IMAGE_KERNEL_IMAGE_H
#define PDX_IMAGE_KERNEL_IMAGE_H

#include "image/image_kind.h"
#include "image/kernel/kallsyms.h"
#include "image/kernel/kcore.h"

/* All are optional, and borrowed. */
struct pdx_kernel_parts {
	unsigned bits;
	uint64_t bias;		     /* recorded address - image address */
	struct pdx_image *elf;	     /* vmlinux: lines, and whatever the others do not give */
	struct pdx_kcore_part kcore; /* the code as it ran */
	struct pdx_kallsyms *kallsyms;
	const char *module;
	uint64_t kallsyms_shift;       /* recorded address - listed address */
	struct pdx_symbol only_symbol; /* of a KSYMBOL record */
	const uint8_t *only_code;      /* all of that symbol's */
};

/* NULL if memory ran out. */
struct pdx_image *pdx_kernel_image_new(const struct pdx_kernel_parts *parts);

#endif
