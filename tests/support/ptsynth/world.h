/*
 * The simulated system, and its parts:
 *   system.c    schedules tasks, and serves their system calls
 *   cpu.c       executes instructions and interrupts, and tells the tracer
 *   asides.c    adds the packets that are not about control flow
 *   branch_records.c  samples the latest branches, in place of a trace
 *   images.c    makes and maps code
 *   recorder.c  writes perf.data
 *   truth.c     keeps what the trace shows
 */
#ifndef SUPPORT_PTSYNTH_WORLD_H
#define SUPPORT_PTSYNTH_WORLD_H

#include "support/perf_writer.h"
#include "support/ptsynth/code.h"
#include "support/ptsynth/tracer.h"

enum { PARENT_PID = 4000, PROGRAM_VARIANTS = 3 };

/* A task's executions of the instructions in one mapping, under one name. */
struct tally {
	struct tally *next;
	struct task *task;
	struct mapping *mapping;
	const char *comm;
	struct blob counts; /* of uint64_t, by instruction index */
};

enum { BRANCH_RECORDS = 32 };

struct branch_log {
	uint64_t records[BRANCH_RECORDS][3]; /* as in a sample */
	size_t count;
	uint64_t ticks, cycles, branches; /* in user code */
	uint64_t cycles_at_record, sampled;
};

/* Of one execution of an instruction. */
struct cost {
	unsigned ticks;
	bool missed; /* it was mispredicted */
};

struct task {
	struct synth_thread truth;
	const char *comm;
	struct space *space;
	struct unit *unit; /* null while it does not run */
	uint64_t now, slice_end, next_irq;

	struct place place; /* the next instruction in user mode; none after exit */
	struct replay *replay;
	struct walker walker;
	uint64_t executed, last_ip;
	struct place fallback;	 /* of the open transaction, if any */
	uint64_t until_overflow; /* instructions until one starts or ends */

	struct walker kernel_walker, guest_walker;
	struct place kernel_place, guest_place;

	unsigned threads_to_start, forks_to_make;
	bool will_exec, is_new_program;
	unsigned buffer; /* in a per-thread capture */
	struct tally *tallies, *tally;
	struct branch_log branches;
};

/* A trace unit with its pair of ring buffers: a CPU's, or a thread's. */
struct unit {
	struct tracer tracer;
	unsigned index;
	int cpu, tid;
	uint64_t free_at;
	bool started;
	bool enabled;	 /* the next instruction is in traced code */
	bool overflowed; /* the tracer is silent for this reason, */
	bool stopped;	 /* or because the buffer was full */
	bool interrupts_off;
	struct task *idle; /* only if switches are traced */

	struct blob sideband;
	uint64_t announced;	   /* trace bytes covered by AUX records, or by windows */
	uint64_t last_saved_psb;   /* in the last window */
	struct blob psbs;	   /* offsets, of those since that window */
	struct blob steps, events; /* that wait to learn whether a window shows them */
	struct blob raw;
};

struct world {
	struct synth_capture *capture;
	const struct synth_options *options;
	struct synth_pool *pool;
	struct dice dice;
	const char *directory;

	struct unit *units;
	unsigned unit_count;
	struct blob tasks, running; /* of struct task * */
	int next_pid;

	struct image *programs[PROGRAM_VARIANTS], *exec_program, *libraries[MAX_MAPPINGS], *vdso;
	struct replayed {
		struct image *image;
		struct replay *replay;
	} * replays; /* by process */
	struct mapping kernel, guest;
	uint64_t filter_start, filter_end; /* addresses in the first program */
	unsigned generations;		   /* of replaced code */
	struct blob jitdump;

	struct perf_writer *writer;
	unsigned tracking_event, switch_event, sample_event, guest_event;
	uint64_t latest_record, round_end;

	struct blob steps, events;
};

void system_run(struct world *world);

/* Lets about `ns` pass in which the task executes nothing that is traced. */
void cpu_wait(struct world *world, struct task *task, unsigned ns);
/* Executes an instruction that is no far branch into or out of the kernel. */
void cpu_execute(struct world *world, struct task *task, struct place here, struct place next);
/* These two run the kernel up to the middle of its path. */
void cpu_system_call(struct world *world, struct task *task, struct place here, bool runs_guest);
void cpu_interrupt(struct world *world, struct task *task);
/* Runs the rest of the path, and returns to the task's place. */
void cpu_return_to_user(struct world *world, struct task *task);
void cpu_abort_transaction(struct world *world, struct task *task);
/* The kernel, at the middle of a path, turns the unit on, enters traced code or leaves it. */
void cpu_start_unit(struct world *world, struct task *task);
void cpu_resume_trace(struct world *world, struct task *task);
void cpu_pause_trace(struct world *world, struct task *task);

/* The buffer is full: nothing more is written until the unit is started again. */
void cpu_truncate(struct world *world, struct task *task);
/* Where switches are traced: goes from the middle of a path to the start of __switch_to. */
void cpu_call_switch_to(struct world *world, struct task *task);
/* Puts a task that has never run there, as if it had come from `path`. */
void cpu_park(struct world *world, struct task *task, struct kernel_path path);
/* Runs the idle task from there to the middle of its loop. */
void cpu_idle(struct world *world, struct task *idle);

/* The packets of an instruction that is no branch. */
void asides_of_insn(struct world *world, struct task *task, struct place here);
/* Perhaps something that happens between two instructions. `ip` is 0 outside traced code. */
void asides_between(struct world *world, struct task *task, uint64_t ip);
void asides_of_interrupt(struct world *world, struct task *task, uint64_t ip);
void asides_of_iret(struct world *world, struct task *task, uint64_t ip);
/* Sends MODE.Exec if code at `place` needs another than the last one. */
bool asides_mode(struct world *world, struct task *task, struct place place);

void branch_records_retire(struct world *world, struct task *task, struct place here,
			   struct place next, struct cost cost);

void images_create(struct world *world);
/* The address space of a program that has just been loaded. */
struct space *images_load(struct world *world, struct image *program, int pid);
/* Puts new code in place of the process's generated code. */
void images_regenerate(struct world *world, struct task *task);
void images_finish(struct world *world);

void recorder_open(struct world *world);
void recorder_close(struct world *world, uint64_t now);
void recorder_exec(struct world *world, struct task *task);
void recorder_mmap(struct world *world, struct task *task, const struct mapping *mapping);
void recorder_plain_mmap(struct world *world, struct task *task, const struct perf_mmap *map);
void recorder_fork(struct world *world, struct task *parent, const struct task *child);
void recorder_exit(struct world *world, struct task *task);
void recorder_itrace_start(struct world *world, struct task *task);
/* `misc` is as for perf_writer_switch(). */
void recorder_switch(struct world *world, struct task *task, unsigned misc);
void recorder_sample(struct world *world, struct task *task, struct perf_bytes trace);
void recorder_branch_sample(struct world *world, struct task *task, uint64_t ip,
			    struct perf_words records);
/* Announces the trace written since the last AUX record. */
void recorder_aux(struct world *world, struct task *task, uint64_t flags);
/* Saves the end of the unit's trace, as a snapshot or in a sample. */
void recorder_window(struct world *world, struct task *task);
/* One pass of the recorder over all buffers. No later record is older than `now`. */
void recorder_drain(struct world *world, uint64_t now);

void truth_step(struct world *world, struct task *task, struct place here, uint64_t next);
/* Notes the event unless its packet is being lost. */
void truth_event(struct world *world, struct task *task, enum synth_event_kind kind, uint64_t ip,
		 uint64_t value, uint64_t detail);
/* Settles what waits in the unit: the trace from `offset` on was saved. */
void truth_window(struct world *world, struct unit *unit, uint64_t offset);
void truth_finish(struct world *world);

#endif
