/* The stack of a sample, however it was recorded: as a chain, as a stack dump or in the LBR. */
#ifndef PDX_RECORDING_STACKS_READER_H
#define PDX_RECORDING_STACKS_READER_H

#include "recording/stacks/rules.h"

/* Each thread needs its own. Many can read at once while no record is being applied. */
struct pdx_stack_reader;

/* The arguments are borrowed. NULL if memory ran out. */
struct pdx_stack_reader *pdx_stack_reader_new(const struct pdx_recording *recording,
					      struct pdx_rule_store *rules);
void pdx_stack_reader_free(struct pdx_stack_reader *reader); /* accepts NULL */

/* Replaces what the stack holds. False if memory ran out. */
bool pdx_stack_read(struct pdx_stack_reader *reader, struct pdx_sample_stack *stack,
		    const struct pdx_record *sample, const struct pdx_task *task);

/* Whether an event's stacks have a user part that does not come from the kernel's chain. */
bool pdx_event_rebuilds_stacks(const struct pdx_event *event,
			       const struct pdx_capture_info *capture);

static inline bool pdx_event_has_stacks(const struct pdx_event *event,
					const struct pdx_capture_info *capture)
{
	return event->attr.sample_type & PERF_SAMPLE_CALLCHAIN ||
	       pdx_event_rebuilds_stacks(event, capture);
}

/* Whether its stacks hold only the kernel's frames, though it samples user code too. */
static inline bool pdx_event_lacks_user_stacks(const struct pdx_event *event,
					       const struct pdx_capture_info *capture)
{
	return event->attr.exclude_callchain_user && !event->attr.exclude_user &&
	       !pdx_event_rebuilds_stacks(event, capture);
}

static inline bool pdx_event_has_user_stacks(const struct pdx_event *event,
					     const struct pdx_capture_info *capture)
{
	return (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN &&
		!event->attr.exclude_callchain_user) ||
	       pdx_event_rebuilds_stacks(event, capture);
}

static inline bool pdx_event_has_lbr_stacks(const struct pdx_event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

#endif
