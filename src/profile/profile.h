/*
 * A profile: how many events fell on each (context, site, stack), with every name resolved.
 *
 * It is plain data that refers to no capture and no binary, so it can be saved, merged and
 * grouped by any key. Its strings are interned in it: equal names have equal pointers.
 * A string that is not known is NULL.
 */
#ifndef PDX_PROFILE_PROFILE_H
#define PDX_PROFILE_PROFILE_H

#include "base/diagnostics.h"
#include "base/number.h"
#include "image/image.h"
#include "pt/count/count.h"
#include "recording/recording.h"

/* Work that is done only if some view needs it. */
enum pdx_detail {
	PDX_DETAIL_SYMBOL = 1 << 0,
	PDX_DETAIL_INSN = 1 << 1,      /* mnemonic, category, isa, vectors and level */
	PDX_DETAIL_INSN_TEXT = 1 << 2, /* the disassembly */
	PDX_DETAIL_FRAMES = 1 << 3,    /* file, line and the inline chain */
	PDX_DETAIL_STACKS = 1 << 4,

	/* Every site has these. Naming them says that a view suffers where they are unknown. */
	PDX_DETAIL_DSO = 1 << 5,
	PDX_DETAIL_ADDRESS = 1 << 6,

	/* The parts of a context, for a request that collapses the others. */
	PDX_DETAIL_COMM = 1 << 7,
	PDX_DETAIL_PID = 1 << 8,
	PDX_DETAIL_TID = 1 << 9,
	PDX_DETAIL_CPU = 1 << 10,
};

/* What one capture lost before anything was counted. */
struct pdx_profile_capture {
	const char *name;
	const char *arch;
	uint64_t samples; /* of every event, before any filter */
	uint64_t lost_samples, lost_records, throttles;
	uint64_t damaged_records, unread_bytes;
	uint64_t trace_bytes, trace_truncations;
	struct pdx_pt_tally trace; /* zero unless the trace was counted */
};

/* A binary with something amiss. It speaks for the sites with its dso and build_id. */
struct pdx_profile_binary {
	const char *dso, *build_id;
	enum pdx_binary_state state;
	const char *problem, *remedy;	/* as in struct pdx_binary */
	bool lacks_code, lacks_symbols; /* what the problem explains */
	const char *debug_problem;	/* as pdx_image_debug_problem(), under PDX_DETAIL_FRAMES */
};

/* One event of one capture. A second event of the same name is called NAME#2. */
struct pdx_profile_event {
	const char *capture, *name;
	bool traced; /* it counts instructions from Intel PT, not samples */
};

struct pdx_context {
	const char *comm; /* ":TID" for a thread without a name, as in perf */
	uint32_t event;
	int32_t pid, tid, cpu; /* or PDX_NO_ID */
};

#define PDX_NO_BINARY UINT32_MAX

/* One address in one binary. */
struct pdx_site {
	const char *dso, *build_id;
	uint64_t address;
	bool has_address; /* false if the binary was not found: address is then a file offset */
	bool kernel;
	uint8_t vectors, level; /* as in struct pdx_insn */
	const char *symbol;
	uint64_t symbol_start;
	const char *insn, *mnemonic, *category, *isa;
	uint32_t first_frame, frame_count; /* the inline chain in `frames`, innermost first */

	/* Only while the recording that was counted is open; neither is saved. */
	uint32_t binary; /* for pdx_resolver_binary_at(), or PDX_NO_BINARY */
	uint8_t bits;	 /* the mode to decode it in; 0 if it is not x86, or not known to start an
			    instruction */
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
	struct pdx_strings strings;
};

struct pdx_profile_request {
	const struct pdx_filter *filter; /* or NULL */
	const struct pdx_ranges *times;	 /* if not NULL, in place of the filter's time */
	unsigned details;
	bool collapse; /* keep apart only the contexts and addresses that the details tell apart */

	/*
	 * Every event that has samples or branches and passes the filter. Else just one of them:
	 * the trace, or failing that the first.
	 */
	bool all_events;
	enum pdx_pt_engine engine;
	unsigned threads;

	pdx_record_fn *visit; /* if not NULL, sees every record during the same pass */
	void *visit_context;
};

/* Counts a recording into an empty profile, whose order is the same for any number of threads. */
enum pdx_status pdx_profile_build(struct pdx_profile *profile, struct pdx_recording *recording,
				  const struct pdx_profile_request *request, struct pdx_error *err);

/*
 * Applies a request's filter and choice of events to a profile that was loaded. Events, contexts
 * and entries are dropped; sites stay, though no entry may use them. Time cannot be selected.
 */
enum pdx_status pdx_profile_select(struct pdx_profile *profile,
				   const struct pdx_profile_request *request,
				   struct pdx_diagnostics *diags, struct pdx_error *err);

/* The name that a context has for this task: its own, one in text, or NULL. */
const char *pdx_task_comm(const struct pdx_task *task, char text[PDX_NUMBER_SIZE]);

/* Interns a string that may be NULL. */
static inline enum pdx_status pdx_intern_known(struct pdx_strings *strings, const char *text,
					       const char **interned, struct pdx_error *err)
{
	*interned = text ? pdx_intern(strings, text) : NULL;
	return text && !*interned ? pdx_fail_memory(err) : PDX_OK;
}

/* Sums stop at the largest value, since periods come from the file. */
static inline uint64_t pdx_saturating_add(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

void pdx_profile_fini(struct pdx_profile *profile);

#endif
