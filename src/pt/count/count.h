/* The counting walker: how often each instruction ran, in no order, as fast as possible. */
#ifndef PDX_PT_COUNT_COUNT_H
#define PDX_PT_COUNT_COUNT_H

#include "arch/branch.h"
#include "base/pool.h"
#include "locate/resolver.h"
#include "pt/trace.h"

enum pdx_pt_engine { PDX_PT_ENGINE_GRAPH, PDX_PT_ENGINE_LIBIPT };

/* Instructions that follow each other, and ran `count` times each. */
struct pdx_pt_count {
	const struct pdx_task *task;
	int32_t cpu;
	unsigned bits; /* the mode it ran in: 64 or 32 */
	const struct pdx_binary *binary;
	uint64_t address; /* in the binary's image */
	uint64_t count;
	unsigned insn_count;	/* at most those of a block */
	const uint8_t *lengths; /* of all but the last */
};

/* A taken branch. An interrupt is none, and nor is the start of tracing. */
struct pdx_pt_edge {
	const struct pdx_task *task; /* that ran the branch instruction */
	int32_t cpu;
	unsigned bits;
	/* to_binary is NULL, and `to` is 0, where the target is unmapped or not traced. */
	const struct pdx_binary *from_binary, *to_binary;
	uint64_t from, to;	   /* image addresses: the branch instruction and its target */
	enum pdx_branch_kind kind; /* a call to the next instruction is PDX_INSN_JUMP */
	uint64_t count;
};

struct pdx_pt_count_request {
	const struct pdx_pt_trace *trace;
	const struct pdx_machine *machine; /* with every record applied */
	struct pdx_resolver *resolver;
	enum pdx_pt_engine engine;
	unsigned threads;
	struct pdx_progress progress;

	/* Called by one thread at a time, in no fixed order, and perhaps again for one address. */
	enum pdx_status (*add)(void *context, const struct pdx_pt_count *count,
			       struct pdx_error *err);
	/* May be NULL. It is called as `add` is, and says how many calls of that come next. */
	enum pdx_status (*expect)(void *context, size_t counts, struct pdx_error *err);
	/*
	 * May be NULL, which is quicker. It is called as `add` is, and never at the same time.
	 * libipt cannot tell whether a conditional branch to the next instruction was taken, so
	 * that engine gives no edge for one.
	 */
	enum pdx_status (*add_edge)(void *context, const struct pdx_pt_edge *edge,
				    struct pdx_error *err);
	/*
	 * May be NULL. Threads and CPUs of one class need not be told apart, which is quicker: a
	 * count may come under any of them. It is not called at the same time as `add` or itself.
	 */
	enum pdx_status (*classify)(void *context, const struct pdx_task *task, int32_t cpu,
				    uint32_t *class, struct pdx_error *err);
	void *context;
};

/* Damage to the trace is no failure: it is counted in `tally`, and explained in `diags`. */
enum pdx_status pdx_pt_count(const struct pdx_pt_count_request *request,
			     struct pdx_pt_error_counts *tally, struct pdx_diagnostics *diags,
			     struct pdx_error *err);

#endif
