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
	bool returns = false, starts_in_kernel = false;

	stack->frames.count = stack->first_caller = 0;
	stack->first_user = SIZE_MAX;
	stack->end = PDX_STACK_UNJUDGED;
	if (!pdx_vec_reserve(&stack->frames, chain.left / sizeof(uint64_t) + 1))
		return false;
	while (chain.left >= sizeof(uint64_t)) {
		uint64_t ip = pdx_cursor_u64(&chain);

		if (ip >= (uint64_t)PERF_CONTEXT_MAX) {
			marker = ip;
			returns = false;
			continue;
		}

		bool in_kernel = marker == (uint64_t)PERF_CONTEXT_KERNEL;
		bool in_user = marker == (uint64_t)PERF_CONTEXT_USER;

		if (!stack->frames.count) {
			stack->first_caller = marker == own_marker || ip == sample->ip;
			starts_in_kernel = in_kernel && !stack->first_caller;
		}
		if (in_user && !returns)
			stack->first_user = PDX_MIN(stack->first_user, stack->frames.count);
		if (!pdx_place_frame(&stack->frames.items[stack->frames.count++], addresses,
				     in_kernel || in_user ? task : &pdx_unmapped_task, ip, returns,
				     sample->moment))
			return false;
		returns = true;
	}
	stack->first_user = PDX_MIN(stack->first_user, stack->frames.count);
	/* A precise sample's interrupt may come after the thread has gone on into the kernel. */
	if (pdx_sample_is_in_user(sample) && (starts_in_kernel || !stack->frames.count))
		stack->first_caller = stack->first_user + 1;
	return true;
}
