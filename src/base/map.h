/*
 * A hash table of fixed-size entries, kept in one array in the order of their insertion.
 *
 * An entry is a struct whose first member is `key`. Keys are compared as bytes, so a key has no
 * padding; its size is a multiple of 4. Pointers to entries last until the next insertion or
 * removal, and indices until the next removal. Concurrent finds are safe.
 */
#ifndef PDX_BASE_MAP_H
#define PDX_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pdx_map {
	size_t key_size, entry_size;
	size_t count, capacity;
	char *entries;
	struct pdx_map_slot *slots;
	size_t slot_mask;
};

/* An empty map of entries of this type. */
#define PDX_MAP(type) \
	((struct pdx_map){ .key_size = sizeof(((type *)0)->key), .entry_size = sizeof(type) })

/* NULL if the key is absent. */
void *pdx_map_find(const struct pdx_map *map, const void *key);

/* Starts to fetch a key's slot. Doing so some keys ahead hides the cache misses of a large map. */
void pdx_map_prefetch(const struct pdx_map *map, const void *key);

/*
 * Finds the entry, or adds it, zeroed but for its key. NULL if memory ran out. added may be NULL.
 */
void *pdx_map_insert(struct pdx_map *map, const void *key, bool *added);

/*
 * Makes room for this many entries in all, which spares the steps of growing. False without memory.
 */
bool pdx_map_reserve(struct pdx_map *map, size_t count);

/* The last entry takes the place of the one removed. */
void pdx_map_remove(struct pdx_map *map, const void *key);

/* Removes every entry, and keeps the memory. */
void pdx_map_clear(struct pdx_map *map);

/* Frees the memory, and leaves the map empty. */
void pdx_map_fini(struct pdx_map *map);

static inline void *pdx_map_at(const struct pdx_map *map, size_t index)
{
	return map->entries + index * map->entry_size;
}

static inline uint32_t pdx_map_index(const struct pdx_map *map, const void *entry)
{
	return (uint32_t)((size_t)((const char *)entry - map->entries) / map->entry_size);
}

/* Declares `entry`, a pointer to each entry in turn. */
#define pdx_map_each(type, entry, map) \
	for (__typeof__(type) *(entry) = (void *)(map)->entries; \
	     (entry) && (entry) < (__typeof__(type) *)(void *)(map)->entries + (map)->count; \
	     (entry)++)

#define PDX_LONG_HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

/* Folds a word into a hash, whose low and high bits are equally good. */
static inline uint64_t pdx_hash_add(uint64_t hash, uint64_t word)
{
	__uint128_t product =
		(__uint128_t)(hash ^ word ^ 0x2d358dccaa6c78a5) * PDX_LONG_HASH_FACTOR;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t pdx_hash_bytes(const void *bytes, size_t size);

#endif
