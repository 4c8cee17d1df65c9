/*
 * Holds records back, so that the stack dumps among them can be unwound on all cores. How many it
 * holds does not depend on the number of threads, and so neither does any result.
 */
#ifndef PDX_RECORDING_STACKS_BACKLOG_H
#define PDX_RECORDING_STACKS_BACKLOG_H

#include "recording/stacks/rules.h"

struct pdx_backlog;

/* The recording and the rules are borrowed. NULL if memory ran out. */
struct pdx_backlog *pdx_backlog_new(const struct pdx_recording *recording,
				    struct pdx_rule_store *rules, unsigned threads);
void pdx_backlog_free(struct pdx_backlog *backlog); /* accepts NULL */

/* task is NULL unless the record is a sample whose stack is wanted. False if memory ran out. */
bool pdx_backlog_add(struct pdx_backlog *backlog, const struct pdx_record *record,
		     const struct pdx_task *task);

/* It must then be drained before anything is added. */
bool pdx_backlog_is_full(const struct pdx_backlog *backlog);

typedef enum pdx_status pdx_held_record_fn(void *context, const struct pdx_record *record,
					   const struct pdx_sample_stack *stack,
					   struct pdx_error *err);

/* Reads the stacks, and gives out the records in their order. */
enum pdx_status pdx_backlog_drain(struct pdx_backlog *backlog, pdx_held_record_fn *take,
				  void *context, struct pdx_error *err);

#endif
