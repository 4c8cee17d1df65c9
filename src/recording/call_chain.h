/* A sample's stack, and the part of it that the kernel recorded as a call chain. */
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
	size_t first_caller; /* the frames before it are not the sample's callers */
	size_t first_user;   /* the count, if there is no user part */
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

static inline bool pdx_sample_is_in_user(const struct pdx_record *sample)
{
	return (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
}

/* Fills in a frame, and returns its region as pdx_resolve_region() does. */
static inline const struct pdx_region *pdx_place_frame(struct pdx_stack_frame *frame,
						       struct pdx_address_cache *addresses,
						       const struct pdx_task *mapper, uint64_t ip,
						       bool returns, uint64_t moment)
{
	const struct pdx_region *region =
		pdx_resolve_region(addresses, mapper, ip - returns, moment);

	if (PDX_UNLIKELY(!region))
		return NULL;
	*frame = (struct pdx_stack_frame){ mapper, ip, pdx_region_address(region, ip - returns) };
	frame->at.ends_call = returns;
	return region;
}

/*
 * Replaces what the stack holds. first_caller allows for a user part that is yet to be appended, so
 * it may exceed the count. False if memory ran out.
 */
bool pdx_call_chain_read(struct pdx_sample_stack *stack, const struct pdx_record *sample,
			 const struct pdx_task *task, struct pdx_address_cache *addresses);

#endif
