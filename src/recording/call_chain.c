/*
 * A chain has parts, such as the kernel's and the user's, each after a marker. A part starts where
 * that side was stopped, and goes on with return addresses. One byte before those lies the call.
 */
#include "recording/call_chain.h"

/* The marker of the part in which a sample was taken. */
static uint64_t marker_of(const struct pdx_record *sample)
{
	switch (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_KERNEL:
		return (uint64_t)PERF_CONTEXT_KERNEL;
	case PERF_RECORD_MISC_HYPERVISOR:
		return (uint64_t)PERF_CONTEXT_HV;
	case PERF_RECORD_MISC_GUEST_KERNEL:
		return (uint64_t)PERF_CONTEXT_GUEST_KERNEL;
	case PERF_RECORD_MISC_GUEST_USER:
		return (uint64_t)PERF_CONTEXT_GUEST_USER;
	default:
		return (uint64_t)PERF_CONTEXT_USER;
	}
}

bool pdx_call_chain_read(struct pdx_sample_stack *stack, const struct pdx_record *sample,
			 const struct pdx_task *task, struct pdx_address_cache *addresses)
{
	struct pdx_cursor chain = sample->parts.callchain;
	uint64_t own_marker = marker_of(sample), marker = own_marker;
	bool returns = false;

	stack->frames.count = stack->first_caller = 0;
	while (chain.left >= sizeof(uint64_t)) {
		uint64_t ip = pdx_cursor_u64(&chain);

		if (ip >= (uint64_t)PERF_CONTEXT_MAX) {
			marker = ip;
			returns = false;
			continue;
		}

		bool on_host = marker == (uint64_t)PERF_CONTEXT_KERNEL ||
			       marker == (uint64_t)PERF_CONTEXT_USER;
		struct pdx_stack_frame frame = { .mapper = on_host ? task : &pdx_unmapped_task,
						 .ip = ip };
		const struct pdx_region *region =
			pdx_resolve_region(addresses, frame.mapper, ip - returns, sample->moment);

		if (!region)
			return false;
		frame.at = pdx_region_address(region, ip - returns);
		frame.at.ends_call = returns;
		if (!stack->frames.count)
			stack->first_caller = marker == own_marker || ip == sample->ip;
		if (!pdx_vec_push(&stack->frames, frame))
			return false;
		returns = true;
	}
	return true;
}
