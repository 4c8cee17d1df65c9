#include "recording/addresses.h"

struct entry {
	struct address_key {
		const void *space;
		uint64_t ip;
	} key;
	struct pdx_resolved_address *resolved;
};

const struct pdx_task pdx_unmapped_task = { .pid = PDX_NO_ID, .tid = PDX_NO_ID };

static const struct pdx_region nothing_mapped = { .end = UINT64_MAX, .until = UINT64_MAX };

bool pdx_address_cache_add_region(struct pdx_address_cache *cache, struct pdx_cached_region *slot,
				  const struct pdx_task *task, uint64_t ip, uint64_t time)
{
	struct pdx_region region = nothing_mapped;
	struct pdx_error err;

	if (task != &pdx_unmapped_task &&
	    pdx_resolver_region(cache->resolver, task, ip, time, &region, &err) != PDX_OK)
		return false;
	*slot = (struct pdx_cached_region){ pdx_address_space(task), cache->generation, region };
	return true;
}

static struct pdx_resolved_address *resolve(struct pdx_address_cache *cache,
					    const struct pdx_task *task, uint64_t ip, uint64_t time)
{
	struct pdx_resolved_address *resolved =
		pdx_arena_new(&cache->arena, struct pdx_resolved_address);
	const struct pdx_region *region =
		ip ? pdx_resolve_region(cache, task, ip, time) : &nothing_mapped;
	struct pdx_symbol symbol;

	if (!resolved || !region)
		return NULL;

	const struct pdx_binary *binary = region->binary;

	*resolved = (struct pdx_resolved_address){
		.ip = ip,
		.space = pdx_address_space(task),
		.since = region->since,
		.last = region->until - (region->until != UINT64_MAX),
		.binary = binary,
		.address = ip - region->bias,
	};
	if (binary && binary->image &&
	    pdx_image_symbol(binary->image, resolved->address, &symbol)) {
		resolved->symbol = symbol.name;
		resolved->offset = resolved->address - symbol.start;
	}
	resolved->selected =
		pdx_filter_code(cache->filter, binary ? binary->path : NULL, resolved->symbol);
	return resolved;
}

struct pdx_resolved_address *pdx_address_cache_add(struct pdx_address_cache *cache,
						   const struct pdx_task *task, uint64_t ip,
						   uint64_t time)
{
	if (!cache->recent &&
	    !(cache->recent = calloc(PDX_CACHED_ADDRESSES, sizeof(*cache->recent))))
		return NULL;

	struct pdx_resolved_address **slot = &cache->recent[pdx_address_slot(ip)];
	struct pdx_resolved_address **spare = &cache->recent[pdx_address_slot(ip) ^ 1];

	if (pdx_resolved_holds(*spare, task, ip, time))
		return *spare;
	if (!cache->all.entry_size)
		cache->all = PDX_MAP(struct entry);

	struct entry *entry = pdx_map_insert(
		&cache->all, &(struct address_key){ pdx_address_space(task), ip }, NULL);

	if (!entry)
		return NULL;
	if (!pdx_resolved_holds(entry->resolved, task, ip, time))
		entry->resolved = resolve(cache, task, ip, time);
	/* Few instructions start one byte apart, so the neighbouring slot is mostly free. */
	if (*slot)
		*spare = *slot;
	return *slot = entry->resolved;
}

void pdx_address_cache_fini(struct pdx_address_cache *cache)
{
	free(cache->recent);
	cache->recent = NULL;
	pdx_map_fini(&cache->all);
	pdx_arena_fini(&cache->arena);
}

/* The length of a name without the mark of a cold part, as it stands or once demangled. */
static size_t function_length(const char *symbol)
{
	const char *mark = strstr(symbol, " [clone .cold");

	if (!mark)
		mark = strstr(symbol, ".cold");
	return mark ? (size_t)(mark - symbol) : strlen(symbol);
}

bool pdx_symbol_is_cold(const char *symbol)
{
	return symbol[function_length(symbol)];
}

bool pdx_symbols_are_parts(const char *a, const char *b)
{
	size_t length = function_length(a);

	return length == function_length(b) && memcmp(a, b, length) == 0 &&
	       (a[length] || b[length]);
}

bool pdx_share_function(const struct pdx_resolved_address *a, const struct pdx_resolved_address *b)
{
	return a->symbol && b->symbol && a->binary == b->binary &&
	       (a->symbol == b->symbol || pdx_symbols_are_parts(a->symbol, b->symbol));
}

bool pdx_is_function_entry(const struct pdx_resolved_address *resolved)
{
	return resolved->symbol && !resolved->offset && !pdx_symbol_is_cold(resolved->symbol);
}
