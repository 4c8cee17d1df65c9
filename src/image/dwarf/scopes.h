/* The functions and inlined calls of one unit, by address, from one walk over its entries. */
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

/* Scopes are numbered from 1. A zeroed list is empty. */
struct pdx_scopes {
	PDX_VEC(struct pdx_scope) list;
	struct pdx_cover cover; /* ranked by number, so that the innermost wins */
};

/* Where a unit's entries are. */
struct pdx_unit_entries {
	Dwarf_Die root;
	const struct pdx_dwarf_file *binary;
	const struct pdx_dwarf_file *split; /* the .dwo that holds root, or NULL */
	uint64_t base;			    /* with a .dwo: the base address, from its skeleton */
};

/* After a failure the list finds nothing. */
enum pdx_status pdx_scopes_read(struct pdx_scopes *scopes, const struct pdx_unit_entries *entries,
				struct pdx_error *err);
void pdx_scopes_fini(struct pdx_scopes *scopes);

/* Reads the scope's name and call site, once. NULL if memory ran out. */
const struct pdx_scope *pdx_scope_describe(struct pdx_scopes *scopes, uint32_t number,
					   struct pdx_arena *arena);

/* An attribute of the entry itself as a number, or `absent`. */
uint64_t pdx_die_number(Dwarf_Die *die, unsigned attribute, uint64_t absent);

#endif
