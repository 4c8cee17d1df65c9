/*
 * A table of symbols: add them in any order, sort, then look addresses up.
 *
 * Names are demangled, and one of several aliases is picked, only when an address hits them.
 * A zeroed table is empty. Not thread-safe, even for lookups.
 */
#ifndef PDX_IMAGE_SYMBOLS_H
#define PDX_IMAGE_SYMBOLS_H

#include "base/arena.h"
#include "base/vec.h"
#include "image/image.h"

/* The more public, the likelier to be picked among aliases. */
enum pdx_binding { PDX_BINDING_WEAK, PDX_BINDING_LOCAL, PDX_BINDING_GLOBAL };

struct pdx_symbol_entry {
	uint64_t start, end;
	const char *name, *mangled; /* borrowed */
	uint8_t binding;
	bool unsized : 1; /* it runs up to the next symbol, or to end if that comes first */
	bool label : 1;	  /* neither a function nor an object */
	bool ifunc : 1;	  /* it picks the function to run */
	bool stub : 1;	  /* "@plt" follows the name */

	/* The table's own. */
	bool demangled : 1;
	bool chosen : 1; /* the last of some aliases, now replaced by the best of them */
	uint32_t outer;	 /* 1 + the index of an earlier symbol that reaches this one, or 0 */
};

struct pdx_symbols {
	PDX_VEC(struct pdx_symbol_entry) entries;
	struct pdx_arena names;
	bool out_of_memory; /* a lookup could not demangle a name */
};

/* Both return false if memory ran out. */
static inline bool pdx_symbols_add(struct pdx_symbols *symbols, struct pdx_symbol_entry entry)
{
	return symbols->entries.count < UINT32_MAX - 1 && pdx_vec_push(&symbols->entries, entry);
}

bool pdx_symbols_sort(struct pdx_symbols *symbols);

/* The innermost symbol that covers the address. */
bool pdx_symbols_find(struct pdx_symbols *symbols, uint64_t address, struct pdx_symbol *symbol);

void pdx_symbols_fini(struct pdx_symbols *symbols);

#endif
