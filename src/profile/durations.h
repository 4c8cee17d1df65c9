/*
 * How long the calls of one function took. A call lasts for as long as the function is on the
 * stack: calls within it by recursion are part of it, and a tail call ends it.
 */
#ifndef PDX_PROFILE_DURATIONS_H
#define PDX_PROFILE_DURATIONS_H

#include "base/map.h"
#include "base/ranges.h"

enum { PDX_MOST_SLOWEST_CALLS = 100 };

/* In nanoseconds. */
struct pdx_timed_call {
	int32_t pid, tid;
	uint64_t time; /* of its entry */
	uint64_t duration, off_cpu;
	struct pdx_range listed; /* the times at which a listing has all of it */
};

/* The calls that took this long in all, and those that were on a CPU for this long. */
struct pdx_duration {
	uint64_t key;
	uint64_t calls, calls_on_cpu;
};

/* Zeroed, no calls were timed. */
struct pdx_durations {
	bool timed;
	bool off_cpu_known;  /* else every off_cpu is 0 */
	uint64_t resolution; /* the mean time between timing packets */
	uint64_t calls;
	uint64_t cut; /* by the start, the end, a loss or a filter; these are in nothing else */
	uint64_t total, off_cpu;
	struct pdx_map lengths;			/* of struct pdx_duration; sorted when finished */
	PDX_VEC(struct pdx_timed_call) slowest; /* the slowest first, then the earliest */
};

/* False if memory ran out. */
bool pdx_durations_add(struct pdx_durations *durations, const struct pdx_timed_call *call);

/* No call can be added afterwards. */
void pdx_durations_finish(struct pdx_durations *durations);

/* The least length that this many hundredths of the calls do not exceed. There must be a call. */
uint64_t pdx_durations_percentile(const struct pdx_durations *durations, unsigned percent,
				  bool on_cpu);

void pdx_durations_fini(struct pdx_durations *durations);

#endif
