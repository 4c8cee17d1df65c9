/* Decoding the stubs of a procedure linkage table, to learn which GOT slot each jumps through. */
#ifndef PDX_ARCH_PLT_H
#define PDX_ARCH_PLT_H

#include <stddef.h>
#include <stdint.h>

/* A section of stubs, such as .plt or .plt.sec. */
struct pdx_plt {
	unsigned bits; /* 64 or 32, for x86 */
	const uint8_t *code;
	size_t size;
	uint64_t address;
	uint64_t got;		    /* the address of .got.plt, or else of .got */
	const uint64_t *lazy_slots; /* the slots that .rela.plt relocates, in its order */
	size_t lazy_slot_count;
};

/* The size of each stub in the section; never 0. */
size_t pdx_plt_stub_size(const struct pdx_plt *plt);

/* The address of the slot of the stub at offset, which lies wholly in the section; 0 if none. */
uint64_t pdx_plt_slot(const struct pdx_plt *plt, size_t offset);

#endif
