/*
 * Interned strings: each text is stored once, so equal texts have equal pointers.
 * A zeroed set is empty. Not thread-safe.
 */
#ifndef PDX_BASE_STRINGS_H
#define PDX_BASE_STRINGS_H

#include <stdint.h>

#include "base/arena.h"
#include "base/map.h"

struct pdx_strings {
	struct pdx_arena arena;
	struct pdx_map by_hash;
};

/* The copy lasts as long as the set. NULL if memory ran out. */
const char *pdx_intern(struct pdx_strings *strings, const char *text);
const char *pdx_intern_bytes(struct pdx_strings *strings, const char *text, size_t length);

/* Interned strings are numbered from 0, in the order of their first interning. */
size_t pdx_strings_count(const struct pdx_strings *strings);
const char *pdx_strings_at(const struct pdx_strings *strings, size_t number);
uint32_t pdx_interned_number(const char *interned);
size_t pdx_interned_length(const char *interned);

void pdx_strings_fini(struct pdx_strings *strings);

#endif
