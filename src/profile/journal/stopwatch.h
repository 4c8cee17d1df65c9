/* Follows one thread in and out of the timed function. */
#ifndef PDX_PROFILE_JOURNAL_STOPWATCH_H
#define PDX_PROFILE_JOURNAL_STOPWATCH_H

#include "machine/machine.h"
#include "profile/durations.h"

/* Zeroed, the thread is outside. */
struct pdx_stopwatch {
	bool inside;
	bool cut;		/* some of the call was not seen, or not selected */
	bool selected;		/* some of it was */
	uint64_t time, off_cpu; /* the thread's, at the entry */
	uint64_t earliest;
};

/* Where the thread is: its time, its time off the CPU so far, and whether the filters keep it. */
struct pdx_moment {
	const struct pdx_task *task;
	uint64_t time, off_cpu;
	struct pdx_range between; /* the timing packets around it */
	bool selected;
};

static inline void pdx_stopwatch_start(struct pdx_stopwatch *watch, struct pdx_moment now,
				       bool at_entry)
{
	*watch = (struct pdx_stopwatch){ true,	       !at_entry || !now.selected,
					 now.selected, now.time,
					 now.off_cpu,  now.between.first };
}

/* Ends any call as a cut one. */
static inline void pdx_stopwatch_abandon(struct pdx_stopwatch *watch,
					 struct pdx_durations *durations)
{
	durations->cut += watch->inside && watch->selected;
	watch->inside = false;
}

/* False if memory ran out. */
static inline bool pdx_stopwatch_stop(struct pdx_stopwatch *watch, struct pdx_moment now,
				      struct pdx_durations *durations)
{
	uint64_t duration = PDX_MAX(now.time, watch->time) - watch->time;
	struct pdx_timed_call call = { now.task->pid,
				       now.task->tid,
				       watch->time,
				       duration,
				       PDX_MIN(now.off_cpu - watch->off_cpu, duration),
				       { watch->earliest, now.between.last } };

	if (watch->cut) {
		pdx_stopwatch_abandon(watch, durations);
		return true;
	}
	watch->inside = false;
	return pdx_durations_add(durations, &call);
}

#endif
