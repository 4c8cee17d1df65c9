/* The reader of a journal: one look-up for each word, in the state of the thread that runs it. */
#ifndef PDX_PROFILE_JOURNAL_READER_H
#define PDX_PROFILE_JOURNAL_READER_H

#include "profile/journal/absences.h"
#include "profile/journal/stopwatch.h"

struct pdx_read_thread {
	struct pdx_standing standing;
	uint64_t breaks; /* of its call stack, when it was last seen */
	struct pdx_absence absence;
	struct pdx_stopwatch watch;
};

/* The present pace. Instructions are those of the whole journal so far. */
struct pdx_read_pace {
	const uint32_t *words;
	uint64_t first_insn;
	uint64_t end;			 /* its time */
	uint64_t cycle_rate, time_rate;	 /* fractions for each instruction */
	uint64_t cycles_over, time_over; /* what the divisions have left */
	uint64_t count;			 /* of paces that have taken time so far */
	uint64_t nanoseconds;		 /* in them */
};

struct pdx_journal_reader {
	struct pdx_counter *counter;
	bool paced;
	bool timed;	     /* the trace has times */
	uint32_t open_flag;  /* PDX_PT_OPEN; or 0 if it does not matter where branches go */
	uint64_t leeway;     /* by which a listing's times can differ */
	bool shows_activity; /* a consumer takes instructions */

	struct pdx_outlines outlines;
	struct pdx_states states;
	struct pdx_tallies tallies;
	struct pdx_drain drain;
	struct pdx_absences absences;
	PDX_VEC(struct pdx_read_thread) threads;

	struct pdx_read_pace pace;
	uint64_t instructions;
	uint64_t undrained_words, undrained_time; /* the second holds cycles too */
	uint64_t shown_instructions, shown_time;  /* to those consumers */
};

/* These two are the functions of a struct pdx_pt_journal_request, with a reader for context. */
enum pdx_status pdx_journal_take(void *context, const struct pdx_pt_stretch *stretch, size_t stream,
				 const uint32_t *words, struct pdx_error *err);
enum pdx_status pdx_journal_finish(void *context, struct pdx_error *err);

#endif
