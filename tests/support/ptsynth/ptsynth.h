/*
 * Generates Intel PT captures together with their ground truth; see README.md.
 *
 *	struct synth_options options = synth_random_options(seed);
 *	struct synth_capture *capture = synth_generate(&options, directory);
 *
 *	... decode capture->path with capture->arguments, compare with capture->counts ...
 *	synth_free(capture);
 *
 * The same options give the same bytes. Any failure ends the process.
 */
#ifndef SUPPORT_PTSYNTH_H
#define SUPPORT_PTSYNTH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SYNTH_FIRST_PID = 4101 };
/* The guest's own records name this task. The truth names the host's thread. */
enum { SYNTH_GUEST_PID = 77, SYNTH_GUEST_VCPU = 0 };

/* Zero or false is the default for each member; other defaults are in parentheses. */
struct synth_options {
	const char *name; /* of the files written ("perf") */
	uint64_t seed;

	/* What runs: logs of real programs if there are any, else random programs. */
	const char *const *replays; /* "/RECORDED/PATH=LOG", ending with a null */
	const char *symfs;	    /* (DIRECTORY/symfs) */
	unsigned instructions;	    /* at least this many in each thread (20000) */
	unsigned functions;	    /* in each image (12) */
	unsigned processes;	    /* (1) */
	unsigned libraries;	    /* shared by the processes, at different addresses */
	unsigned threads;	    /* that each process starts */
	unsigned forks;		    /* children of each process; needs cpus */
	unsigned hot_loop;	    /* turns of a tight loop in main */
	bool exec;		    /* the children run another program */
	bool signals, vdso, code32, transactions, ptwrite;
	bool orderly;	     /* no longjmp */
	bool far_calls;	     /* between 64-bit and 32-bit code in one process */
	bool remap;	     /* new files keep replacing code at one address; needs times */
	bool jitdump;	     /* the same in anonymous memory, with a jitdump file; needs times */
	bool kernel;	     /* trace the kernel too */
	bool guest;	     /* and a virtual machine's kernel */
	bool guest_sideband; /* with the guest's own records, as after perf inject --guest-data */

	/* The simulated machine. */
	unsigned cpus;		 /* 0: a buffer for each thread */
	unsigned irq_us;	 /* mean time between interrupts (1000) */
	unsigned irq_ns;	 /* in its place, for tracing that stops all the time */
	unsigned slice_us;	 /* mean time slice (4000) */
	unsigned overflow_every; /* mean instructions between overflows */

	/* Packets. */
	unsigned psb_bytes; /* (4096) */
	bool cyc, noretcomp, long_tnt, deferred_tip;
	bool aligned;	   /* pad, so that no packet crosses an 8-byte word that it could fit in */
	bool frequent_mtc; /* at every tick of the crystal, and not every eighth */
	bool any_ip_form;  /* not only the shortest */
	bool no_mtc, no_tsc; /* need a capture without times */
	bool no_branch;	     /* branch=0 */
	bool exact_returns;  /* a mismatched return pops one entry, as in the SDM, and not all */
	bool filter;	     /* trace only part of the program: TIP.PGD with an IP */
	unsigned filter_start, filter_end; /* that part of the first replay, as ELF addresses */
	bool fup_on_ptw, power_events, cbr_changes, event_trace, trig, pebs;

	/* The file. */
	unsigned chunk_bytes; /* rough size of an AUXTRACE record (2 MiB) */
	unsigned repeat;      /* write the trace this many times; needs a capture without times */
	bool cpu_wide;	      /* SWITCH_CPU_WIDE records */
	bool system_wide;     /* those, and tracing stays on from one task to the next */
	bool sample_time;     /* times in a per-thread capture, like perf record -T */
	bool split_packets;   /* AUXTRACE records may end inside a packet */
	bool samples;	      /* ordinary samples beside the trace */
	bool snapshots;	      /* only windows of the trace are saved */
	bool aux_samples;     /* the same, inside samples */
	bool overlap;	      /* some windows overlap */
	bool truncated;	      /* the buffer fills up, and tracing stops for a while */
	bool abrupt;	      /* that happens in the midst of user code, with no packet to say so */
	bool pipe, compress;
	bool raw; /* also write each buffer's bare trace to NAME.BUFFER.pt */

	/* No trace, but a sample with 32 branch records after every so many branches. */
	unsigned branch_period;
	bool by_cycles; /* or cycles */

	bool sequence; /* keep the steps */
};

enum synth_kind {
	SYNTH_PLAIN,
	SYNTH_REPEAT,
	SYNTH_COND,
	SYNTH_JUMP,
	SYNTH_CALL,
	SYNTH_JUMP_INDIRECT,
	SYNTH_CALL_INDIRECT,
	SYNTH_RETURN,
	SYNTH_SYSCALL, /* also int 0x80 */
	SYNTH_SYSRET,
	SYNTH_IRET,
	SYNTH_FAR_CALL,
	SYNTH_FAR_RETURN,
	SYNTH_VMENTRY,
	SYNTH_XBEGIN,
	SYNTH_XEND,
	SYNTH_PTWRITE,
	SYNTH_MWAIT,
	SYNTH_CLI,
	SYNTH_STI,
	SYNTH_MOV_CR3,
};

/* How often the trace shows a thread executing one address. */
struct synth_count {
	int pid, tid;
	const char *comm, *dso;
	uint64_t ip;
	uint64_t address; /* in the ELF file */
	uint64_t count;
};

/* One instruction that the trace shows. */
struct synth_step {
	uint64_t ip;
	uint64_t next; /* where it led; 0 for an untraced kernel */
	uint64_t time; /* the true one, in ns; a decoder knows it only roughly */
	int pid, tid;
	int cpu; /* -1 in a per-thread capture */
	unsigned buffer;
	uint8_t size;
	uint8_t kind; /* enum synth_kind */
	bool taken, in_transaction, in_guest;
};

/* The comments say what `value` and `detail` hold. */
enum synth_event_kind {
	SYNTH_EVENT_PSB,       /* offset in the buffer's trace, without the records' padding */
	SYNTH_EVENT_INTERRUPT, /* target, or 0; also a VM exit, and the end of tracing */
	SYNTH_EVENT_ABORT,     /* target */
	SYNTH_EVENT_OVERFLOW,  /* (ip is where the trace resumes) */
	SYNTH_EVENT_TRUNCATED,
	SYNTH_EVENT_PTWRITE, /* payload; its size */
	SYNTH_EVENT_CBR,     /* ratio; only its first value and changes */
	SYNTH_EVENT_MWAIT,   /* hints; extensions */
	SYNTH_EVENT_PWRE,    /* payload */
	SYNTH_EVENT_EXSTOP,  /* IP bit */
	SYNTH_EVENT_PWRX,    /* payload */
	SYNTH_EVENT_CFE,     /* type; vector */
	SYNTH_EVENT_EVD,     /* payload; type */
	SYNTH_EVENT_IFLAG,   /* the new flag */
	SYNTH_EVENT_TRIG,
	SYNTH_EVENT_PEBS,
	SYNTH_EVENT_SAMPLE,
	SYNTH_EVENT_KINDS,
};

struct synth_event {
	enum synth_event_kind kind;
	int tid, cpu;
	uint64_t time;
	uint64_t ip; /* 0 outside traced code */
	uint64_t value, detail;
};

struct synth_thread {
	int pid, tid;
	const char *path; /* of its last program */
	uint64_t bias;	  /* ip - address, in that program */
	uint64_t instructions, digest, taken, syscalls, interrupts, overflows, lost, slices;
};

struct synth_capture {
	struct synth_options options; /* with the defaults filled in */
	char *path, *symfs;
	char *vmlinux, *kallsyms; /* null without a kernel; kcore lies beside kallsyms */
	const char *arguments[5]; /* --symfs and perhaps --vmlinux; ends with a null */
	uint64_t instructions;	  /* the sum of the counts */

	struct synth_thread *threads; /* by tid; not the idle task */
	size_t thread_count;
	struct synth_count *counts; /* by pid, tid, dso, address, then comm and ip */
	size_t count_count;
	struct synth_step *steps; /* in time order */
	size_t step_count;
	struct synth_event *events; /* in time order */
	size_t event_count;
	size_t events_of_kind[SYNTH_EVENT_KINDS];

	struct synth_pool *pool; /* owns all of the above */
};

/* Writes DIRECTORY/NAME.data and the files that it maps. */
struct synth_capture *synth_generate(const struct synth_options *options, const char *directory);
/* Writes the truth beside the capture, in the files that README.md describes. */
void synth_write_truth(const struct synth_capture *capture);
void synth_free(struct synth_capture *capture);

/* Random choices among the programs and packets that libipt 2.0 can decode. Keeps the steps. */
struct synth_options synth_random_options(uint64_t seed);

struct synth_scenario {
	const char *name, *about;
	struct synth_options options;
	bool beyond_libipt; /* libipt 2.0 cannot decode it */
	bool beyond_perf;   /* perf 6.1 cannot */
};

/* Small captures, one for each feature. The table ends with a null name. */
extern const struct synth_scenario synth_scenarios[];
/* Captures that take seconds and up to 5 GB. */
extern const struct synth_scenario synth_scale_scenarios[];
/* A scenario's options, from either table, with the name set. Small ones keep the steps. */
struct synth_options synth_scenario_options(const char *name);

/* Order-sensitive digest of a sequence of IPs: FNV-1a over whole words. */
#define SYNTH_DIGEST_START UINT64_C(0xcbf29ce484222325)

static inline uint64_t synth_digest(uint64_t digest, uint64_t ip)
{
	return (digest ^ ip) * UINT64_C(0x100000001b3);
}

#endif
