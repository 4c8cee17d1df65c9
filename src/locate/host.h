/* The analysing host's own kernel, which may be used only if it is the recorded one. */
#ifndef PDX_LOCATE_HOST_H
#define PDX_LOCATE_HOST_H

#include "machine/machine.h"

/* The kernel of a capture; NULL if no record maps it. */
const struct pdx_dso *pdx_recorded_kernel(const struct pdx_machine *machine);

/* NULL if this host runs the recorded build of the kernel; else why not, as a static string. */
const char *pdx_host_kernel_mismatch(const struct pdx_capture_info *capture,
				     const struct pdx_machine *machine);

/* The ELF image of this process's vdso; NULL if it has none. */
const void *pdx_host_vdso(size_t *size);

#endif
