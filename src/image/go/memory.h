/*
 * A program's bytes by address, as they are once it is loaded. What is not in the file reads as 0.
 */
#ifndef PDX_IMAGE_GO_MEMORY_H
#define PDX_IMAGE_GO_MEMORY_H

#include "image/elf/file.h"

struct pdx_go_relocation {
	uint64_t address, value;
};

struct pdx_go_memory {
	const struct pdx_elf *elf;
	uint64_t word; /* the size of a pointer */
	PDX_VEC(struct pdx_go_relocation) relocations;
};

/* False if memory ran out. Finish it either way. */
bool pdx_go_memory_init(struct pdx_go_memory *memory, const struct pdx_elf *elf);
void pdx_go_memory_fini(struct pdx_go_memory *memory);

/* Up to the end of the address's segment. */
struct pdx_cursor pdx_go_cursor(const struct pdx_go_memory *memory, uint64_t address);

uint32_t pdx_go_u32(const struct pdx_go_memory *memory, uint64_t address);

/* Word number `index` from the address. */
uint64_t pdx_go_word(const struct pdx_go_memory *memory, uint64_t address, uint64_t index);

/* NULL if it is empty, or has no end. */
const char *pdx_go_string(const struct pdx_go_memory *memory, uint64_t address);

#endif
