/*
 * How each thread's time divides between running and not running, from its context switches.
 *
 * Add every record in time order, then finish. SWITCH and SWITCH_CPU_WIDE records are used if the
 * capture has them, else samples of sched:sched_switch. A thread's time starts with its first
 * record, and ends with its exit or with the capture. The idle task is left out.
 */
#ifndef PDX_MACHINE_SCHEDULE_H
#define PDX_MACHINE_SCHEDULE_H

#include "base/ranges.h"
#include "machine/machine.h"

struct pdx_thread_times {
	int32_t pid, tid;
	uint64_t last_seen;	  /* the time at which to ask the machine for its name */
	const char *comm;	  /* for the caller to fill in with that */
	uint64_t on_cpu, off_cpu; /* nanoseconds */
	uint64_t waiting;	  /* the part of off_cpu that followed a preemption */
	uint64_t unknown;	  /* time between switches that do not pair up */
	uint64_t switches,
		preemptions; /* times that it left a CPU; and left though it could run on */
};

/* A stretch for which a thread ran. */
struct pdx_run_interval {
	int32_t pid, tid, cpu;
	uint64_t start, end;
	bool preempted;
};

typedef enum pdx_status pdx_interval_fn(void *context, const struct pdx_run_interval *interval,
					struct pdx_error *err);

struct pdx_schedule {
	/* For the caller to set after pdx_schedule_init(), if it likes. */
	const struct pdx_ranges *times; /* only these count */
	pdx_interval_fn *take_interval; /* sees each interval whole, when it ends */
	void *context;

	/* Once finished: the threads that switched, the one that ran longest first. */
	PDX_VEC(struct pdx_thread_times) threads;
	uint64_t switches, preemptions; /* of them all */

	struct pdx_map states;
	bool by_records, by_tracepoint;
	uint64_t latest;
};

void pdx_schedule_init(struct pdx_schedule *schedule, const struct pdx_capture *capture);
enum pdx_status pdx_schedule_add(struct pdx_schedule *schedule, const struct pdx_record *record,
				 struct pdx_error *err);

/* In place of adding further samples of the thread whose sample came last, up to this time. */
void pdx_schedule_pass_samples(struct pdx_schedule *schedule, uint64_t time);

enum pdx_status pdx_schedule_finish(struct pdx_schedule *schedule, struct pdx_error *err);
void pdx_schedule_fini(struct pdx_schedule *schedule); /* accepts a zeroed one */

#endif
