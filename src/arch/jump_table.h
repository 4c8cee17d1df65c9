/* Finding the table from which an indirect jump takes its target, as in a switch. */
#ifndef PDX_ARCH_JUMP_TABLE_H
#define PDX_ARCH_JUMP_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A target is base + (entry << shift). */
struct pdx_jump_table {
	uint64_t address, base;
	uint32_t count; /* 0 if the code does not check the index */
	uint8_t entry_size, shift;
	bool is_signed;
};

enum { PDX_TRACKED_REGISTERS = 32 };

/* Zero it at the start of a function. */
struct pdx_table_search {
	uint64_t addresses[PDX_TRACKED_REGISTERS];	     /* the last that each was given */
	uint64_t pages[PDX_TRACKED_REGISTERS];		     /* on arm64, the first half of one */
	struct pdx_jump_table loaded[PDX_TRACKED_REGISTERS]; /* of which each holds an entry */
	uint32_t count;
};

/*
 * Takes each instruction of a function, in the order of their addresses. True if this one jumps
 * through a table. That order is not the flow's, so check the targets.
 */
bool pdx_table_search_step(struct pdx_table_search *search, const uint8_t *bytes, size_t size,
			   unsigned bits, uint64_t address, struct pdx_jump_table *table);

#endif
