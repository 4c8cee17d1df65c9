/* Memory for many small objects that die together. A zeroed arena is empty. Not thread-safe. */
#ifndef PDX_BASE_ARENA_H
#define PDX_BASE_ARENA_H

#include <stdarg.h>
#include <stddef.h>

#include "base/error.h"

struct pdx_arena {
	struct pdx_arena_chunk *chunks;
	char *next;
	size_t left;
	size_t reserved; /* bytes taken from the heap */
};

/* All of these return NULL if memory ran out. Memory is zeroed, and aligned to 8 bytes. */
void *pdx_arena_alloc(struct pdx_arena *arena, size_t count, size_t size);
#define pdx_arena_new(arena, type) ((type *)pdx_arena_alloc(arena, 1, sizeof(type)))

/* A copy of size bytes, followed by a NUL. */
void *pdx_arena_copy(struct pdx_arena *arena, const void *bytes, size_t size);
char *pdx_arena_string(struct pdx_arena *arena, const char *text);
PDX_PRINTF(2, 3) char *pdx_arena_printf(struct pdx_arena *arena, const char *format, ...);
PDX_PRINTF(2, 0) char *pdx_arena_vprintf(struct pdx_arena *arena, const char *format, va_list args);

/* Frees everything, and leaves the arena empty. */
void pdx_arena_fini(struct pdx_arena *arena);

#endif
