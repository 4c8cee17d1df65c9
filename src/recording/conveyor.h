/*
 * A ring of numbered slots. The reader of a recording fills each in turn, one thread in the
 * background works on it, and the reader then empties it. Either can be held up for a whole ring
 * before the other has to wait. The work sees the machine as it was when the slot was passed on.
 */
#ifndef PDX_RECORDING_CONVEYOR_H
#define PDX_RECORDING_CONVEYOR_H

#include "machine/machine.h"

enum { PDX_CONVEYOR_SLOTS = 16 };

/* Each gets the slots in the order of their filling, and returns false if memory ran out. */
struct pdx_conveyor_steps {
	bool (*work)(void *context, size_t slot);
	bool (*empty)(void *context, size_t slot);
	void *context;
};

struct pdx_conveyor;

/* `threads` counts the caller's. Slot 0 is the first to fill. NULL if memory ran out. */
struct pdx_conveyor *pdx_conveyor_new(struct pdx_machine *machine, unsigned threads,
				      struct pdx_conveyor_steps steps);

/* Finishes the work first. Accepts NULL. */
void pdx_conveyor_free(struct pdx_conveyor *conveyor);

/* Takes the slot that has been filled, and gives the next. */
enum pdx_status pdx_conveyor_pass_on(struct pdx_conveyor *conveyor, size_t *next,
				     struct pdx_error *err);

/* Empties all that have been passed on. */
enum pdx_status pdx_conveyor_drain(struct pdx_conveyor *conveyor, struct pdx_error *err);

#endif
