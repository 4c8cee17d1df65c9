#include "base/map.h"

#include <stdlib.h>
#include <string.h>

#include "base/cursor.h"
#include "base/vec.h"

/* Linear probing, at most half full. The stored hash spares most visits to the entries. */
struct pdx_map_slot {
	uint32_t hash;
	uint32_t number; /* the entry's index + 1; 0 in a free slot */
};

enum { FIRST_SLOTS = 16, MOST_ENTRIES = 1 << 30 };

uint64_t pdx_hash_bytes(const void *bytes, size_t size)
{
	const uint8_t *next = bytes;
	uint64_t hash = size, tail = 0;

	for (; size >= 8; next += 8, size -= 8)
		hash = pdx_hash_add(hash, pdx_load64(next));
	while (size--)
		tail = tail << 8 | *next++;
	return pdx_hash_add(hash, tail);
}

static inline uint32_t hash_key(const uint8_t *key, size_t size)
{
	uint64_t hash = size & 4 ? pdx_hash_add(0, pdx_load32(key + size - 4)) : 0;

	for (size_t at = 0; at + 8 <= size; at += 8)
		hash = pdx_hash_add(hash, pdx_load64(key + at));
	return (uint32_t)hash;
}

/* Keys are a few words long, where a call to memcmp costs more than the comparison. */
static inline bool same_key(const uint8_t *a, const uint8_t *b, size_t size)
{
	uint64_t difference = size & 4 ? pdx_load32(a + size - 4) ^ pdx_load32(b + size - 4) : 0;

	for (size_t at = 0; at + 8 <= size; at += 8)
		difference |= pdx_load64(a + at) ^ pdx_load64(b + at);
	return !difference;
}

/* The key's slot, or the free one where it would go. */
static inline struct pdx_map_slot *probe(const struct pdx_map *map, const void *key, uint32_t hash)
{
	for (size_t at = hash;; at++) {
		struct pdx_map_slot *slot = &map->slots[at & map->slot_mask];

		if (!slot->number ||
		    (slot->hash == hash &&
		     same_key(pdx_map_at(map, slot->number - 1), key, map->key_size)))
			return slot;
	}
}

static struct pdx_map_slot *slot_of(const struct pdx_map *map, const void *key)
{
	return probe(map, key, hash_key(key, map->key_size));
}

void *pdx_map_find(const struct pdx_map *map, const void *key)
{
	uint32_t number = map->count ? slot_of(map, key)->number : 0;

	return number ? pdx_map_at(map, number - 1) : NULL;
}

void pdx_map_prefetch(const struct pdx_map *map, const void *key)
{
	if (map->slots)
		__builtin_prefetch(&map->slots[hash_key(key, map->key_size) & map->slot_mask]);
}

/* To at least twice as many, and enough for `wanted` entries. */
static bool grow_slots(struct pdx_map *map, size_t wanted)
{
	size_t old_count = map->slots ? map->slot_mask + 1 : 0;
	size_t mask = (old_count ? 2 * old_count : FIRST_SLOTS) - 1;

	while (2 * wanted >= mask)
		mask = 2 * mask + 1;

	struct pdx_map_slot *slots = calloc(mask + 1, sizeof(*slots));

	if (!slots)
		return false;
	pdx_prefer_huge_pages(slots, (mask + 1) * sizeof(*slots));
	for (size_t i = 0; i < old_count; i++) {
		size_t at = map->slots[i].hash;

		if (!map->slots[i].number)
			continue;
		while (slots[at & mask].number)
			at++;
		slots[at & mask] = map->slots[i];
	}
	free(map->slots);
	map->slots = slots;
	map->slot_mask = mask;
	return true;
}

bool pdx_map_reserve(struct pdx_map *map, size_t count)
{
	return count <= MOST_ENTRIES && (2 * count < map->slot_mask || grow_slots(map, count)) &&
	       (count <= map->capacity ||
		pdx_vec_grow(&map->entries, &map->capacity, count, map->entry_size));
}

void *pdx_map_insert(struct pdx_map *map, const void *key, bool *added)
{
	if (added)
		*added = false;
	if (2 * map->count >= map->slot_mask &&
	    (map->count >= MOST_ENTRIES || !grow_slots(map, map->count)))
		return NULL;

	uint32_t hash = hash_key(key, map->key_size);
	struct pdx_map_slot *slot = probe(map, key, hash);

	if (slot->number)
		return pdx_map_at(map, slot->number - 1);
	if (map->count == map->capacity &&
	    !pdx_vec_grow(&map->entries, &map->capacity, map->count + 1, map->entry_size))
		return NULL;

	char *entry = pdx_map_at(map, map->count++);

	*slot = (struct pdx_map_slot){ hash, (uint32_t)map->count };
	memcpy(entry, key, map->key_size);
	memset(entry + map->key_size, 0, map->entry_size - map->key_size);
	if (added)
		*added = true;
	return entry;
}

/* Frees a slot, moving back the later ones of its cluster that could no longer be reached. */
static void close_gap(struct pdx_map *map, size_t gap)
{
	size_t mask = map->slot_mask;

	for (size_t at = (gap + 1) & mask; map->slots[at].number; at = (at + 1) & mask) {
		if (((at - map->slots[at].hash) & mask) >= ((at - gap) & mask)) {
			map->slots[gap] = map->slots[at];
			gap = at;
		}
	}
	map->slots[gap].number = 0;
}

void pdx_map_remove(struct pdx_map *map, const void *key)
{
	struct pdx_map_slot *slot = map->count ? slot_of(map, key) : NULL;

	if (!slot || !slot->number)
		return;

	uint32_t number = slot->number;

	close_gap(map, (size_t)(slot - map->slots));
	if (number != map->count) {
		const void *last = pdx_map_at(map, map->count - 1);

		slot_of(map, last)->number = number;
		memcpy(pdx_map_at(map, number - 1), last, map->entry_size);
	}
	map->count--;
}

void pdx_map_clear(struct pdx_map *map)
{
	if (map->count)
		memset(map->slots, 0, (map->slot_mask + 1) * sizeof(*map->slots));
	map->count = 0;
}

void pdx_map_fini(struct pdx_map *map)
{
	free(map->entries);
	free(map->slots);
	*map = (struct pdx_map){ .key_size = map->key_size, .entry_size = map->entry_size };
}
