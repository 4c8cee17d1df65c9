/*
 * The time for which a thread is absent from the trace. Its context switches divide that into
 * waits, and time on a CPU in code that is not traced. Both go to where it left the trace.
 */
#ifndef PDX_PROFILE_JOURNAL_ABSENCES_H
#define PDX_PROFILE_JOURNAL_ABSENCES_H

#include "profile/journal/drain.h"

struct pdx_absences {
	const struct pdx_drain *drain;
	const struct pdx_ranges *times;
	bool has_switches;
	PDX_VEC(struct pdx_wait_interval) waits; /* by thread, then by time */
	struct pdx_wait_gaps gaps;
	struct pdx_amount unplaced; /* waits */
	uint64_t untold;	    /* selected nanoseconds that no switch explains */
};

/* One thread's. Zeroed but for its tid, it has not been seen. */
struct pdx_absence {
	int32_t tid;
	bool seen;
	bool placed; /* nothing of its trace has been lost since it left */
	struct pdx_position position;
	uint64_t time;
	size_t next_wait;
	uint64_t off_cpu; /* so far, between its stretches */
	bool doubtful;	  /* the latest absence may have held more */
};

/* Makes a pass over the records. */
enum pdx_status pdx_absences_read(struct pdx_absences *absences, struct pdx_error *err);

/* The thread is back at this time, in this context. */
enum pdx_status pdx_absence_end(struct pdx_absences *absences, struct pdx_absence *absence,
				uint32_t context, uint64_t time, struct pdx_error *err);

/* Counts the waits after its last stretch. */
enum pdx_status pdx_absence_finish(struct pdx_absences *absences, struct pdx_absence *absence,
				   struct pdx_error *err);

#endif
