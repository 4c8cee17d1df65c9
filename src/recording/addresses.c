#include "recording/addresses.h"

struct entry {
	struct spot_key {
		const void *space;
		uint64_t ip;
	} key;
	struct pdx_spot *spot;
};

const struct pdx_task pdx_unmapped_task = { .pid = PDX_NO_ID, .tid = PDX_NO_ID };

static struct pdx_spot *new_spot(struct pdx_spots *spots, const struct pdx_task *task, uint64_t ip,
				 uint64_t time)
{
	struct pdx_spot *spot = pdx_arena_new(&spots->arena, struct pdx_spot);
	struct pdx_region region = { .until = UINT64_MAX };
	struct pdx_symbol symbol;
	struct pdx_error err;

	if (!spot)
		return NULL;
	if (ip && task != &pdx_unmapped_task &&
	    pdx_resolver_region(spots->resolver, task, ip, time, &region, &err) != PDX_OK)
		return NULL;
	*spot = (struct pdx_spot){ .ip = ip,
				   .space = pdx_spots_space(task),
				   .since = region.since,
				   .last = region.until - (region.until != UINT64_MAX),
				   .binary = region.binary,
				   .address = ip - region.bias };
	if (spot->binary && spot->binary->image &&
	    pdx_image_symbol(spot->binary->image, spot->address, &symbol)) {
		spot->symbol = symbol.name;
		spot->offset = spot->address - symbol.start;
	}
	return spot;
}

struct pdx_spot *pdx_spots_look_up(struct pdx_spots *spots, const struct pdx_task *task,
				   uint64_t ip, uint64_t time)
{
	struct pdx_spot **slot = &spots->recent[pdx_spots_slot(ip)];
	struct pdx_spot **spare = &spots->recent[pdx_spots_slot(ip) ^ 1];

	if (pdx_spot_holds(*spare, task, ip, time))
		return *spare;
	if (!spots->all.entry_size)
		spots->all = PDX_MAP(struct entry);

	struct entry *entry =
		pdx_map_insert(&spots->all, &(struct spot_key){ pdx_spots_space(task), ip }, NULL);

	if (!entry)
		return NULL;
	if (!pdx_spot_holds(entry->spot, task, ip, time))
		entry->spot = new_spot(spots, task, ip, time);
	/* Few instructions start one byte apart, so the neighbouring slot is mostly free. */
	if (*slot)
		*spare = *slot;
	return *slot = entry->spot;
}

void pdx_spots_fini(struct pdx_spots *spots)
{
	pdx_map_each (struct entry, entry, &spots->all) {
		size_t slot = pdx_spots_slot(entry->key.ip);

		spots->recent[slot] = spots->recent[slot ^ 1] = NULL;
	}
	pdx_map_fini(&spots->all);
	pdx_arena_fini(&spots->arena);
}

/* The length of a name without the mark of a cold part, as it stands or once demangled. */
static size_t function_length(const char *symbol)
{
	const char *mark = strstr(symbol, " [clone .cold");

	if (!mark)
		mark = strstr(symbol, ".cold");
	return mark ? (size_t)(mark - symbol) : strlen(symbol);
}

bool pdx_spots_share_function(const struct pdx_spot *a, const struct pdx_spot *b)
{
	if (!a->symbol || !b->symbol || a->binary != b->binary)
		return false;
	if (a->symbol == b->symbol)
		return true;

	size_t length = function_length(a->symbol);

	return length == function_length(b->symbol) && memcmp(a->symbol, b->symbol, length) == 0 &&
	       (a->symbol[length] || b->symbol[length]);
}

bool pdx_spot_is_entry(const struct pdx_spot *spot)
{
	return spot->symbol && !spot->offset && !spot->symbol[function_length(spot->symbol)];
}
