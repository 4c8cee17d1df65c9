#include "capture/deferred.h"

enum { PASSED_SIZE_MAX = 1 << 20 };

struct chain {
	uint64_t key; /* the cookie */
	const uint8_t *record;
};

void pdx_deferred_init(struct pdx_deferred_chains *chains, bool swap)
{
	*chains = (struct pdx_deferred_chains){ .swap = swap };
	chains->ahead = chains->passed[0].copies = chains->passed[1].copies = PDX_MAP(struct chain);
}

static void forget(struct pdx_passed_chains *passed)
{
	pdx_map_fini(&passed->copies);
	pdx_arena_fini(&passed->arena);
}

void pdx_deferred_fini(struct pdx_deferred_chains *chains)
{
	pdx_map_fini(&chains->ahead);
	forget(&chains->passed[0]);
	forget(&chains->passed[1]);
}

static size_t size_of(const struct pdx_deferred_chains *chains, const uint8_t *record)
{
	return pdx_get16(record + PDX_RECORD_SIZE_AT, chains->swap);
}

static bool cookie_of(const struct pdx_deferred_chains *chains, const uint8_t *record,
		      uint64_t *cookie)
{
	if (size_of(chains, record) < PDX_RECORD_HEADER_SIZE + 2 * sizeof(uint64_t))
		return false;
	*cookie = pdx_get64(record + PDX_RECORD_HEADER_SIZE, chains->swap);
	return true;
}

static bool enter(struct pdx_map *map, uint64_t cookie, const uint8_t *record)
{
	struct chain *chain = pdx_map_insert(map, &cookie, NULL);

	if (chain)
		chain->record = record;
	return chain != NULL;
}

bool pdx_deferred_add(struct pdx_deferred_chains *chains, const uint8_t *record)
{
	uint64_t cookie;

	return chains->ahead.count >= PDX_DEFERRED_MAX || !cookie_of(chains, record, &cookie) ||
	       enter(&chains->ahead, cookie, record);
}

bool pdx_deferred_pass(struct pdx_deferred_chains *chains, const uint8_t *record)
{
	struct pdx_passed_chains *latest = &chains->passed[0];
	uint64_t cookie;

	if (!cookie_of(chains, record, &cookie))
		return true;

	const struct chain *chain = pdx_map_find(&chains->ahead, &cookie);

	if (chain && chain->record == record)
		pdx_map_remove(&chains->ahead, &cookie);
	if (latest->arena.reserved > PASSED_SIZE_MAX) {
		forget(&chains->passed[1]);
		chains->passed[1] = *latest;
		*latest = (struct pdx_passed_chains){ .copies = PDX_MAP(struct chain) };
	}

	const uint8_t *copy = pdx_arena_copy(&latest->arena, record, size_of(chains, record));

	return copy && enter(&latest->copies, cookie, copy);
}

const uint8_t *pdx_deferred_find(const struct pdx_deferred_chains *chains, uint64_t cookie)
{
	const struct chain *chain = pdx_map_find(&chains->ahead, &cookie);

	for (size_t i = 0; !chain && i < PDX_COUNT(chains->passed); i++)
		chain = pdx_map_find(&chains->passed[i].copies, &cookie);
	return chain ? chain->record : NULL;
}
