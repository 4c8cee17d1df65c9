/* The call chain that the kernel recorded with a sample. */
#ifndef PDX_RECORDING_CALL_CHAIN_H
#define PDX_RECORDING_CALL_CHAIN_H

#include "recording/addresses.h"
#include "recording/stack_end.h"

struct pdx_stack_frame {
	const struct pdx_task *mapper; /* whose mappings explain it */
	uint64_t ip; /* a return address, if at.ends_call; else where it stopped */
	struct pdx_image_address at;
};

/* Zeroed, it is empty. */
struct pdx_sample_stack {
	PDX_VEC(struct pdx_stack_frame) frames; /* innermost first */
	size_t first_caller;			/* 1 if the first frame is the sample's own place */
	enum pdx_stack_end end;
};

/* The task, unless the sample is a guest's or a hypervisor's, of which no mapping was recorded. */
static inline const struct pdx_task *pdx_sample_mapper(const struct pdx_record *sample,
						       const struct pdx_task *task)
{
	unsigned mode = sample->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	return mode == PERF_RECORD_MISC_HYPERVISOR || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
			       mode == PERF_RECORD_MISC_GUEST_USER
		       ? &pdx_unmapped_task
		       : task;
}

/* Replaces the stack's frames. False if memory ran out. */
bool pdx_call_chain_read(struct pdx_sample_stack *stack, const struct pdx_record *sample,
			 const struct pdx_task *task, struct pdx_address_cache *addresses);

#endif
