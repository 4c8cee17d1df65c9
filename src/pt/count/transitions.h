/*
 * Transitions: what a whole packet does from a given block, worked out once.
 *
 * From a block, the six outcomes of a TNT byte always lead through the same blocks. A transition
 * records where they end and which return addresses they leave on the stack, and counts how often
 * that happened. The fast path is then one table look-up for each packet. The counts reach the
 * blocks and edges only when they are drained, which replays each transition once.
 */
#ifndef PDX_PT_COUNT_TRANSITIONS_H
#define PDX_PT_COUNT_TRANSITIONS_H

#include "base/slots.h"
#include "pt/count/sums.h"
#include "pt/packet/token.h"

/*
 * A block id is a number below 2^24: a block's index plus PDX_PT_FIRST_BLOCK. The numbers below
 * that stand for addresses whose block has yet to be found. An id is stored multiplied by a hashing
 * constant, so that a transition's key takes one addition, and its offset one mask.
 */
typedef uint32_t pdx_pt_block_id;

enum {
	PDX_PT_NOWHERE = 0,
	PDX_PT_FIRST_BLOCK = 128,
	PDX_PT_MOST_BLOCKS = (1 << 24) - PDX_PT_FIRST_BLOCK,
};

static inline pdx_pt_block_id pdx_pt_id_numbered(uint32_t number)
{
	return (number << 8) * PDX_HASH_FACTOR;
}

static inline uint32_t pdx_pt_id_number(pdx_pt_block_id id)
{
	return id * PDX_HASH_INVERSE >> 8;
}

static inline pdx_pt_block_id pdx_pt_id_of(const struct pdx_block *block)
{
	return pdx_pt_id_numbered(PDX_PT_FIRST_BLOCK + block->index);
}

static inline bool pdx_pt_is_block(pdx_pt_block_id id)
{
	return pdx_pt_id_number(id) >= PDX_PT_FIRST_BLOCK;
}

static inline uint32_t pdx_pt_block_index(pdx_pt_block_id id)
{
	return pdx_pt_id_number(id) - PDX_PT_FIRST_BLOCK;
}

enum { PDX_PT_TRANSITION_PUSHES = 3 };

struct pdx_pt_transition {
	uint32_t key;	  /* 0 in a free slot */
	uint32_t repeats; /* its count less one, so that the addition itself tells the first use */
	/*
	 * The block that comes next. Where that varies, since a TIP or an earlier call gives it,
	 * this is instead the block of that last branch.
	 */
	pdx_pt_block_id end;
	union {
		struct {
			uint8_t rest; /* the token of the outcomes that it leaves over */
			bool returns; /* from an earlier call */
		};
		uint16_t rest_or_returns;
	};
	uint8_t push_count;
	uint8_t block_count;
	pdx_pt_block_id pushes[PDX_PT_TRANSITION_PUSHES];
	uint32_t end_offset; /* pdx_pt_block_offset() of `end` */
};

struct pdx_pt_transitions {
	struct pdx_graph *graph;
	struct pdx_pt_sums *sums;
	const struct pdx_pt_config *config;
	struct pdx_pt_transition *slots; /* linear probing, with spare slots instead of a wrap */
	uint32_t slot_mask;
	size_t count;
	struct pdx_pt_transition **touched; /* the transitions whose count is not 0 */
	size_t touched_count;
};

static inline uint32_t pdx_pt_transition_key(pdx_pt_block_id id, unsigned token)
{
	return id + token * PDX_HASH_FACTOR;
}

/*
 * A transition's first slot lies at the sum of these two offsets, in bytes. A look-up waits for the
 * block from the one before, and in this way for nothing else.
 */
static inline uint32_t pdx_pt_block_offset(const struct pdx_pt_transitions *transitions,
					   pdx_pt_block_id id)
{
	return id & transitions->slot_mask;
}

enum { PDX_PT_TOKEN_SLOTS = 1 << 12 };

static inline uint32_t pdx_pt_token_offset(unsigned token)
{
	return token * PDX_HASH_FACTOR &
	       (PDX_PT_TOKEN_SLOTS - 1) * sizeof(struct pdx_pt_transition);
}

/* False if memory ran out. */
bool pdx_pt_transitions_init(struct pdx_pt_transitions *transitions, struct pdx_graph *graph,
			     struct pdx_pt_sums *sums);
void pdx_pt_transitions_fini(struct pdx_pt_transitions *transitions);

/*
 * Works out and adds a transition that is not in the table, which may move the others. False if the
 * way is not plain (it leaves the code, meets a fault or does not fit the token): the stepper must
 * then take it. Also false if memory ran out, which the sums then report.
 */
bool pdx_pt_transitions_learn(struct pdx_pt_transitions *transitions, pdx_pt_block_id id,
			      unsigned token);

/* Moves the transitions' counts to their blocks and edges. They have 32 bits, so do it before they
 * can wrap. */
void pdx_pt_transitions_drain(struct pdx_pt_transitions *transitions);

#endif
