/*
 * Moves: short pieces of the flow, in image addresses. A journal names them by number, and each has
 * one number however many threads and processes meet it.
 */
#ifndef PDX_PT_JOURNAL_MOVES_H
#define PDX_PT_JOURNAL_MOVES_H

#include <pthread.h>

#include "code/graph.h"

/* Without a binary the address is as recorded, or 0 for none. */
struct pdx_pt_place {
	const struct pdx_binary *binary;
	uint64_t address;
};

/* Some instructions that follow each other, or none, and then perhaps a branch. */
struct pdx_pt_step {
	struct pdx_pt_place at;
	const uint8_t *lengths; /* of the instructions */
	uint8_t count;
	bool branches;	/* to the next step: by the last instruction, or from `at` if there is none
			 */
	uint8_t branch; /* enum pdx_branch_kind */
	uint8_t branch_length;
	uint16_t flags; /* of the branch, as in struct pdx_pt_event */
};

/* If its last step branches, the move is open: the target is where the next move starts. */
struct pdx_pt_move {
	uint16_t step_count;
	uint8_t bits;
	struct pdx_pt_step steps[];
};

enum { PDX_PT_MOST_STEPS = 64, PDX_PT_MOST_MOVES = 1 << 28 };

/* Any thread may use it. */
struct pdx_pt_moves {
	pthread_mutex_t lock;
	struct pdx_map known;
	struct pdx_arena arena;
};

void pdx_pt_moves_init(struct pdx_pt_moves *moves);
void pdx_pt_moves_fini(struct pdx_pt_moves *moves);

/* It lasts as long as the moves, and the graph from which its lengths came. */
const struct pdx_pt_move *pdx_pt_move_at(struct pdx_pt_moves *moves, uint32_t number);

/* One thread's way to the moves, which takes the lock only for one that is new to it. */
struct pdx_pt_move_cache {
	struct pdx_pt_moves *moves;
	struct pdx_map known; /* finish it with pdx_map_fini() */
};

struct pdx_pt_move_cache pdx_pt_move_cache(struct pdx_pt_moves *moves);

/*
 * Gives some steps their number. `token` tells apart those that have the same ends and size. False
 * if memory ran out.
 */
bool pdx_pt_move_number(struct pdx_pt_move_cache *cache, const struct pdx_pt_step *steps,
			unsigned count, unsigned bits, unsigned token, uint32_t *number);

#endif
