/*
 * Holds records back in batches. The stack dumps of one are unwound on other threads, while the one
 * before is given out and the next is read. Their size does not depend on the number of threads,
 * and so neither does any result.
 */
#ifndef PDX_RECORDING_STACKS_BACKLOG_H
#define PDX_RECORDING_STACKS_BACKLOG_H

#include "recording/stacks/rules.h"

struct pdx_backlog;

struct pdx_held_record {
	struct pdx_record record;
	uint64_t number; /* in the pass */
	const struct pdx_task *task;
	struct pdx_sample_stack stack; /* of a sample with a task */
};

struct pdx_backlog_taker {
	/* Applies a record to the machine, and sets its task, between two rounds of unwinding. */
	enum pdx_status (*admit)(void *context, struct pdx_held_record *held,
				 struct pdx_error *err);
	enum pdx_status (*take)(void *context, const struct pdx_held_record *held,
				struct pdx_error *err);
	void *context;
	bool alone; /* no other thread may run while it does */
};

/* The recording and the rules are borrowed. NULL if memory ran out. */
struct pdx_backlog *pdx_backlog_new(const struct pdx_recording *recording,
				    struct pdx_rule_store *rules, unsigned threads,
				    struct pdx_backlog_taker taker);
void pdx_backlog_free(struct pdx_backlog *backlog); /* accepts NULL */

/* Earlier records may be given out, in their order. */
enum pdx_status pdx_backlog_add(struct pdx_backlog *backlog, const struct pdx_record *record,
				uint64_t number, struct pdx_error *err);

/* Gives out all that it still holds. */
enum pdx_status pdx_backlog_drain(struct pdx_backlog *backlog, struct pdx_error *err);

#endif
