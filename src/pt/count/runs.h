/*
 * Runs: what a whole packet does from a given block, worked out once.
 *
 * From a block, the six outcomes of a TNT byte always lead through the same blocks. A run records
 * where they end and which return addresses they leave on the stack, and counts how often that
 * happened. The counting walker's hot loop is then one table look-up for each packet; the counts
 * reach the blocks only when they are drained.
 */
#ifndef PDX_PT_COUNT_RUNS_H
#define PDX_PT_COUNT_RUNS_H

#include "pt/count/sums.h"

/*
 * A place is a number from 0 to 2^24, kept multiplied by a hashing constant, so that adding a
 * token's product gives a run's key, and masking that gives the offset of its slot. The low numbers
 * are the walker's own, and the rest are blocks.
 */
typedef uint32_t pdx_pt_place;

#define PDX_PT_HASH UINT32_C(0x9e3779b1)
#define PDX_PT_UNHASH UINT32_C(0x0e8b2f51) /* its inverse modulo 2^32 */

enum {
	PDX_PT_NOWHERE = 0,
	PDX_PT_FIRST_BLOCK = 128,
	PDX_PT_MOST_BLOCKS = (1 << 24) - PDX_PT_FIRST_BLOCK,
};

static inline pdx_pt_place pdx_pt_place_numbered(uint32_t number)
{
	return (number << 8) * PDX_PT_HASH;
}

static inline uint32_t pdx_pt_place_number(pdx_pt_place place)
{
	return place * PDX_PT_UNHASH >> 8;
}

static inline pdx_pt_place pdx_pt_place_of(const struct pdx_block *block)
{
	return pdx_pt_place_numbered(PDX_PT_FIRST_BLOCK + block->index);
}

static inline bool pdx_pt_is_block(pdx_pt_place place)
{
	return pdx_pt_place_number(place) >= PDX_PT_FIRST_BLOCK;
}

static inline uint32_t pdx_pt_block_index(pdx_pt_place place)
{
	return pdx_pt_place_number(place) - PDX_PT_FIRST_BLOCK;
}

/* A token is a short TNT packet's byte, or one of these. */
enum { PDX_PT_NO_TOKEN = 0, PDX_PT_TIP_TOKEN = 1 };

enum { PDX_PT_RUN_PUSHES = 4 };

struct pdx_pt_run {
	uint32_t key; /* 0 in a free slot */
	uint32_t count;
	/*
	 * The block that comes next. Where that varies, since a TIP or an earlier call gives it,
	 * this is instead the block of that last branch.
	 */
	pdx_pt_place end;
	int8_t stack_change; /* the number of pushes; -1 if it returns from an earlier call */
	uint8_t rest;	     /* the token of the outcomes that it leaves over */
	uint8_t block_count;
	pdx_pt_place pushes[PDX_PT_RUN_PUSHES];
};

struct pdx_pt_runs {
	struct pdx_graph *graph;
	struct pdx_pt_sums *sums;
	struct pdx_pt_run *slots; /* linear probing, with spare slots instead of a wrap */
	uint32_t slot_mask;	  /* from a key to the offset of its first slot, in bytes */
	size_t count;
	struct pdx_pt_run **touched; /* the runs whose count is not 0 */
	size_t touched_count;
};

static inline uint32_t pdx_pt_run_key(pdx_pt_place place, unsigned token)
{
	return place + token * PDX_PT_HASH;
}

static inline struct pdx_pt_run *pdx_pt_first_slot(struct pdx_pt_run *slots, uint32_t slot_mask,
						   uint32_t key)
{
	return (void *)((char *)slots + (key & slot_mask));
}

/* False if memory ran out. */
bool pdx_pt_runs_init(struct pdx_pt_runs *runs, struct pdx_graph *graph, struct pdx_pt_sums *sums);
void pdx_pt_runs_fini(struct pdx_pt_runs *runs);

/*
 * Works out and adds a run that is not in the table, which may move the others. False if the way
 * is not plain (it leaves the code, meets a fault or does not fit the token) or memory ran out:
 * the walker then takes it one branch at a time.
 */
bool pdx_pt_runs_learn(struct pdx_pt_runs *runs, pdx_pt_place place, unsigned token);

/* Moves the runs' counts to their blocks and edges. They have 32 bits, so do it before they can
 * wrap. */
void pdx_pt_runs_drain(struct pdx_pt_runs *runs);

#endif
