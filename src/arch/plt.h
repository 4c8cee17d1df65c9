/* Decoding the stubs of a procedure linkage table, to learn which GOT slot each jumps through. */
#ifndef PDX_ARCH_PLT_H
#define PDX_ARCH_PLT_H

#include <stddef.h>
#include <stdint.h>

/* A section of stubs, such as .plt or .plt.sec. */
struct pdx_plt {
	unsigned bits;
	const uint8_t *code;
	size_t size;
	uint64_t address;
	uint64_t got;		    /* the address of .got.plt, or else of .got */
	const uint64_t *lazy_slots; /* the slots that .rela.plt relocates, in its order */
	size_t lazy_slot_count;
};

struct pdx_plt_stub {
	size_t size;   /* never 0; it may pass the end of the section */
	uint64_t slot; /* its address; 0 if there is none */
};

/* The first stub starts the section, and each of the others where the one before it ends. */
struct pdx_plt_stub pdx_plt_stub_at(const struct pdx_plt *plt, size_t offset);

#endif
