/*
 * The recorded machine over time: threads, their names, and what was mapped where.
 *
 * Apply every record in time order. Earlier states are remembered, so any time up to the latest
 * record can be asked about, and PDX_NO_TIME asks about the latest state. What a lookup returns
 * lasts as long as the machine. Lookups through a const machine are safe from many threads while
 * no record is being applied. To ask about a record, give its `moment`, which captures without
 * times have too.
 */
#ifndef PDX_MACHINE_MACHINE_H
#define PDX_MACHINE_MACHINE_H

#include "capture/sideband.h"

struct pdx_machine;
struct pdx_space; /* the mappings of one process, from a fork or exec to the next exec */

/* One thread, under one name, in one address space. A rename or an exec starts another task. */
struct pdx_task {
	uint32_t index; /* tasks are numbered from 0 */
	int32_t pid, tid;
	const char *comm; /* NULL if no record names it */
	const struct pdx_space *space;
};

enum pdx_dso_kind {
	PDX_DSO_FILE,
	PDX_DSO_VDSO,
	PDX_DSO_ANONYMOUS, /* where JIT code lives; each process has its own */
	PDX_DSO_KERNEL,
	PDX_DSO_MODULE,
	PDX_DSO_KERNEL_SYMBOL, /* from a KSYMBOL record: a BPF program, a trampoline */
};

/* Something mapped, as the capture identifies it. */
struct pdx_dso {
	uint32_t index; /* dsos are numbered from 0 */
	enum pdx_dso_kind kind;
	const char *path;	      /* as recorded; the kernel is "[kernel.kallsyms]" */
	struct pdx_build_id build_id; /* from MMAP2, the header or a BUILD_ID record */
	bool has_inode;
	uint32_t device_major, device_minor;
	uint64_t inode, inode_generation;
	int32_t pid;		      /* of the process that first mapped it */
	uint64_t start, size;	      /* where the kernel, a module or a kernel symbol is */
	const char *reference_symbol; /* PDX_DSO_KERNEL: such as "_text", and where it was */
	uint64_t reference_address;

	/* Of a file with an inode. */
	bool id_by_path;  /* its build id is only what the header lists for its path */
	bool synthesized; /* perf first read of it in /proc */
	uint64_t last_mapped;
	const struct pdx_dso *previous; /* the dso before it with this path, or NULL */
};

/* False if two dsos with inodes are different files. One file may be several dsos. */
bool pdx_dso_is_same_file(const struct pdx_dso *a, const struct pdx_dso *b);

struct pdx_mapping {
	const struct pdx_dso *dso;
	uint64_t start, end;
	uint64_t file_offset; /* of start; in the kernel and in anonymous memory, an address */
	uint64_t since;	      /* it is in place from this time, */
	uint64_t until;	      /* and before this one: UINT64_MAX while nothing has replaced it */
	/* The huge pages that dso's text seems to have been moved onto; else NULL. */
	const struct pdx_dso *anonymous;
};

/* keep_switches costs memory for each context switch; pdx_machine_task_on_cpu() needs it. */
enum pdx_status pdx_machine_new(struct pdx_machine **machine, const struct pdx_capture *capture,
				bool keep_switches, struct pdx_diagnostics *diags,
				struct pdx_error *err);
void pdx_machine_free(struct pdx_machine *machine); /* accepts NULL */

const struct pdx_capture *pdx_machine_capture(const struct pdx_machine *machine);

/* Takes any record. Of samples, only tracepoints matter. A malformed record is a diagnostic. */
enum pdx_status pdx_machine_apply(struct pdx_machine *machine, const struct pdx_record *record,
				  struct pdx_error *err);

/*
 * Lets other threads go on with lookups while records are read: `wait` is called before anything
 * can change, and returns when they have stopped.
 */
struct pdx_machine_reader {
	void (*wait)(void *context);
	void *context;
	struct pdx_machine_reader *next;
};

void pdx_machine_add_reader(struct pdx_machine *machine, struct pdx_machine_reader *reader);
void pdx_machine_remove_reader(struct pdx_machine *machine,
			       const struct pdx_machine_reader *reader);

/* Changes whenever a task or a mapping does, which tells caches when to forget. */
uint64_t pdx_machine_generation(const struct pdx_machine *machine);

/* The task of a sample, made up if no record introduced it. NULL only if memory ran out. */
const struct pdx_task *pdx_machine_sample_task(struct pdx_machine *machine,
					       const struct pdx_record *sample);

/*
 * The task that a thread was, and the one that a CPU ran, by the switch, ITRACE_START and
 * sched_switch records. If none is known, a task whose pid and tid are PDX_NO_ID; never NULL.
 * The answer holds before *until, which is UINT64_MAX if nothing later is known.
 */
const struct pdx_task *pdx_machine_task(const struct pdx_machine *machine, int32_t tid,
					uint64_t time, uint64_t *until);
const struct pdx_task *pdx_machine_task_on_cpu(const struct pdx_machine *machine, int32_t cpu,
					       uint64_t time, uint64_t *until);

size_t pdx_machine_dso_count(const struct pdx_machine *machine);
const struct pdx_dso *pdx_machine_dso_at(const struct pdx_machine *machine, size_t index);

/* The latest dso with an inode at a path, from which `previous` leads to the others; or NULL. */
const struct pdx_dso *pdx_machine_file_at(const struct pdx_machine *machine, const char *path);

/* What NAMESPACES records say of a process. */
struct pdx_pid_namespace {
	bool known;
	bool nested;	   /* it is not in the first pid namespace of the capture */
	int32_t inner_pid; /* its number there, if the namespace began empty; else wrong, or 0 */
};
struct pdx_pid_namespace pdx_machine_pid_namespace(const struct pdx_machine *machine, int32_t pid);

/*
 * Looks in the task's address space, then in the kernel's. The result is trimmed to what was
 * left of the mapping during [since, until), which holds time. False if nothing was there.
 */
bool pdx_machine_mapping(const struct pdx_machine *machine, const struct pdx_task *task,
			 uint64_t address, uint64_t time, struct pdx_mapping *mapping);

/* How the kernel rewrote its own code, in time order. */
size_t pdx_machine_text_poke_count(const struct pdx_machine *machine);
const struct pdx_text_poke *pdx_machine_text_poke_at(const struct pdx_machine *machine,
						     size_t index);

/* The time at which the time-stamp counter had a value. False without a TIME_CONV record. */
bool pdx_machine_tsc_time(const struct pdx_machine *machine, uint64_t tsc, uint64_t *time);

#endif
