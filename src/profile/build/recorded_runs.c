#include "profile/build/recorded_runs.h"

enum { BUCKET_BITS = 15, RECENT_SCOPES = 1 << 8, CACHE_LINE = 64 };
enum { USUAL_RUNS = 1 << 14, MOST_STRETCH_RUNS = 1 << 10 };

/* The circumstances under which recorded addresses keep their meaning. */
struct scope {
	const void *space;
	uint64_t generation, since, until;
	uint32_t context, event;
	uint32_t number; /* never 0 */
};

struct recent_run {
	struct pdx_run_addresses words; /* in the file's byte order */
	uint32_t scope, number;
};

struct pdx_run_cache {
	_Alignas(CACHE_LINE) struct recent_run ways[2 << BUCKET_BITS]; /* two in each bucket */
	struct scope scopes[RECENT_SCOPES];
	uint32_t last_scope;
};

bool pdx_recorded_runs_init(struct pdx_recorded_runs *runs, struct pdx_address_cache *addresses)
{
	runs->addresses = addresses;
	runs->keys.key_size = runs->keys.entry_size = sizeof(struct pdx_run_key);
	if (!(runs->cache = aligned_alloc(CACHE_LINE, sizeof(*runs->cache))))
		return false;
	memset(runs->cache, 0, sizeof(*runs->cache));
	return pdx_map_reserve(&runs->keys, USUAL_RUNS - 1);
}

static struct scope *find_scope(struct pdx_recorded_runs *runs, const struct pdx_stretch *stretch)
{
	struct scope wanted = { .space = pdx_address_space(stretch->task),
				.generation = runs->addresses->generation,
				.until = UINT64_MAX,
				.context = stretch->context,
				.event = stretch->event };
	struct pdx_run_cache *cache = runs->cache;

	if (PDX_UNLIKELY(cache->last_scope == UINT32_MAX))
		memset(cache, 0, sizeof(*cache));

	uint64_t hash = pdx_hash_add((uintptr_t)wanted.space,
				     (uint64_t)wanted.context << 32 | wanted.event);
	struct scope *scope = &cache->scopes[hash % RECENT_SCOPES];

	if (PDX_UNLIKELY(!scope->number || scope->space != wanted.space ||
			 scope->generation != wanted.generation ||
			 scope->context != wanted.context || scope->event != wanted.event ||
			 stretch->moment < scope->since || stretch->moment >= scope->until)) {
		*scope = wanted;
		scope->number = ++cache->last_scope;
	}
	return scope;
}

/*
 * Finds the key and the region of a run. That nothing is mapped is known only for the moment: such
 * a run is *fleeting, and does not narrow the scope. False if memory ran out.
 */
static bool locate_run(struct pdx_recorded_runs *runs, const struct pdx_stretch *stretch,
		       struct scope *scope, struct pdx_new_run *run, bool *fleeting)
{
	const uint64_t in_turn[] = { run->ips.target, run->ips.end, run->ips.start };
	struct pdx_image_address at[PDX_COUNT(in_turn)];
	const struct pdx_region *region = NULL;

	for (size_t i = 0; i < PDX_COUNT(in_turn); i++) {
		if (!(region && pdx_region_holds(region, in_turn[i], stretch->moment)) &&
		    !(region = pdx_resolve_region(runs->addresses, stretch->task, in_turn[i],
						  stretch->moment)))
			return false;
		at[i] = pdx_region_address(region, in_turn[i]);
		if (region->until - region->since == 1) {
			*fleeting = true;
			continue;
		}
		scope->since = PDX_MAX(scope->since, region->since);
		scope->until = PDX_MIN(scope->until, region->until);
	}
	run->key = (struct pdx_run_key){ at[2], at[1], at[0], scope->context, scope->event };
	run->region = *region;
	return true;
}

static inline size_t start_offset(const struct pdx_stretch *stretch)
{
	return stretch->filtered ? 0 : PDX_BRANCH_RECORD_SIZE + sizeof(uint64_t);
}

static inline struct pdx_run_addresses words_at(const uint8_t *record, size_t start, bool swap)
{
	return (struct pdx_run_addresses){ pdx_get64(record + start, swap), pdx_get64(record, swap),
					   pdx_get64(record + sizeof(uint64_t), swap) };
}

static inline bool holds(const struct recent_run *recent, struct pdx_run_addresses words,
			 uint32_t scope)
{
	return recent->words.start == words.start && recent->words.end == words.end &&
	       recent->words.target == words.target && recent->scope == scope;
}

static inline uint64_t rotate(uint64_t word, unsigned bits)
{
	return word << bits | word >> (64 - bits);
}

static inline struct recent_run *ways_of(struct recent_run *all, struct pdx_run_addresses words,
					 uint32_t scope)
{
	uint64_t mixed = (words.start + rotate(words.end, 15)) ^ rotate(words.target + scope, 31);

	return all + 2 * (mixed * PDX_LONG_HASH_FACTOR >> (64 - BUCKET_BITS));
}

/* False if memory ran out. */
static bool recall_slow_path(struct pdx_recorded_runs *runs, const struct pdx_stretch *stretch,
			     struct scope *scope, const uint8_t *record, uint32_t *number,
			     struct pdx_run_numbers *found)
{
	struct pdx_run_addresses words = words_at(record, start_offset(stretch), false);
	struct recent_run *ways = ways_of(runs->cache->ways, words, scope->number);

	if (holds(ways, words, scope->number)) {
		*number = ways->number;
		return true;
	}

	struct pdx_new_run run = { .ips = words_at(record, start_offset(stretch),
						   stretch->records.swap) };
	bool fleeting = false, added;
	const struct pdx_run_key *key;

	if (!locate_run(runs, stretch, scope, &run, &fleeting) ||
	    !(key = pdx_map_insert(&runs->keys, &run.key, &added)) ||
	    (added && !pdx_vec_push(&found->new_runs, run)))
		return false;
	*number = pdx_map_index(&runs->keys, key);
	if (!fleeting) {
		ways[1] = ways[0];
		ways[0] = (struct recent_run){ words, scope->number, *number };
	}
	return true;
}

/* Returns the first number that is not at hand, or else `end`. */
static __attribute__((noinline)) uint32_t *recall_fast_path(struct recent_run *all, uint32_t scope,
							    const uint8_t *record, size_t start,
							    uint32_t *number, const uint32_t *end)
{
	for (; number < end; record += PDX_BRANCH_RECORD_SIZE) {
		struct pdx_run_addresses words = words_at(record, start, false);
		const struct recent_run *ways = ways_of(all, words, scope);
		/* No processor can predict the way, so it is chosen without a branch. */
		const struct recent_run *recent = ways + (ways[1].words.start == words.start);

		if (PDX_UNLIKELY(!holds(recent, words, scope)))
			break;
		*number++ = recent->number;
	}
	return number;
}

static bool is_unused(const uint8_t *record)
{
	return !(pdx_load64(record) | pdx_load64(record + sizeof(uint64_t)));
}

/* The oldest record ends no run. Those that the processor has not filled are zero, and come last.
 */
static size_t count_runs(struct pdx_cursor records)
{
	size_t count = PDX_MIN(records.left / PDX_BRANCH_RECORD_SIZE, MOST_STRETCH_RUNS + 1);

	while (count && is_unused(records.next + (count - 1) * PDX_BRANCH_RECORD_SIZE))
		count--;
	return count - (count > 0);
}

bool pdx_recorded_runs_find(struct pdx_recorded_runs *runs, struct pdx_stretch *stretch,
			    struct pdx_run_numbers *found)
{
	struct scope *scope = find_scope(runs, stretch);
	const uint8_t *records = stretch->records.next;

	stretch->first_run = (uint32_t)found->numbers.count;
	stretch->run_count = (uint32_t)count_runs(stretch->records);
	if (!pdx_vec_reserve(&found->numbers, found->numbers.count + stretch->run_count + 1))
		return false;
	found->numbers.count += stretch->run_count;

	uint32_t *first = found->numbers.items + stretch->first_run,
		 *end = first + stretch->run_count;

	for (uint32_t *next = first;; next++) {
		next = recall_fast_path(runs->cache->ways, scope->number,
					records + (next - first) * PDX_BRANCH_RECORD_SIZE,
					start_offset(stretch), next, end);
		if (next == end)
			return true;
		if (!recall_slow_path(runs, stretch, scope,
				      records + (next - first) * PDX_BRANCH_RECORD_SIZE, next,
				      found))
			return false;
	}
}

void pdx_recorded_runs_fini(struct pdx_recorded_runs *runs)
{
	pdx_map_fini(&runs->keys);
	free(runs->cache);
}
