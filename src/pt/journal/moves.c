#include "pt/journal/moves.h"

struct known_move {
	struct move_key {
		struct pdx_pt_place first, last;
		uint16_t flags, insn_count;
		uint8_t bits, token, branch, branch_length;
	} key;
	union {
		const struct pdx_pt_move *move; /* in the table */
		uint32_t number;		/* in a cache */
	};
};

void pdx_pt_moves_init(struct pdx_pt_moves *moves)
{
	*moves = (struct pdx_pt_moves){ .lock = PTHREAD_MUTEX_INITIALIZER,
					.known = PDX_MAP(struct known_move) };
}

void pdx_pt_moves_fini(struct pdx_pt_moves *moves)
{
	pdx_map_fini(&moves->known);
	pdx_arena_fini(&moves->arena);
}

const struct pdx_pt_move *pdx_pt_move_at(struct pdx_pt_moves *moves, uint32_t number)
{
	pthread_mutex_lock(&moves->lock);

	const struct known_move *known = pdx_map_at(&moves->known, number);
	const struct pdx_pt_move *move = known->move;

	pthread_mutex_unlock(&moves->lock);
	return move;
}

struct pdx_pt_move_cache pdx_pt_move_cache(struct pdx_pt_moves *moves)
{
	return (struct pdx_pt_move_cache){ moves, PDX_MAP(struct known_move) };
}

static bool enter(struct pdx_pt_moves *moves, struct known_move *cached,
		  const struct pdx_pt_step *steps, unsigned count)
{
	struct known_move *known = pdx_map_insert(&moves->known, &cached->key, NULL);

	if (!known || moves->known.count > PDX_PT_MOST_MOVES)
		return false;
	cached->number = pdx_map_index(&moves->known, known);
	if (known->move)
		return true;

	struct pdx_pt_move *move =
		pdx_arena_alloc(&moves->arena, 1, sizeof(*move) + count * sizeof(*steps));

	if (!move)
		return false;
	move->step_count = (uint16_t)count;
	move->bits = cached->key.bits;
	memcpy(move->steps, steps, count * sizeof(*steps));
	known->move = move;
	return true;
}

bool pdx_pt_move_number(struct pdx_pt_move_cache *cache, const struct pdx_pt_step *steps,
			unsigned count, unsigned bits, unsigned token, uint32_t *number)
{
	struct move_key key = { .first = steps->at,
				.last = steps[count - 1].at,
				.flags = steps->flags,
				.bits = (uint8_t)bits,
				.token = (uint8_t)token,
				.branch = steps->branch,
				.branch_length = steps->branch_length };
	bool added, entered = true;

	for (unsigned i = 0; i < count; i++)
		key.insn_count += steps[i].count;

	struct known_move *cached = pdx_map_insert(&cache->known, &key, &added);

	if (!cached)
		return false;
	if (added) {
		pthread_mutex_lock(&cache->moves->lock);
		entered = enter(cache->moves, cached, steps, count);
		pthread_mutex_unlock(&cache->moves->lock);
	}
	*number = cached->number;
	return entered;
}
