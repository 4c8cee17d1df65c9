/*
 * What lies at a recorded address. The cache has two levels: the binary, by page, which is all that
 * counting needs; and the symbol, by address, for listings. Not thread-safe.
 */
#ifndef PDX_RECORDING_ADDRESSES_H
#define PDX_RECORDING_ADDRESSES_H

#include "base/arena.h"
#include "base/map.h"
#include "locate/resolver.h"
#include "output/table.h"
#include "recording/selection.h"

#define PDX_NO_BINARY UINT32_MAX

/* An address in one of the resolver's binaries. It has no padding, so it can be a key. */
struct pdx_image_address {
	uint64_t address;
	uint32_t binary;    /* or PDX_NO_BINARY: the address is then as recorded */
	uint16_t bits;	    /* the mode that it ran in; 0 for that of the image */
	uint16_t ends_call; /* the address is that of a call's last byte */
};

static inline bool pdx_same_image_address(struct pdx_image_address a, struct pdx_image_address b)
{
	return a.address == b.address && a.binary == b.binary && a.bits == b.bits &&
	       a.ends_call == b.ends_call;
}

struct pdx_resolved_address {
	uint64_t ip;
	const void *space;
	uint64_t since, last; /* the times for which this holds, both included */
	void *memo;	      /* for the user: NULL at first; may point into the cache's arena */

	const struct pdx_binary *binary; /* NULL if nothing was mapped */
	uint64_t address;		 /* in the binary's image */
	const char *symbol;		 /* or NULL */
	uint64_t offset;		 /* from the symbol's start */
	bool selected;			 /* by the dsos and symbols of the cache's filter */
};

static inline const char *pdx_symbol_name(const struct pdx_resolved_address *resolved)
{
	return resolved->symbol ? resolved->symbol : PDX_UNKNOWN;
}

static inline const char *pdx_dso_name(const struct pdx_resolved_address *resolved)
{
	return resolved->binary ? resolved->binary->path : PDX_UNKNOWN;
}

enum {
	PDX_CACHED_REGIONS = 1 << 10,
	PDX_CACHED_ADDRESSES = 1 << 18,
	PDX_MOST_RESOLVED_BYTES = 64 << 20,
};

/* Zeroed but for its first two members, it is empty. */
struct pdx_address_cache {
	struct pdx_resolver *resolver;
	const struct pdx_filter *filter;
	uint64_t generation; /* while records are being applied, keep this at the machine's */

	struct pdx_cached_region {
		const void *space;
		uint64_t generation;
		struct pdx_region region;
	} regions[PDX_CACHED_REGIONS];

	struct pdx_arena arena;
	struct pdx_map all;
	struct pdx_resolved_address **recent; /* PDX_CACHED_ADDRESSES, once one is resolved */
};

/* Nothing is mapped for this task, not even the kernel. It stands for a guest's. */
extern const struct pdx_task pdx_unmapped_task;

static inline const void *pdx_address_space(const struct pdx_task *task)
{
	return task == &pdx_unmapped_task ? (const void *)task : task->space;
}

bool pdx_address_cache_add_region(struct pdx_address_cache *cache, struct pdx_cached_region *slot,
				  const struct pdx_task *task, uint64_t ip, uint64_t time);

/* The region around an address, which lasts until the next call. NULL only if memory ran out. */
static inline const struct pdx_region *pdx_resolve_region(struct pdx_address_cache *cache,
							  const struct pdx_task *task, uint64_t ip,
							  uint64_t time)
{
	const void *space = pdx_address_space(task);
	struct pdx_cached_region *slot =
		&cache->regions[pdx_hash_add((uintptr_t)space, ip >> 12) % PDX_CACHED_REGIONS];

	if (PDX_LIKELY(slot->space == space && slot->generation == cache->generation &&
		       pdx_region_holds(&slot->region, ip, time)))
		return &slot->region;
	return pdx_address_cache_add_region(cache, slot, task, ip, time) ? &slot->region : NULL;
}

static inline struct pdx_image_address pdx_region_address(const struct pdx_region *region,
							  uint64_t ip)
{
	if (!region->binary)
		return (struct pdx_image_address){ .address = ip, .binary = PDX_NO_BINARY };
	return (struct pdx_image_address){ .address = ip - region->bias,
					   .binary = region->binary->index };
}

struct pdx_resolved_address *pdx_address_cache_add(struct pdx_address_cache *cache,
						   const struct pdx_task *task, uint64_t ip,
						   uint64_t time);

static inline size_t pdx_address_slot(uint64_t ip)
{
	return (ip ^ ip >> 18) % PDX_CACHED_ADDRESSES;
}

static inline bool pdx_resolved_holds(const struct pdx_resolved_address *resolved,
				      const struct pdx_task *task, uint64_t ip, uint64_t time)
{
	return resolved && resolved->ip == ip && resolved->space == pdx_address_space(task) &&
	       time >= resolved->since && time <= resolved->last;
}

/*
 * Names an address, once the machine has had every record: only then is it known when a mapping
 * ends. The result lasts until the cache is trimmed. NULL only if memory ran out.
 */
static inline struct pdx_resolved_address *pdx_resolve_address(struct pdx_address_cache *cache,
							       const struct pdx_task *task,
							       uint64_t ip, uint64_t time)
{
	struct pdx_resolved_address *resolved =
		PDX_LIKELY(cache->recent) ? cache->recent[pdx_address_slot(ip)] : NULL;

	if (PDX_LIKELY(pdx_resolved_holds(resolved, task, ip, time)))
		return resolved;
	return pdx_address_cache_add(cache, task, ip, time);
}

/* Frees every resolved address. The cache can be used on. */
void pdx_address_cache_fini(struct pdx_address_cache *cache);

/* Starts afresh if the resolved addresses have outgrown their limit. */
static inline void pdx_address_cache_trim(struct pdx_address_cache *cache)
{
	if (PDX_UNLIKELY(cache->arena.reserved > PDX_MOST_RESOLVED_BYTES))
		pdx_address_cache_fini(cache);
}

/* Whether a symbol is a part that the compiler moved out of its function, as NAME.cold. */
bool pdx_symbol_is_cold(const char *symbol);

/* Whether two symbols of one binary are a function and its cold part. */
bool pdx_symbols_are_parts(const char *a, const char *b);

/* Whether both are in one function, or in its cold part. */
bool pdx_share_function(const struct pdx_resolved_address *a, const struct pdx_resolved_address *b);

bool pdx_is_function_entry(const struct pdx_resolved_address *resolved);

#endif
