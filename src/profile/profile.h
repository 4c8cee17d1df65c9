/*
 * A profile: how many events fell on each (context, site, stack), and how often each edge between
 * two sites was taken, with every name resolved.
 *
 * It is plain data that refers to no capture and no binary, so it can be saved, merged and
 * grouped by any key. Its strings are interned in it: equal names have equal pointers.
 * A string that is not known is NULL.
 */
#ifndef PDX_PROFILE_PROFILE_H
#define PDX_PROFILE_PROFILE_H

#include "arch/branch.h"
#include "base/number.h"
#include "capture/memory_level.h"
#include "machine/wait.h"
#include "profile/durations.h"
#include "profile/guest/place.h"
#include "profile/loop.h"
#include "pt/trace.h"
#include "recording/addresses.h"
#include "recording/stack_end.h"

/* Work that is done only if some view needs it. */
enum pdx_detail {
	PDX_DETAIL_SYMBOL = 1 << 0,
	PDX_DETAIL_INSN = 1 << 1,      /* mnemonic, category, isa, vectors, level and simd */
	PDX_DETAIL_INSN_TEXT = 1 << 2, /* the disassembly */
	PDX_DETAIL_FRAMES = 1 << 3,    /* file, line and the inline chain */
	PDX_DETAIL_STACKS = 1 << 4,

	/* Every site has these. Naming them says that a view suffers where they are unknown. */
	PDX_DETAIL_DSO = 1 << 5,
	PDX_DETAIL_ADDRESS = 1 << 6,

	/* The parts of a context, which a profile otherwise does not keep apart. */
	PDX_DETAIL_COMM = 1 << 7,
	PDX_DETAIL_PID = 1 << 8,
	PDX_DETAIL_TID = 1 << 9,
	PDX_DETAIL_CPU = 1 << 10,

	PDX_DETAIL_EDGES = 1 << 11,
	PDX_DETAIL_FUNCTION = 1 << 12,
	PDX_DETAIL_WAITS = 1 << 13, /* see profile/query/quantities.h */
	PDX_DETAIL_LOOPS = 1 << 14,
	PDX_DETAIL_SIMD = 1 << 15, /* comes with PDX_DETAIL_INSN, but old saved profiles lack it */
	PDX_DETAIL_ESTIMATE = 1 << 16,	 /* see PDX_ESTIMATE_EVENT */
	PDX_DETAIL_MEMORY = 1 << 17,	 /* the level and the latency in a context */
	PDX_DETAIL_CAPTURE = 1 << 18,	 /* the captures of a merged profile; see query/fold.h */
	PDX_DETAIL_REPLICATES = 1 << 19, /* an estimate adds up PDX_REPLICATES independent ones */

	/* Each site's place in lifted code; and stacks in which guest functions are the frames. */
	PDX_DETAIL_GUEST = 1 << 20,
	PDX_DETAIL_GUEST_FRAMES = 1 << 21,
};

enum { PDX_REPLICATES = 16 };

struct pdx_amount {
	uint64_t count, weight;
};

/* The waits of which a capture lacks something, and their nanoseconds. */
struct pdx_wait_gaps {
	struct pdx_amount no_stack, outlasting;		 /* these are counted, */
	struct pdx_amount no_return, over_loss, untimed; /* and the others are not */
	uint64_t no_start;
};

/* What one capture lost before anything was counted. */
struct pdx_profile_capture {
	const char *name;
	const char *arch;
	uint64_t runs;	  /* see pdx_profile_runs() */
	uint64_t samples; /* of every event, before any filter */
	uint64_t lost_samples, lost_records, throttles;
	uint64_t damaged_records, unread_bytes;
	uint64_t trace_bytes, trace_truncations;
	struct pdx_pt_error_counts trace; /* zero unless the trace was counted */
	struct pdx_wait_gaps waits;	  /* likewise */
};

/* A binary with something amiss. It speaks for the sites with its dso and build_id. */
struct pdx_profile_binary {
	const char *dso, *build_id;
	enum pdx_binary_state state;
	const char *problem, *remedy;	/* as in struct pdx_binary */
	bool lacks_code, lacks_symbols; /* what the problem explains */
	const char *debug_problem;	/* as pdx_image_debug_problem(), under PDX_DETAIL_FRAMES */
};

/*
 * The executions that branch records suggest. They stand where a capture without a trace would have
 * that, and like it they count as `traced`.
 */
#define PDX_ESTIMATE_EVENT "branch-records"

static inline bool pdx_is_estimate(const char *event, bool traced)
{
	return traced && event && pdx_equal(event, PDX_ESTIMATE_EVENT);
}

/* What stands between a count and its event's name. */
static inline const char *pdx_counted_by(const char *event, bool traced)
{
	return pdx_is_estimate(event, traced) ? "estimated from" : traced ? "traced by" : "of";
}

/* What an event can give beside its own counts, as profile/query/quantities.h explains. */
enum pdx_quantity {
	PDX_QUANTITY_OWN,
	PDX_QUANTITY_WAITS,  /* it counts waits, and weighs nanoseconds */
	PDX_QUANTITY_CYCLES, /* these two count the instructions of a trace */
	PDX_QUANTITY_TIME,
	PDX_QUANTITIES,
};

#define PDX_OFFER(quantity) (1U << (quantity) >> 1)

/* One event of one capture. A second event of the same name is called NAME#2. */
struct pdx_profile_event {
	const char *capture, *name;
	bool traced; /* it counts instructions, not samples */
	bool has_edges;
	uint8_t offers; /* PDX_OFFER() of each */

	/* Of an event that is made of what another offers. These are not saved. */
	enum pdx_quantity quantity;
	const char *source; /* the other's name */

	/* Of samples, while the recording that was counted is open; else NULL. */
	const struct pdx_event *recorded;
};

struct pdx_context {
	const char *comm; /* ":TID" for a thread without a name, as in perf */
	uint32_t event;
	int32_t pid, tid, cpu;	      /* or PDX_NO_ID */
	enum pdx_stack_end stack_end; /* under PDX_DETAIL_STACKS */
	enum pdx_wait wait;	      /* of time off the CPU */
	enum pdx_memory_level memory;
	union {
		uint32_t latency;   /* of each of its samples; 0 if they have none */
		uint32_t replicate; /* of an estimate, under PDX_DETAIL_REPLICATES */
	};
	enum pdx_quantity quantity; /* unless it has a wait */
	uint32_t unused;	    /* a key has no padding */
};

/* One address in one binary. */
struct pdx_site {
	const char *dso, *build_id;
	uint64_t address;
	bool has_address; /* false if the binary was not found: address is then a file offset */
	bool kernel;
	uint8_t vectors, level; /* as in struct pdx_insn */
	struct pdx_simd simd;
	const char *symbol;
	const char *function; /* with its parameters; NULL if that is no more than the symbol */
	uint64_t symbol_start;
	const char *insn, *mnemonic, *category, *isa;
	uint32_t first_frame, frame_count; /* the inline chain in `frames`, innermost first */
	bool unselected; /* the filters leave it out, but it may be a caller or end an edge */

	/* Only while the recording that was counted is open; none is saved. */
	bool loop_known;
	const struct pdx_loop *loop; /* the innermost; NULL if it is in none */
	uint32_t binary;	     /* for pdx_resolver_binary_at(), or PDX_NO_BINARY */
	uint8_t bits; /* the mode to decode it in; 0 if there is none, or it is not known to start
			 an instruction */
};

#define PDX_NO_STACK UINT32_MAX

/* A call, and the stack on which it was made. */
struct pdx_stack {
	uint32_t site;
	uint32_t caller; /* an earlier stack, or PDX_NO_STACK */
};

struct pdx_entry {
	uint32_t context, site;
	uint32_t stack; /* the site's callers, or PDX_NO_STACK */
	uint64_t count, weight;
};

/* What branch records say of an edge, in records. Saved profiles lack it. */
struct pdx_branch_outcomes {
	uint64_t judged, mispredicted;
	uint64_t timed, cycles; /* since the taken branch before */
};

static inline void pdx_branch_outcomes_add(struct pdx_branch_outcomes *sum,
					   const struct pdx_branch_outcomes *more)
{
	sum->judged += more->judged;
	sum->mispredicted += more->mispredicted;
	sum->timed += more->timed;
	sum->cycles += more->cycles;
}

/* A branch that was taken. At least one of its two sites is selected. */
struct pdx_profile_edge {
	uint32_t context, from, to;
	uint32_t kind; /* enum pdx_branch_kind */
	uint64_t count;
	struct pdx_branch_outcomes outcomes;
	uint32_t callers; /* 1 + the stack of `to`, or for a return that of `from`; 0 without one */
};

/* A zeroed profile is empty. The numbers in one array are indices into the others. */
struct pdx_profile {
	unsigned details; /* the enum pdx_detail that it holds */
	PDX_VEC(struct pdx_profile_capture) captures;
	PDX_VEC(struct pdx_profile_binary) binaries;
	PDX_VEC(struct pdx_profile_event) events; /* those selected: the trace first */
	PDX_VEC(struct pdx_context) contexts;
	PDX_VEC(struct pdx_site) sites;
	PDX_VEC(struct pdx_frame) frames;
	PDX_VEC(struct pdx_stack) stacks;
	PDX_VEC(struct pdx_entry) entries;
	PDX_VEC(struct pdx_profile_edge) edges;
	struct pdx_durations durations; /* of the query's timed function; they are not saved */
	uint32_t loop_count;
	const struct pdx_guest_code *guest; /* under PDX_DETAIL_GUEST; it is not saved */
	struct pdx_strings strings;
	struct pdx_arena arena; /* holds the loops and the guest code */
};

/* Interns a string that may be NULL. */
static inline enum pdx_status pdx_intern_known(struct pdx_strings *strings, const char *text,
					       const char **interned, struct pdx_error *err)
{
	*interned = text ? pdx_intern(strings, text) : NULL;
	return text && !*interned ? pdx_fail_memory(err) : PDX_OK;
}

static inline void pdx_amount_add(struct pdx_amount *sum, struct pdx_amount more)
{
	sum->count = pdx_saturating_add(sum->count, more.count);
	sum->weight = pdx_saturating_add(sum->weight, more.weight);
}

static inline struct pdx_amount pdx_entry_amount(const struct pdx_entry *entry)
{
	return (struct pdx_amount){ entry->count, entry->weight };
}

/* The fraction of the weight; of the count, for an event whose samples have no periods. */
double pdx_amount_share(struct pdx_amount part, struct pdx_amount whole);

/* What a count counts: "sample" or "instruction". */
static inline const char *pdx_count_unit(bool traced)
{
	return traced ? "instruction" : "sample";
}

/*
 * What a sentence about a part of a profile counts in, so that it agrees with the tables' shares.
 */
struct pdx_basis {
	struct pdx_amount total;
	bool weighted;	  /* there is one event, and its periods vary */
	const char *unit; /* such as "sample" or "weighted sample" */
};

struct pdx_basis pdx_profile_basis(const struct pdx_profile *profile);

static inline uint64_t pdx_in_basis(const struct pdx_basis *basis, struct pdx_amount amount)
{
	return basis->weighted ? amount.weight : amount.count;
}

/* How many captures went into a profile, even if a merge dropped them or met one twice. */
uint64_t pdx_profile_runs(const struct pdx_profile *profile);

/* The architecture of its captures, if none has one that pdx decodes; else NULL. */
const char *pdx_profile_foreign_arch(const struct pdx_profile *profile);

void pdx_profile_fini(struct pdx_profile *profile);

#endif
