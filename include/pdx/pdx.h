/*
 * libpdx: profiles and Intel PT events from Linux perf.data.
 *
 *	input --+--> profile --> rows
 *	        +--> calls
 *	        +--> trace events
 *
 * Failure. A function that returns a status fills in *err if it fails, and sets the handle or the
 * event that it would have made to NULL. Damage and missing binaries are no failure: they leave
 * notes on the input. The library never prints or exits. No pointer may be NULL unless that
 * is said.
 *
 * Options. An options pointer may be NULL, and zero is the default of every member. Set `size` to
 * the sizeof of the struct, which lets later versions add members. Options are copied. A member or
 * a flag that this version does not know fails with PDX_UNSUPPORTED, unless it is zero.
 *
 * Results. The structs that the library hands out may gain members at their end, so use them only
 * through the pointers given. Enums may gain values. Names are the capture's own bytes: they need
 * not be UTF-8, and may hold control characters.
 *
 * Threads. Use an input and its traces from one thread at a time. Different inputs are independent,
 * and any number of threads may read a profile or rows.
 */
#ifndef PDX_PDX_H
#define PDX_PDX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "error.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The release of the library, such as "0.1.0". */
const char *pdx_version(void);

/* Inputs */

struct pdx_input;

enum pdx_input_flag {
	PDX_INPUT_DEBUGINFOD = 1 << 0, /* fetch missing files from $DEBUGINFOD_URLS */
};

/* Where to find binaries and sources, as by the pdx options of the same names. */
struct pdx_input_options {
	size_t size;
	uint64_t flags;
	const char *const *symfs; /* directories, ending with NULL */
	const char *buildid_dir;  /* a directory */
	const char *kallsyms, *vmlinux;

	/* For the guest keys of lifted code. The lists end with NULL. */
	const char *const *source_dirs, *const *source_maps; /* a map is "OLD=NEW" */
	const char *lifter;
};

/*
 * Opens a perf.data file or directory, a bundle or a saved profile; "-" is standard input.
 * Files are read as they are needed, so relative paths need an unchanged working directory.
 */
enum pdx_status pdx_input_open(struct pdx_input **input, const char *path,
			       const struct pdx_input_options *options, struct pdx_error *err);

/* Close its traces first. Its profiles stay valid. Accepts NULL. */
void pdx_input_close(struct pdx_input *input);

/*
 * A sentence for people about the results so far, or NULL past the last. Opening, each profile and
 * each trace append theirs, without repeats. It lasts as long as the input. severity may be NULL.
 */
const char *pdx_input_note(const struct pdx_input *input, size_t index,
			   enum pdx_severity *severity);

/* The same as data. What does not apply is NULL or 0. */
struct pdx_note {
	enum pdx_severity severity;
	const char *code;    /* such as "samples_lost"; it keeps its meaning in later releases */
	const char *subject; /* the binary, event or other thing that it is about */
	uint64_t amount, total;
	const char *remedy;
	const char *text; /* as from pdx_input_note() */
};

/* NULL past the last. It lasts as long as the input. */
const struct pdx_note *pdx_input_note_at(const struct pdx_input *input, size_t index);

/* Whether any result so far is partial: what `pdx --strict` refuses. */
bool pdx_input_is_partial(const struct pdx_input *input);

/* What to keep, as by the pdx options of the same names. It follows the rules for options. */
struct pdx_selection {
	size_t size;
	const char *pid, *tid, *cpu; /* such as "0,2-5" */
	const char *time;	     /* such as "12.5,13" or "0%-10%" */
	const char *const *comms;    /* these three end with NULL */
	const char *const *dsos;
	const char *const *symbols;
	const char *const *where;   /* "KEY=GLOB", ending with NULL; not for traces */
	const char *const *through; /* functions that a stack must all hold; likewise */
};

/* Profiles */

struct pdx_profile;

enum pdx_profile_flag {
	/* Rows are also charged for what they called. dsos and symbols then choose the rows. */
	PDX_PROFILE_CHILDREN = 1 << 0,
	PDX_PROFILE_EDGES = 1 << 1, /* count taken branches too, for pdx_profile_edge_at() */
};

struct pdx_profile_options {
	size_t size;
	uint64_t flags;
	const struct pdx_selection *selection;
	const char *const *events; /* as --event, ending with NULL */
	size_t threads;		   /* the default is all cores; the result is the same for any */
	const char *metrics;	   /* as --metrics, such as "cycles,ipc" */
};

/*
 * Counts samples or traced instructions, and resolves what these keys need. keys is a list as for
 * `pdx mix --by`, such as "dso,symbol,mnemonic".
 *
 * It holds the events of the options, or every event if `event` is a key. Otherwise it holds one:
 * the trace if there is one, else the first event that has samples.
 *
 * PDX_USAGE: a wrong key or selection, or `through` with edges. PDX_NOT_FOUND: an event has no
 * samples. PDX_UNSUPPORTED: times or call stacks are asked of a saved profile.
 */
enum pdx_status pdx_profile_new(struct pdx_profile **profile, struct pdx_input *input,
				const char *keys, const struct pdx_profile_options *options,
				struct pdx_error *err);

/* Free its rows first. Accepts NULL. */
void pdx_profile_free(struct pdx_profile *profile);

struct pdx_rows;

struct pdx_row {
	const char *event;	   /* different events are never added together */
	const char *const *values; /* one for each key, as in CSV; NULL for what is unknown */
	uint64_t count;		   /* samples, or instructions if traced */
	uint64_t weight;	   /* the sum of the samples' periods; if traced, the count */
	uint64_t self_count, self_weight; /* the same without children */
	double share;			  /* of the event's weight, from 0 to 1 */
	bool traced;			  /* counted exactly, from Intel PT */

	/*
	 * One for each metric of the options, or else for count, weight and share. NaN if unknown.
	 */
	const double *metrics, *self_metrics;
};

/* Adds a profile up by some of its keys, in any order; by all of them if keys is NULL. */
enum pdx_status pdx_rows_new(struct pdx_rows **rows, const struct pdx_profile *profile,
			     const char *keys, struct pdx_error *err);

/* Accepts NULL. */
void pdx_rows_free(struct pdx_rows *rows);

size_t pdx_rows_count(const struct pdx_rows *rows);

/* Event by event, the heaviest first, or by the first metric. NULL past the last. It lasts as long
 * as the rows. */
const struct pdx_row *pdx_rows_at(const struct pdx_rows *rows, size_t index);

/* Calls */

struct pdx_call_summary;

enum pdx_relation {
	PDX_RELATION_SELF, /* the function itself */
	PDX_RELATION_CALLER,
	PDX_RELATION_OUTERMOST, /* the function, where no frame is above it */
	PDX_RELATION_CALLEE,
};

struct pdx_relative {
	enum pdx_relation relation;
	const char *symbol;	/* as in the CSV of `pdx calls` */
	uint64_t count, weight; /* of the stacks that hold this call */
	bool has_calls;		/* it takes a trace or branch records */
	uint64_t calls;
};

/* In nanoseconds. */
struct pdx_slow_call {
	int32_t pid, tid;
	uint64_t time; /* of its entry */
	uint64_t duration;
};

/*
 * Finds the callers and callees of one function, which is named as for `pdx calls`. The options
 * take no flags, and at most one metric, which must add up. The result does not need the input.
 *
 * PDX_NOT_FOUND: the name fits no function, or several. PDX_UNSUPPORTED: a saved profile.
 */
enum pdx_status pdx_calls_new(struct pdx_call_summary **calls, struct pdx_input *input,
			      const char *symbol, const struct pdx_profile_options *options,
			      struct pdx_error *err);

/* Accepts NULL. */
void pdx_calls_free(struct pdx_call_summary *calls);

/* By relation, then the heaviest first. NULL past the last. It lasts as long as the calls. */
const struct pdx_relative *pdx_calls_relative_at(const struct pdx_call_summary *calls,
						 size_t index);

/* Likewise the 100 slowest calls, the slowest first. Only a trace with times has any. */
const struct pdx_slow_call *pdx_calls_slowest_at(const struct pdx_call_summary *calls,
						 size_t index);

/* The nanoseconds that this many hundredths of the timed calls do not exceed; 0 if none was. */
uint64_t pdx_calls_percentile(const struct pdx_call_summary *calls, unsigned percent);

/* Intel PT */

struct pdx_trace;

enum pdx_trace_kind {
	PDX_TRACE_INSTRUCTION = 1 << 0, /* each one that ran */
	PDX_TRACE_BRANCH = 1 << 1,	/* a taken branch, or where tracing starts or ends */
	PDX_TRACE_PTWRITE = 1 << 2,
	PDX_TRACE_GAP = 1 << 3, /* trace was lost, or cannot be followed */
};

enum pdx_branch_type {
	PDX_BRANCH_NONE, /* tracing starts, or ends without a branch; or the event is no branch */
	PDX_BRANCH_JUMP,
	PDX_BRANCH_CONDITIONAL,
	PDX_BRANCH_CALL,
	PDX_BRANCH_RETURN,
	PDX_BRANCH_SYSCALL,
	PDX_BRANCH_SYSRET,
	PDX_BRANCH_INT,	      /* an instruction that raises an interrupt */
	PDX_BRANCH_INTERRUPT, /* or an exception: it came before the instruction at `at` */
	PDX_BRANCH_IRET,
	PDX_BRANCH_ABORT, /* of a transaction */
	PDX_BRANCH_VMENTRY,
	PDX_BRANCH_VMEXIT,
};

struct pdx_location {
	uint64_t ip;	    /* in the traced process; 0 if the trace does not tell */
	const char *dso;    /* the path as recorded; NULL if nothing was mapped */
	const char *symbol; /* demangled; or NULL */
	uint64_t offset;    /* from the symbol's start */
	uint64_t address;   /* in the binary, as objdump shows it, if has_address */
	bool has_address;
};

struct pdx_trace_event {
	enum pdx_trace_kind kind;
	enum pdx_branch_type branch;
	uint64_t time;		       /* in nanoseconds; 0 if the trace has no times */
	int32_t pid, tid, cpu;	       /* each -1 if unknown */
	const char *comm;	       /* or NULL */
	const struct pdx_location *at; /* its ip is 0 where tracing starts */
	const struct pdx_location *to; /* of a branch, else NULL; its ip is 0 in untraced code */
	uint64_t payload;	       /* of a ptwrite */
	const char *cause;	       /* of a gap, for people; else NULL */
};

/* A branch that was taken. Its locations have no ip, and the target may be unknown. */
struct pdx_edge {
	enum pdx_branch_type branch;
	const struct pdx_location *from, *to;
	uint64_t count;
};

/*
 * The edges of a profile made with PDX_PROFILE_EDGES, by address. If threads, CPUs or captures are
 * among its keys, each has its own. NULL past the last. It lasts as long as the profile.
 */
const struct pdx_edge *pdx_profile_edge_at(const struct pdx_profile *profile, size_t index);

struct pdx_trace_options {
	size_t size;
	uint64_t
		kinds; /* a sum of enum pdx_trace_kind; the default is branches, ptwrite and gaps */
	const struct pdx_selection *selection;
};

/* Starts a walk over the events of all CPUs. PDX_UNSUPPORTED if the input has no Intel PT. */
enum pdx_status pdx_trace_open(struct pdx_trace **trace, struct pdx_input *input,
			       const struct pdx_trace_options *options, struct pdx_error *err);

/*
 * The next event in time order, which lasts until the next call; NULL at the end. The input gets
 * the notes on what could not be decoded when the walk ends, fails or is closed.
 */
enum pdx_status pdx_trace_next(struct pdx_trace *trace, const struct pdx_trace_event **event,
			       struct pdx_error *err);

/* Accepts NULL. */
void pdx_trace_close(struct pdx_trace *trace);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
