/*
 * The functions and inlined calls of one unit, by address. Few of its functions are asked about, so
 * each is read when it first is. Only an address in none of the outermost has the whole unit read.
 */
#ifndef PDX_IMAGE_DWARF_SCOPES_H
#define PDX_IMAGE_DWARF_SCOPES_H

#include "base/arena.h"
#include "image/dwarf/cover.h"
#include "image/dwarf/file.h"

struct pdx_scope {
	Dwarf_Die die;
	uint32_t caller; /* the number of the scope that this is inlined in, or 0 */

	/* Filled in by pdx_scope_describe(). */
	bool described;
	const char *name;
	uint64_t call_file; /* UINT64_MAX if it is unknown */
	uint32_t call_line;
};

/* Where a unit's entries are. */
struct pdx_unit_entries {
	Dwarf_Die root;
	const struct pdx_dwarf_file *binary;
	const struct pdx_dwarf_file *split; /* the .dwo that holds root, or NULL */
	uint64_t base;			    /* with a .dwo: the base address, from its skeleton */
};

/* An entry and all that are below it. */
struct pdx_scope_tree {
	Dwarf_Die root;
	bool read;
	struct pdx_cover cover; /* ranked by the scopes' numbers, so that the innermost wins */
};

/* Scopes are numbered from 1. Zeroed, it finds nothing. */
struct pdx_scopes {
	struct pdx_unit_entries entries;
	uint8_t offset_size;
	size_t steps_left;
	PDX_VEC(struct pdx_scope) list;
	PDX_VEC(struct pdx_scope_tree) functions;
	struct pdx_cover by_function; /* ranked by their indices plus 1 */
	struct pdx_scope_tree whole;
};

/* The files of the entries are borrowed. After a failure it finds nothing. */
enum pdx_status pdx_scopes_open(struct pdx_scopes *scopes, const struct pdx_unit_entries *entries,
				struct pdx_error *err);
void pdx_scopes_fini(struct pdx_scopes *scopes);

/* The innermost scope, or 0. A part that cannot be read fails once, and then has no scopes. */
enum pdx_status pdx_scopes_find(struct pdx_scopes *scopes, uint64_t address, uint32_t *number,
				struct pdx_error *err);

/* Reads the scope's name and call site, once. NULL if memory ran out. */
const struct pdx_scope *pdx_scope_describe(struct pdx_scopes *scopes, uint32_t number,
					   struct pdx_arena *arena);

/* An attribute of the entry itself as a number, or `absent`. */
uint64_t pdx_die_number(Dwarf_Die *die, unsigned attribute, uint64_t absent);

/* The same as a string, or NULL. */
const char *pdx_die_string(Dwarf_Die *die, unsigned attribute);

#endif
