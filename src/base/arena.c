#include "base/arena.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/vec.h"

enum { ALIGNMENT = 8, FIRST_CHUNK = 256, LARGEST_CHUNK = 1 << 20 };

struct pdx_arena_chunk {
	struct pdx_arena_chunk *older;
	char bytes[];
};

static bool add_chunk(struct pdx_arena *arena, size_t needed)
{
	size_t size = PDX_MIN(PDX_MAX(arena->reserved, FIRST_CHUNK), LARGEST_CHUNK);

	size = PDX_MAX(size, needed);

	struct pdx_arena_chunk *chunk = calloc(1, sizeof(*chunk) + size);

	if (!chunk)
		return false;
	chunk->older = arena->chunks;
	arena->chunks = chunk;
	arena->next = chunk->bytes;
	arena->left = size;
	arena->reserved += size;
	return true;
}

void *pdx_arena_alloc(struct pdx_arena *arena, size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
		return NULL;
	bytes = (bytes + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
	if ((!arena->next || bytes > arena->left) && !add_chunk(arena, bytes))
		return NULL;

	void *memory = arena->next;

	arena->next += bytes;
	arena->left -= bytes;
	return memory;
}

void *pdx_arena_copy(struct pdx_arena *arena, const void *bytes, size_t size)
{
	void *copy = size < SIZE_MAX ? pdx_arena_alloc(arena, size + 1, 1) : NULL;

	return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *pdx_arena_string(struct pdx_arena *arena, const char *text)
{
	return pdx_arena_copy(arena, text, strlen(text));
}

char *pdx_arena_vprintf(struct pdx_arena *arena, const char *format, va_list args)
{
	char *text;
	int length = vasprintf(&text, format, args);

	if (length < 0)
		return NULL;

	char *copy = pdx_arena_copy(arena, text, (size_t)length);

	free(text);
	return copy;
}

char *pdx_arena_printf(struct pdx_arena *arena, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = pdx_arena_vprintf(arena, format, args);
	va_end(args);
	return text;
}

void pdx_arena_fini(struct pdx_arena *arena)
{
	while (arena->chunks) {
		struct pdx_arena_chunk *chunk = arena->chunks;

		arena->chunks = chunk->older;
		free(chunk);
	}
	*arena = (struct pdx_arena){ 0 };
}
