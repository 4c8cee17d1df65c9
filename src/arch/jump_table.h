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

enum { PDX_TRACKED_REGISTERS = 32, PDX_TRACKED_NOTES = 512 };

/* Zero it at the start of a function. */
struct pdx_table_search {
	uint64_t addresses[PDX_TRACKED_REGISTERS];	     /* the last that each was given */
	struct pdx_jump_table loaded[PDX_TRACKED_REGISTERS]; /* of which each holds an entry */
	uint32_t count;

	/* For arm64. A note may displace an older one. */
	uint64_t pages[PDX_TRACKED_REGISTERS]; /* from adrp, plus 1, since 0 is a page too */
	uint32_t compared;		       /* the number in the last comparison, plus 1 */
	struct pdx_table_note {
		uint64_t key, value;
	} counts[PDX_TRACKED_NOTES], /* by the target of the branch that checks an index */
		spills[PDX_TRACKED_REGISTERS]; /* addresses, by their place on the stack */
};

/*
 * Takes each instruction of a function, in the order of their addresses. True if this one jumps
 * through a table. That order is not the flow's, so check the targets. A second round finds the
 * counts that are checked after their tables.
 */
bool pdx_table_search_step(struct pdx_table_search *search, const uint8_t *bytes, size_t size,
			   unsigned bits, uint64_t address, struct pdx_jump_table *table);

#endif
