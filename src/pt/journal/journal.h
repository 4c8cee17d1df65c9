/*
 * A trace as a journal: all that ran, in order, in about a word for each packet.
 *
 * Worker threads each turn a segment into words, with the ordered walker for all that is unusual.
 * One reader then takes the words of all streams in time order. So it sees each thread's flow
 * whole, and keeps call stacks and durations without decoding anything.
 * The words do not depend on the number of threads, but for the numbers that moves get.
 */
#ifndef PDX_PT_JOURNAL_JOURNAL_H
#define PDX_PT_JOURNAL_JOURNAL_H

#include "base/pool.h"
#include "pt/journal/moves.h"
#include "pt/ordered/flow.h"

/*
 * A word is the number of a move, which ran, with the first three of these flags. They tell the
 * reader what to expect before it has looked the move up.
 */
#define PDX_PT_OPEN (UINT32_C(1) << 28)	   /* its last branch leads to the next move's start */
#define PDX_PT_RETURNS (UINT32_C(1) << 29) /* that branch is a return */
#define PDX_PT_CALLS (UINT32_C(1) << 30)   /* it makes a call that it does not return from */
#define PDX_PT_PACE (UINT32_C(1) << 31)	   /* it is no move, but starts a pace */

static inline uint32_t pdx_pt_word_move(uint32_t word)
{
	return word % PDX_PT_MOST_MOVES;
}

/* The words of a pace: what the moves up to the next one took, between two timing packets. */
enum {
	PDX_PT_PACE_INSTRUCTIONS, /* at least 1; with PDX_PT_PACE */
	PDX_PT_PACE_CYCLES,
	PDX_PT_PACE_NANOSECONDS,
	PDX_PT_PACE_WORDS,
};

/* Words of one thread, for which tracing did not stop. None ends in an open move. */
struct pdx_pt_stretch {
	const struct pdx_task *task;
	uint64_t time;	   /* at its start, or PDX_NO_TIME */
	size_t first, end; /* among the words */
	bool selected;	   /* by the request's times */

	/* It starts with an error, a transaction or an abort; else the kind is a tick. */
	uint8_t kind, detail;
	uint16_t flags;
};

struct pdx_pt_journal_request {
	const struct pdx_pt_trace *trace;
	const struct pdx_machine *machine; /* with every record applied */
	struct pdx_resolver *resolver;
	struct pdx_pt_moves *moves;
	unsigned threads;
	struct pdx_progress progress;

	bool paced;			/* every stretch starts with a pace; else there is none */
	const struct pdx_ranges *times; /* an empty list selects all */
	bool from_start;		/* also give all that precedes those times */

	/* Both are called by one thread. The moves' lengths last until `finish` has returned. */
	enum pdx_status (*take)(void *context, const struct pdx_pt_stretch *stretch, size_t stream,
				const uint32_t *words, struct pdx_error *err);
	enum pdx_status (*finish)(void *context, struct pdx_error *err);
	void *context;
};

/* Damage to the trace is no failure: it is added to `damage`. */
enum pdx_status pdx_pt_read_journal(const struct pdx_pt_journal_request *request,
				    struct pdx_pt_damage *damage, struct pdx_error *err);

#endif
