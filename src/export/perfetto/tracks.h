/* The tracks of each process, thread and CPU in a Perfetto trace. Each is made when first used. */
#ifndef PDX_EXPORT_PERFETTO_TRACKS_H
#define PDX_EXPORT_PERFETTO_TRACKS_H

#include "export/perfetto/calls.h"

enum pdx_side_track { PDX_TRACK_SWITCHES, PDX_TRACK_POWER, PDX_TRACK_SPEED, PDX_SIDE_TRACKS };

struct pdx_thread_tracks {
	struct pdx_thread_id {
		int32_t pid, tid;
		int32_t cpu; /* each CPU has its own idle thread, and its own unknown one; else 0 */
	} key;
	const struct pdx_task *task; /* under whose name it was last described */
	struct pdx_slices slices;
	uint32_t sides[PDX_SIDE_TRACKS];
	uint64_t time; /* of its latest event in the trace */

	/* Of its call stack, at that event. */
	uint64_t breaks;
	const struct pdx_space *space;
};

struct pdx_cpu_tracks {
	int32_t key;
	uint32_t track;
	uint32_t sides[PDX_SIDE_TRACKS];
	const struct pdx_task *running; /* whose slice is open; or NULL */
	uint64_t time;			/* at which that was last seen */
};

struct pdx_tracks {
	struct pdx_perfetto *trace;
	struct pdx_map processes, threads, cpus;
	struct pdx_thread_tracks *latest_thread;
	struct pdx_cpu_tracks *latest_cpu;
};

struct pdx_tracks pdx_tracks(struct pdx_perfetto *trace);
void pdx_tracks_fini(struct pdx_tracks *tracks);

/* These last until the next call of the same function. NULL if memory ran out. */
struct pdx_thread_tracks *pdx_tracks_of_thread(struct pdx_tracks *tracks,
					       const struct pdx_task *task, int32_t cpu);
struct pdx_cpu_tracks *pdx_tracks_of_cpu(struct pdx_tracks *tracks, int32_t cpu);

/* Makes the thread's own track if need be, and gives it this task's name. */
void pdx_tracks_describe(struct pdx_tracks *tracks, struct pdx_thread_tracks *thread,
			 const struct pdx_task *task);

/* Call it once, at the end: Perfetto keeps the first name that it is given for a process. */
void pdx_tracks_describe_processes(struct pdx_tracks *tracks);

/* A further track of a CPU or, if that is NULL, of a thread. A unit makes it a counter's. */
uint32_t pdx_tracks_side(struct pdx_tracks *tracks, struct pdx_thread_tracks *thread,
			 struct pdx_cpu_tracks *cpu, enum pdx_side_track side, const char *unit);

/* From this time on, the CPU runs this task. NULL is none that is known. */
void pdx_tracks_run(struct pdx_tracks *tracks, struct pdx_cpu_tracks *cpu,
		    const struct pdx_task *task, uint64_t time);

#endif
