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
#include "machine/wait.h"

struct pdx_thread_times {
	int32_t pid, tid;
	uint64_t last_seen;	  /* the time at which to ask the machine for its name */
	const char *comm;	  /* for the caller to fill in with that */
	uint64_t on_cpu, off_cpu; /* nanoseconds */
	uint64_t waiting;	  /* the part of off_cpu that followed a preemption */
	uint64_t unknown;	  /* time between switches that do not pair up */
	uint64_t switches,
		preemptions; /* times that it left a CPU; and left though it could run on */
	bool run_seen;	     /* both ends of some stretch on a CPU are known */
};

/* A stretch for which a thread ran. */
struct pdx_run_interval {
	int32_t pid, tid, cpu;
	uint64_t start, end;
	bool preempted;
	bool unknown; /* it may have run for any part: the switches around it do not pair up */
};

typedef enum pdx_status pdx_interval_fn(void *context, const struct pdx_run_interval *interval,
					struct pdx_error *err);

/* How much is known of a wait. Only the first two are sure to be time off the CPU throughout. */
enum pdx_wait_bounds {
	PDX_WAIT_WHOLE,
	PDX_WAIT_OUTLASTS,  /* the capture ends first */
	PDX_WAIT_NO_RETURN, /* the thread came back unseen, at some time before `end` */
	PDX_WAIT_OVER_LOSS, /* records were lost meanwhile, so the thread may have run */
	PDX_WAIT_NO_START,  /* it began before the capture; `start` is `end` */
};

/* A stretch after a thread left a CPU. */
struct pdx_wait_interval {
	int32_t pid, tid, cpu;
	uint64_t start, end;
	uint64_t earliest_sample; /* one from here to `start` can only be of this switch */
	enum pdx_wait wait;
	enum pdx_wait_bounds bounds;
};

struct pdx_wait_watcher {
	enum pdx_status (*take)(void *context, const struct pdx_wait_interval *wait,
				struct pdx_error *err);
	void *context;
};

struct pdx_schedule {
	/* Sees each wait whole, when it ends. pdx_schedule_init() keeps it. */
	struct pdx_wait_watcher watcher;

	/* For the caller to set after pdx_schedule_init(), if it likes. */
	const struct pdx_ranges *times; /* only these count */
	pdx_interval_fn *take_interval; /* sees each interval whole, when it ends */
	void *context;

	/* Once finished: the threads that switched, the one that ran longest first. */
	PDX_VEC(struct pdx_thread_times) threads;
	uint64_t switches, preemptions; /* of them all */

	struct pdx_map states;
	bool by_records, by_tracepoint;
	bool marks_preemptions;
	uint64_t latest, latest_loss;
	uint64_t returns, missed_returns;
	bool idle_left; /* which only a recording of whole CPUs shows */

	const struct pdx_event *state_event;
	const struct pdx_trace_field *state_field; /* that event's prev_state */
};

/* How much of [start, end) the times select. They may be NULL. */
uint64_t pdx_selected_time(const struct pdx_ranges *times, uint64_t start, uint64_t end);

/*
 * The event whose samples tell best where threads waited, or NULL if the capture's events cannot.
 * It is that of perf record --off-cpu, or one that samples the switches.
 */
const struct pdx_event *pdx_wait_source(const struct pdx_capture *capture);

/* The tid under which the schedule knows the thread that a sample of a switch shows leaving. */
int32_t pdx_schedule_leaver(const struct pdx_schedule *schedule, const struct pdx_record *sample);

/* The schedule is zeroed, but for its watcher. */
void pdx_schedule_init(struct pdx_schedule *schedule, const struct pdx_capture *capture);
enum pdx_status pdx_schedule_add(struct pdx_schedule *schedule, const struct pdx_record *record,
				 struct pdx_error *err);

/* In place of adding further samples of the thread whose sample came last, up to this time. */
void pdx_schedule_pass_samples(struct pdx_schedule *schedule, uint64_t time);

enum pdx_status pdx_schedule_finish(struct pdx_schedule *schedule, struct pdx_error *err);
void pdx_schedule_fini(struct pdx_schedule *schedule); /* accepts a zeroed one */

#endif
