/*
 * Each thread's call stack, rebuilt from the branches of a trace.
 *
 * A trace holds no stack pointer, so frames end by these rules, which keep the nesting sound:
 *  - a return ends every frame down to the one that it returns from;
 *  - a jump to the start of another function is a tail call, and replaces the top frame;
 *  - a jump or a return into the middle of a caller (longjmp, an exception) ends the frames above;
 *  - a signal handler runs in the frame of the system call or interrupt that led to it;
 *  - where trace is lost, the thread's frames end, since nothing is known about them any more.
 */
#ifndef PDX_RECORDING_CALLS_H
#define PDX_RECORDING_CALLS_H

#include "pt/ordered/flow.h"
#include "recording/addresses.h"

enum {
	PDX_MOST_CALL_DEPTH = 1 << 16, /* a stack that grows past it starts afresh */
	PDX_MOST_UNWOUND = 1 << 10,    /* frames searched for the target of one branch */
};

struct pdx_call {
	uint64_t site; /* the calling instruction, or the interrupted one */
	uint64_t return_ip;
	uint64_t entry;	 /* where the callee starts; 0 if that is not traced */
	bool system;	 /* a system call, an interrupt or an exception */
	bool handled;	 /* its signal handler has returned */
	uint32_t cookie; /* for the user: 0 at first, and kept across tail calls */
};

struct pdx_call_stack {
	PDX_VEC(struct pdx_call) frames; /* the outermost first */

	/*
	 * What the thread's latest event did: it ended frames, then it may have begun the top one.
	 */
	size_t ended;
	bool begun;
	bool searched; /* the top frame was not enough to tell what to do */

	uint64_t breaks; /* changes when the frames are lost: to an error, a gap or an exec */

	const struct pdx_space *space;
	size_t transaction_depth;
	bool outside; /* the top frame runs code that is not traced */
	bool astray;  /* the thread went into code that cannot be followed */
	size_t stream;
	uint64_t gaps;	 /* in that stream, when the thread was last seen there */
	uint32_t cookie; /* for the user: 0 at first */
};

/* Zeroed but for its addresses, or else its `name`, it is empty. */
struct pdx_calls {
	struct pdx_address_cache *addresses;
	/* For events that have, in place of each address, a number that stands for it. */
	const struct pdx_resolved_address *(*name)(const void *context, uint64_t number);
	const void *context;

	struct pdx_map stacks;
	PDX_VEC(uint64_t) gaps; /* so far in each stream */
	const struct pdx_task *latest_task;
	struct pdx_call_stack *latest;
};

/* Whether an error says only that the thread is in code that cannot be followed. */
static inline bool pdx_error_leads_astray(enum pdx_pt_trouble trouble, unsigned flags)
{
	return trouble == PDX_PT_TROUBLE_NO_CALL ||
	       (trouble == PDX_PT_TROUBLE_NO_CODE && !(flags & PDX_PT_GUEST));
}

/* The kinds of event that change a stack. */
#define PDX_CALLS_WANTED \
	(PDX_PT_WANT(PDX_PT_EVENT_BRANCH) | PDX_PT_WANT(PDX_PT_EVENT_TRANSACTION) | \
	 PDX_PT_WANT(PDX_PT_EVENT_ERROR))

/*
 * Takes the events of all streams in time order, each with the index of its stream. Returns the
 * stack of the event's thread after it, which lasts until the next call; NULL if memory ran out.
 */
struct pdx_call_stack *pdx_calls_take(struct pdx_calls *calls, const struct pdx_pt_event *event,
				      size_t stream);

void pdx_calls_fini(struct pdx_calls *calls);

#endif
