/*
 * What each word does in each state, worked out once, and how often and for how long it came.
 * Draining hands that to the counter, and so visits each pair once however often it ran.
 */
#ifndef PDX_PROFILE_JOURNAL_TALLIES_H
#define PDX_PROFILE_JOURNAL_TALLIES_H

#include "profile/journal/states.h"

/* Cycles and nanoseconds are shared out with this many bits after the point. */
enum { PDX_PACE_FRACTION = 22 };

/* Drain before the cycles or the nanoseconds since the last time pass this, or the words that. */
#define PDX_MOST_UNDRAINED_TIME (UINT64_C(1) << (63 - PDX_PACE_FRACTION))
#define PDX_MOST_UNDRAINED_WORDS (UINT64_C(1) << 31)

enum { PDX_OUTSIDE_TIMED = 1, PDX_INSIDE_TIMED = 2 };

/*
 * A move; or with `from`, only the open branch that leads from that word to the move. That is also
 * marked in `word`, so that the look-up of a move need not compare `from`.
 */
struct pdx_tally_key {
	pdx_state_id state; /* 0 in a free slot */
	uint32_t word, from;
};

static inline struct pdx_tally_key pdx_tally_key(pdx_state_id state, uint32_t word, uint32_t from)
{
	return (struct pdx_tally_key){ state, from ? word | PDX_PT_PACE : word, from };
}

struct pdx_tally_slot {
	struct pdx_tally_key key;
	pdx_state_id next; /* these three as in struct pdx_change */
	union {
		pdx_state_id saved[PDX_PT_STRIDE_PUSHES];
		/*
		 * Most open branches are returns to the top frame, or jumps within a function.
		 * Unless they are counted or timed, those need no slot of their own. An open move
		 * that keeps its state tells here the `at` of such a return's landing, or the
		 * `function` of such a jump's; else this is PDX_NO_PLACE.
		 */
		uint32_t usual_landing;
	};
	int32_t depth : 8;
	uint32_t tally : 23;
	uint32_t changes_state : 1;
	uint32_t count;
};

struct pdx_tally {
	uint64_t cycles, nanoseconds; /* of each of its instructions, in fractions */
	uint16_t insn_count;
	uint8_t sides;	/* of the timed function, on which its steps lie */
	uint32_t count; /* without that in its slot */
	const struct pdx_outline *outline;
	uint32_t context;
	uint32_t first_callers; /* of its steps */
};

struct pdx_tallies {
	struct pdx_tally_slot *slots; /* linear probing */
	uint32_t mask;		      /* from a hash to the offset of its first slot, in bytes */
	size_t used_slots;
	PDX_VEC(struct pdx_tally) list; /* in the order of their first runs */
	PDX_VEC(pdx_callers) callers;
	struct pdx_arena arrivals; /* their outlines */
};

static inline struct pdx_tally_slot *pdx_tally_probe(struct pdx_tally_slot *slots, uint32_t mask,
						     struct pdx_tally_key key, bool gives_free)
{
	uint32_t words = (key.word + key.from * PDX_HASH_FACTOR) * PDX_OTHER_HASH_FACTOR;

	for (uint32_t offset = key.state + (words >> 7);; offset += sizeof(*slots)) {
		struct pdx_tally_slot *slot = (void *)((char *)slots + (offset & mask));

		if (PDX_LIKELY(slot->key.state == key.state) &&
		    PDX_LIKELY(slot->key.word == key.word) &&
		    PDX_LIKELY(!key.from || slot->key.from == key.from))
			return slot;
		if (!slot->key.state)
			return gives_free ? slot : NULL;
	}
}

/* The key's slot, or NULL. */
static inline struct pdx_tally_slot *pdx_tally_find(struct pdx_tally_slot *slots, uint32_t mask,
						    struct pdx_tally_key key)
{
	return pdx_tally_probe(slots, mask, key, false);
}

/* False if memory ran out; they must still be finished. */
bool pdx_tallies_init(struct pdx_tallies *tallies);
void pdx_tallies_fini(struct pdx_tallies *tallies);

bool pdx_tallies_are_full(const struct pdx_tallies *tallies);

/* A word that has no slot yet, in the thread that runs a stretch. */
struct pdx_lesson {
	struct pdx_standing *standing;
	const struct pdx_pt_stretch *stretch;
	size_t stream;
	struct pdx_tally_key key;

	struct pdx_tally_slot once; /* stands for the slot where the change is not repeatable */
	bool breaks;		    /* as in struct pdx_change */
};

/* Returns the slot, which is yet to be counted and followed. NULL if memory ran out. */
struct pdx_tally_slot *pdx_tallies_learn(struct pdx_tallies *tallies, struct pdx_states *states,
					 struct pdx_lesson *lesson);

static inline bool pdx_step_is_timed(const struct pdx_outlines *outlines,
				     const struct pdx_outline_step *step, pdx_callers callers)
{
	return callers & PDX_CALLERS_TIMED || pdx_place_at(outlines, step->at)->timed;
}

/* Moves every count to its tally, and frees the slots. */
void pdx_tallies_gather(struct pdx_tallies *tallies);

/* Removes the gathered tallies. */
void pdx_tallies_clear(struct pdx_tallies *tallies);

#endif
