#include "profile/build/recorded_runs.h"

enum { BUCKET_BITS = 15, RECENT_SCOPES = 1 << 8, CACHE_LINE = 64, MEAN_INSN_LENGTH = 4 };

/* The circumstances under which recorded addresses keep their meaning. */
struct scope {
	const void *space;
	uint64_t generation, since, until;
	uint32_t context, event;
	uint32_t number; /* never 0 */
};

/* As the records have them, in the file's byte order. */
struct run_words {
	uint64_t start, end, target;
};

struct recent_run {
	struct run_words words;
	uint32_t scope, number;
};

struct pdx_run_cache {
	struct bucket {
		_Alignas(CACHE_LINE) struct recent_run ways[2];
	} buckets[1 << BUCKET_BITS];
	struct scope scopes[RECENT_SCOPES];
	uint32_t last_scope;
};

/* NULL if memory ran out. */
static struct scope *find_scope(struct pdx_recorded_runs *runs, const struct pdx_stretch *stretch)
{
	struct scope wanted = { .space = pdx_address_space(stretch->task),
				.generation = runs->addresses->generation,
				.until = UINT64_MAX,
				.context = stretch->context,
				.event = stretch->event };
	struct pdx_run_cache *cache = runs->cache;

	if (PDX_UNLIKELY(!cache || cache->last_scope == UINT32_MAX)) {
		if (!cache && !(cache = runs->cache = aligned_alloc(CACHE_LINE, sizeof(*cache))))
			return NULL;
		memset(cache, 0, sizeof(*cache));
	}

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

/* NULL if memory ran out. */
static struct pdx_recorded_run *find_run(struct pdx_recorded_runs *runs,
					 const struct pdx_stretch *stretch, struct scope *scope,
					 struct run_words ips)
{
	const uint64_t in_turn[] = { ips.target, ips.end, ips.start };
	struct pdx_image_address at[PDX_COUNT(in_turn)];
	const struct pdx_region *region = NULL;
	bool added;

	for (size_t i = 0; i < PDX_COUNT(in_turn); i++) {
		if (!(region && pdx_region_holds(region, in_turn[i], stretch->moment)) &&
		    !(region = pdx_resolve_region(runs->addresses, stretch->task, in_turn[i],
						  stretch->moment)))
			return NULL;
		at[i] = pdx_region_address(region, in_turn[i]);
		scope->since = PDX_MAX(scope->since, region->since);
		scope->until = PDX_MIN(scope->until, region->until);
	}
	if (!runs->all.entry_size)
		runs->all = PDX_MAP(struct pdx_recorded_run);

	struct pdx_run_key key = { at[2], at[1], at[0], scope->context, scope->event };
	struct pdx_recorded_run *run = pdx_map_insert(&runs->all, &key, &added);

	if (!run || !added)
		return run;
	if (!pdx_straight_run_follow(&run->code, &runs->graph, region, ips.start, ips.end,
				     ips.target))
		return NULL;
	if (run->code.verdict == PDX_RUN_NO_CODE) {
		run->code.insns = (uint32_t)(ips.end - ips.start) / MEAN_INSN_LENGTH + 1;
		run->code.branches = 1;
	}
	return run;
}

static inline size_t start_offset(const struct pdx_stretch *stretch)
{
	return stretch->filtered ? 0 : PDX_BRANCH_RECORD_SIZE + sizeof(uint64_t);
}

static inline struct run_words words_at(const uint8_t *record, size_t start, bool swap)
{
	return (struct run_words){ pdx_get64(record + start, swap), pdx_get64(record, swap),
				   pdx_get64(record + sizeof(uint64_t), swap) };
}

static inline bool holds(const struct recent_run *recent, struct run_words words, uint32_t scope)
{
	return recent->words.start == words.start && recent->words.end == words.end &&
	       recent->words.target == words.target && recent->scope == scope;
}

/* NULL if memory ran out. */
static __attribute__((noinline)) const struct recent_run *
recall_slow_path(struct pdx_recorded_runs *runs, const struct pdx_stretch *stretch,
		 struct scope *scope, const uint8_t *record, struct recent_run ways[2])
{
	struct run_words words = words_at(record, start_offset(stretch), false);

	if (holds(ways, words, scope->number))
		return ways;

	const struct pdx_recorded_run *run =
		find_run(runs, stretch, scope,
			 words_at(record, start_offset(stretch), stretch->records.swap));

	if (!run)
		return NULL;
	ways[1] = ways[0];
	ways[0] = (struct recent_run){ words, scope->number, pdx_map_index(&runs->all, run) };
	return ways;
}

static inline uint64_t rotate(uint64_t word, unsigned bits)
{
	return word << bits | word >> (64 - bits);
}

static inline struct recent_run *ways_of(struct bucket *buckets, struct run_words words,
					 uint32_t scope)
{
	uint64_t mixed = (words.start + rotate(words.end, 15)) ^ rotate(words.target + scope, 31);

	return buckets[mixed * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS)].ways;
}

/*
 * Unused records are zero, and the oldest ends no run. The buckets are asked for at once, so that
 * their cache misses overlap.
 */
static __attribute__((noinline)) size_t fetch_buckets(struct bucket *buckets,
						      const struct pdx_stretch *stretch,
						      uint32_t scope, struct recent_run **ways)
{
	const uint8_t *record = stretch->records.next;
	size_t most =
		PDX_MIN(stretch->records.left / PDX_BRANCH_RECORD_SIZE - 1, PDX_MOST_STRETCH_RUNS);
	size_t start = start_offset(stretch), count = 0;

	for (; count < most; count++, record += PDX_BRANCH_RECORD_SIZE) {
		const uint8_t *earlier = record + PDX_BRANCH_RECORD_SIZE;

		if (PDX_UNLIKELY(!pdx_load64(earlier) && !pdx_load64(earlier + sizeof(uint64_t))))
			break;
		ways[count] = ways_of(buckets, words_at(record, start, false), scope);
		__builtin_prefetch(ways[count]);
	}
	return count;
}

/* Returns the first run from `at` on that is not at hand, or else the count. */
static __attribute__((noinline)) size_t recall_fast_path(const struct pdx_stretch *stretch,
							 struct pdx_run_numbers *found,
							 uint32_t scope,
							 struct recent_run *const *ways, size_t at)
{
	const uint8_t *record = stretch->records.next + at * PDX_BRANCH_RECORD_SIZE;
	const size_t start = start_offset(stretch), count = found->count;

	for (; at < count; at++, record += PDX_BRANCH_RECORD_SIZE) {
		struct run_words words = words_at(record, start, false);
		/* No processor can predict the way, so it is chosen without a branch. */
		const struct recent_run *recent =
			ways[at] + (ways[at][1].words.start == words.start);

		if (PDX_UNLIKELY(!holds(recent, words, scope)))
			break;
		found->items[at] = recent->number;
	}
	return at;
}

bool pdx_recorded_runs_find(struct pdx_recorded_runs *runs, const struct pdx_stretch *stretch,
			    struct pdx_run_numbers *found)
{
	struct recent_run *ways[PDX_MOST_STRETCH_RUNS];
	struct scope *scope = find_scope(runs, stretch);

	found->count = 0;
	if (!scope || stretch->records.left < PDX_BRANCH_RECORD_SIZE)
		return scope;
	found->count = fetch_buckets(runs->cache->buckets, stretch, scope->number, ways);
	for (size_t at = 0;
	     (at = recall_fast_path(stretch, found, scope->number, ways, at)) < found->count;
	     at++) {
		const struct recent_run *recent = recall_slow_path(
			runs, stretch, scope, stretch->records.next + at * PDX_BRANCH_RECORD_SIZE,
			ways[at]);

		if (!recent)
			return false;
		found->items[at] = recent->number;
	}
	return true;
}

void pdx_recorded_runs_fini(struct pdx_recorded_runs *runs)
{
	pdx_graph_fini(&runs->graph);
	pdx_map_fini(&runs->all);
	free(runs->cache);
}
