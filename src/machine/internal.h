/* What the files of the machine share. Other layers use machine.h. */
#ifndef PDX_MACHINE_INTERNAL_H
#define PDX_MACHINE_INTERNAL_H

#include "machine/space.h"

enum { PDX_CPUS_MAX = 1 << 16 };

/* What a thread was, or what a CPU ran, from some time on. */
struct pdx_history_entry {
	uint64_t since;
	union {
		const struct pdx_task *task; /* of a thread */
		int32_t tid;		     /* on a CPU */
	};
};

struct pdx_history {
	int32_t key; /* the thread or the CPU */
	PDX_VEC(struct pdx_history_entry) entries;
};

struct pdx_process {
	int32_t key;
	struct pdx_space *space;
};

/* A cached result of pdx_machine_sample_task(), valid in [since, since + length). */
struct pdx_recent_task {
	int32_t tid, pid; /* not in a record's order: comparing both in one load would stall */
	uint64_t since, length;
	const struct pdx_task *task;
};

struct pdx_machine {
	const struct pdx_capture *capture;
	struct pdx_diagnostics *diags;
	struct pdx_arena arena;
	struct pdx_strings strings;
	uint64_t generation;
	uint64_t malformed; /* records */
	struct pdx_machine_reader *readers;

	struct pdx_map threads, cpus;	/* of struct pdx_history */
	struct pdx_map processes;	/* of struct pdx_process */
	struct pdx_map synthetic_tasks; /* for samples that contradict their thread's history */
	uint32_t task_count;
	PDX_VEC(struct pdx_space *) spaces;
	const struct pdx_task *unknown_task;
	bool keep_switches;
	struct pdx_map pid_namespaces, namespace_members;

	struct pdx_map dsos_by_identity;
	struct pdx_map files_by_path;
	PDX_VEC(struct pdx_dso *) dsos;
	bool has_moved_text;
	struct pdx_space kernel, modules; /* modules has BPF programs and trampolines too */
	struct pdx_space guest;		  /* always empty */
	const struct pdx_dso *kernel_dso;
	uint64_t kernel_start;
	PDX_VEC(const struct pdx_text_poke *) pokes;
	struct pdx_time_conversion clock; /* its multiplier is 0 if there is none */

	struct pdx_recent_task recent[1024]; /* by the low bits of the tid */
};

/* Unless they say otherwise, these yield false or NULL if memory ran out. */

/* thread.c */
bool pdx_threads_init(struct pdx_machine *machine);
void pdx_threads_fini(struct pdx_machine *machine);
struct pdx_space *pdx_process_space(struct pdx_machine *machine, int32_t pid);
/* Makes sure that the thread has a task. pid may be PDX_NO_ID. */
bool pdx_thread_ensure(struct pdx_machine *machine, int32_t pid, int32_t tid, uint64_t time);
bool pdx_thread_rename(struct pdx_machine *machine, const struct pdx_comm *comm, bool exec,
		       uint64_t time);
bool pdx_thread_fork(struct pdx_machine *machine, const struct pdx_fork *fork, bool synthesized,
		     uint64_t time);
bool pdx_cpu_switch_to(struct pdx_machine *machine, int32_t cpu, int32_t tid, uint64_t time);

/* mapping.c */
bool pdx_mappings_init(struct pdx_machine *machine);
void pdx_mappings_fini(struct pdx_machine *machine);
bool pdx_map_user(struct pdx_machine *machine, const struct pdx_mmap *mmap, uint64_t time);
bool pdx_map_kernel(struct pdx_machine *machine, const struct pdx_mmap *mmap, uint64_t time);
bool pdx_map_ksymbol(struct pdx_machine *machine, const struct pdx_ksymbol *symbol, uint64_t time);

/* moved_text.c: adds a mapping of user space, but keeps the text that it only moves. */
bool pdx_space_add_keeping_text(struct pdx_machine *machine, struct pdx_space *space,
				struct pdx_space_entry entry, const struct pdx_mmap *mmap);

/* namespace.c */
void pdx_namespaces_init(struct pdx_machine *machine);
void pdx_namespaces_fini(struct pdx_machine *machine);
bool pdx_namespace_enter(struct pdx_machine *machine, const struct pdx_namespaces *namespaces);

static inline void pdx_machine_will_change(struct pdx_machine *machine)
{
	for (const struct pdx_machine_reader *each = machine->readers; each; each = each->next)
		each->wait(each->context);
}

static inline bool pdx_is_in_kernel(const struct pdx_record *record)
{
	return (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

static inline bool pdx_is_guest(const struct pdx_record *record)
{
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	return record->machine_pid || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	       mode == PERF_RECORD_MISC_GUEST_USER;
}

#endif
