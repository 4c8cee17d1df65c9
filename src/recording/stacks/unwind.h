/* Unwinding the stack dump of a sample. */
#ifndef PDX_RECORDING_STACKS_UNWIND_H
#define PDX_RECORDING_STACKS_UNWIND_H

#include "recording/stacks/rules.h"

enum { PDX_CACHED_FRAMES = 1 << 12 };

/* All that unwinding asks about a return address, for one look-up. */
struct pdx_cached_frame {
	const struct pdx_space *space;
	uint64_t pc, generation, since, until;
	struct pdx_image_address at;
	const struct pdx_unwind_rule *rule;
};

/* What one thread needs to read stacks. */
struct pdx_unwinder {
	const char *arch; /* the capture's */
	struct pdx_address_cache *addresses;
	struct pdx_rule_cache rules;
	struct pdx_cached_frame frames[PDX_CACHED_FRAMES];
};

/* Whether an event's samples have dumps, of an architecture that can be unwound. */
bool pdx_event_can_be_unwound(const struct pdx_event *event,
			      const struct pdx_capture_info *capture);

/*
 * For a sample of such an event: appends the user's frames, and sets the end. False without memory.
 */
bool pdx_unwind(struct pdx_unwinder *unwinder, struct pdx_sample_stack *stack,
		const struct pdx_record *sample, const struct pdx_task *task);

#endif
