/* The symbols of a running kernel and its modules: /proc/kallsyms, or a copy. */
#ifndef PDX_IMAGE_KERNEL_KALLSYMS_H
#define PDX_IMAGE_KERNEL_KALLSYMS_H

#include "base/out.h"
#include "image/symbols.h"

enum { PDX_KALLSYMS_LIMIT = 1 << 30 }; /* bytes */

struct pdx_kallsyms;

/* Reads only as far as the symbol `reference`. The rest waits until it is needed. */
enum pdx_status pdx_kallsyms_open(struct pdx_kallsyms **kallsyms, const char *path,
				  const char *reference, struct pdx_error *err);
void pdx_kallsyms_close(struct pdx_kallsyms *kallsyms); /* accepts NULL */

/* Where the reference symbol is: 0 if the addresses were hidden from whoever read the file. */
uint64_t pdx_kallsyms_reference(const struct pdx_kallsyms *kallsyms);

/* Where a kernel has _etext and _edata: 0 for one that is not listed. */
struct pdx_kernel_ends {
	uint64_t text, data;
};

/* Reads all of the file, though only once. Thread-safe. */
enum pdx_status pdx_kallsyms_ends(struct pdx_kallsyms *kallsyms, struct pdx_kernel_ends *ends,
				  struct pdx_error *err);

/* These are thread-safe. module is NULL for the kernel itself. */
bool pdx_kallsyms_find(struct pdx_kallsyms *kallsyms, const char *module, uint64_t address,
		       struct pdx_symbol *symbol);
bool pdx_kallsyms_first_function(struct pdx_kallsyms *kallsyms, const char *module,
				 uint64_t *address);

/* Whether one of those two may have given a wrong answer for lack of memory. */
bool pdx_kallsyms_out_of_memory(const struct pdx_kallsyms *kallsyms);

/* Appends the whole file. Unlike a mapping or a copy by size, this works for /proc. */
enum pdx_status pdx_kallsyms_copy(const struct pdx_kallsyms *kallsyms, struct pdx_out *out,
				  struct pdx_error *err);

#endif
