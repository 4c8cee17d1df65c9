/* The kallsyms and kcore of the boot that was recorded, which its kernel and modules share. */
#ifndef PDX_LOCATE_BOOT_H
#define PDX_LOCATE_BOOT_H

#include "image/kernel/kallsyms.h"
#include "locate/lookup.h"

#define PDX_PACKED_KALLSYMS "kernel/kallsyms"

struct pdx_boot {
	struct pdx_kallsyms *kallsyms; /* NULL if none is right */
	const char *path;
	uint64_t shift;		/* recorded - listed address: not 0 for another boot of the build */
	const char *doubt;	/* NULL if it is verified */
	const char *kcore_path; /* where this boot's kcore would be; may be NULL */
	struct pdx_trail trail;
	struct pdx_out copy; /* of kallsyms, once a bundle has asked for it */
};

/* Searches once. NULL if memory ran out. */
struct pdx_boot *pdx_resolver_boot(struct pdx_resolver *resolver);

void pdx_boot_fini(struct pdx_boot *boot); /* accepts NULL */

#endif
