#include "base/strings.h"

#include <string.h>

struct stored_string {
	uint32_t number, length;
	char text[];
};

/* Texts whose hashes collide take the next free key. */
struct string_entry {
	uint64_t key;
	const struct stored_string *stored;
};

static const struct stored_string *stored_of(const char *interned)
{
	return (const void *)(interned - offsetof(struct stored_string, text));
}

const char *pdx_intern_bytes(struct pdx_strings *strings, const char *text, size_t length)
{
	uint64_t key = pdx_hash_bytes(text, length);
	struct string_entry *entry;

	if (length > UINT32_MAX)
		return NULL;
	if (!strings->by_hash.entry_size)
		strings->by_hash = PDX_MAP(struct string_entry);
	for (; (entry = pdx_map_find(&strings->by_hash, &key)); key++)
		if (entry->stored->length == length && !memcmp(entry->stored->text, text, length))
			return entry->stored->text;

	struct stored_string *stored =
		pdx_arena_alloc(&strings->arena, 1, sizeof(*stored) + length + 1);

	entry = stored ? pdx_map_insert(&strings->by_hash, &key, NULL) : NULL;
	if (!entry)
		return NULL;
	stored->number = (uint32_t)(strings->by_hash.count - 1);
	stored->length = (uint32_t)length;
	entry->stored = stored;
	return memcpy(stored->text, text, length);
}

const char *pdx_intern(struct pdx_strings *strings, const char *text)
{
	return pdx_intern_bytes(strings, text, strlen(text));
}

size_t pdx_strings_count(const struct pdx_strings *strings)
{
	return strings->by_hash.count;
}

const char *pdx_strings_at(const struct pdx_strings *strings, size_t number)
{
	const struct string_entry *entry = pdx_map_at(&strings->by_hash, number);

	return entry->stored->text;
}

uint32_t pdx_interned_number(const char *interned)
{
	return stored_of(interned)->number;
}

size_t pdx_interned_length(const char *interned)
{
	return stored_of(interned)->length;
}

void pdx_strings_fini(struct pdx_strings *strings)
{
	pdx_arena_fini(&strings->arena);
	pdx_map_fini(&strings->by_hash);
}
