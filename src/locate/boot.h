/* The kallsyms and kcore of the boot that was recorded, which its kernel and modules share. */
#ifndef PDX_LOCATE_BOOT_H
#define PDX_LOCATE_BOOT_H

#include "image/kernel/kallsyms.h"
#include "locate/lookup.h"

#define PDX_HOST_KCORE "/proc/kcore"
#define PDX_PACKED_KALLSYMS "kernel/kallsyms"

struct pdx_boot {
	struct pdx_kallsyms *kallsyms; /* NULL if none is right */
	const char *path;
	bool from_host;
	uint64_t shift;		/* recorded - listed address: not 0 for another boot of the build */
	const char *doubt;	/* NULL if it is verified */
	const char *kcore_path; /* where this boot's kcore would be; may be NULL */
	struct pdx_trail trail;
	struct pdx_out copy; /* of kallsyms, once a bundle has asked for it */
};

/* Searches once. NULL if memory ran out. */
struct pdx_boot *pdx_resolver_boot(struct pdx_resolver *resolver);

/*
 * NULL unless the ends of a kernel, moved by `shift`, show that it is not the recorded one.
 * perf ends the kernel's mapping at _etext, or in newer versions at _edata.
 */
const char *pdx_kernel_extent_mismatch(struct pdx_resolver *resolver, const struct pdx_dso *kernel,
				       struct pdx_kernel_ends ends, uint64_t shift);

void pdx_boot_fini(struct pdx_boot *boot); /* accepts NULL */

#endif
