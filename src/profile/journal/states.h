/*
 * Where a thread stands, as a number. A state holds the top frame and a summary of the callers, and
 * the thread keeps the states to which it will return. So recursion makes no more states than the
 * profile has stacks. Frames change by the rules of recording/calls.h, and by no others.
 *
 * A failure sets out_of_memory, and leaves a state that does no harm.
 */
#ifndef PDX_PROFILE_JOURNAL_STATES_H
#define PDX_PROFILE_JOURNAL_STATES_H

#include "profile/build/counter.h"
#include "profile/journal/outlines.h"
#include "pt/journal/journal.h"
#include "pt/journal/strides.h"
#include "recording/calls.h"

/* What some frames amount to: 1 + the counter's stack, or 0 for none, with these flags. */
typedef uint32_t pdx_callers;

#define PDX_CALLERS_CUT (UINT32_C(1) << 31)   /* the profile has no room for all of them */
#define PDX_CALLERS_TIMED (UINT32_C(1) << 30) /* the timed function is among them */
#define PDX_CALLERS_STACK (PDX_CALLERS_TIMED - 1)

/* 1 + an index, multiplied by PDX_HASH_FACTOR. */
typedef uint32_t pdx_state_id;

struct pdx_state {
	uint32_t context; /* the counter's, or PDX_FILTERED_OUT */
	pdx_callers callers;
	uint32_t site, return_to, entry; /* the top frame's places; no site if there is no frame */
	bool system, handled, outside, astray; /* as in recording/calls.h */
	uint32_t timed_below;		       /* PDX_CALLERS_TIMED without the top frame */
};

struct pdx_standing {
	pdx_state_id state;
	PDX_VEC(pdx_state_id) saved; /* one for each frame: the state below it */
	size_t transaction_depth;
};

struct pdx_states {
	struct pdx_counter *counter;
	struct pdx_outlines *outlines;
	bool stacks, edges;
	bool by_function; /* the start of a function stands for all of it */
	struct pdx_map known;
	struct pdx_calls calls;
	bool out_of_memory;
};

void pdx_states_init(struct pdx_states *states, struct pdx_counter *counter,
		     struct pdx_outlines *outlines);
void pdx_states_fini(struct pdx_states *states);

/* It lasts until the next state is made. */
const struct pdx_state *pdx_state_at(const struct pdx_map *known, pdx_state_id id);
pdx_state_id pdx_state_number(struct pdx_states *states, const struct pdx_state *state);

/* The thread that runs a stretch, with its own `cookie`. NULL if memory ran out. */
struct pdx_call_stack *pdx_states_find_thread(struct pdx_states *states,
					      const struct pdx_pt_stretch *stretch, size_t stream);

/* Does what the start of that stretch does. `lost` says that the thread's frames are void. */
void pdx_states_begin_stretch(struct pdx_states *states, struct pdx_standing *standing,
			      const struct pdx_pt_stretch *stretch, uint32_t context, bool lost);

/* What a move does to a standing. */
struct pdx_change {
	pdx_state_id next;
	pdx_state_id saved[PDX_PT_STRIDE_PUSHES];
	int8_t depth;	 /* the number of those; -1 if the next state is the last one saved */
	bool repeatable; /* it depends on the state alone; else the saved ones have been changed */
	bool breaks;	 /* frames end although they have not returned */
};

/* Gives each step its callers, too. */
struct pdx_change pdx_states_move(struct pdx_states *states, struct pdx_standing *standing,
				  const struct pdx_pt_stretch *stretch, size_t stream,
				  const struct pdx_outline *outline, pdx_callers *callers);

/* Forgets every state. Until *old is finished, pdx_states_keep() renumbers a standing's. */
void pdx_states_forget(struct pdx_states *states, struct pdx_map *old);
void pdx_states_keep(struct pdx_states *states, const struct pdx_map *old,
		     struct pdx_standing *standing);

#endif
