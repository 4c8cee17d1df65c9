/*
 * The counting walker's fast path. It takes short TNT, TIP and timing packets for as long as their
 * transitions and targets are known, and leaves everything else to the stepper.
 */
#ifndef PDX_PT_COUNT_FAST_PATH_H
#define PDX_PT_COUNT_FAST_PATH_H

#include "pt/count/transitions.h"
#include "pt/packet/attribution.h"

/*
 * The return stack. The processor remembers 64 calls; the top starts in the middle of a longer
 * array and may drift either way, so that neither pushes nor pops need a test of their own.
 * Below the oldest call lies PDX_PT_NOWHERE.
 */
enum { PDX_PT_RETURN_DEPTH = 64, PDX_PT_STACK_SIZE = 256, PDX_PT_STACK_MARGIN = 8 };

/* Where the flow is. */
struct pdx_pt_flow_state {
	pdx_pt_block_id block;
	/* The block of a return whose edge is not yet counted, since `block` is no block. */
	pdx_pt_block_id open_return;
	size_t top; /* the first free entry of `stack` */
	pdx_pt_block_id stack[PDX_PT_STACK_SIZE];
};

static inline bool pdx_pt_stack_has_margin(size_t top)
{
	return top - PDX_PT_STACK_MARGIN < PDX_PT_STACK_SIZE - 2 * PDX_PT_STACK_MARGIN;
}

/* From the addresses in TIP packets to their blocks. Raising the epoch forgets them all. */
enum { PDX_PT_TARGET_BITS = 15, PDX_PT_TARGET_SLOTS = 1 << PDX_PT_TARGET_BITS };

struct pdx_pt_targets {
	uint32_t epoch;
	size_t count;
	struct pdx_pt_target {
		uint64_t ip;
		uint32_t epoch;
		pdx_pt_block_id block;
	} slots[PDX_PT_TARGET_SLOTS];
};

/* The address's slot, or the free one where it would go. */
static inline struct pdx_pt_target *pdx_pt_target_slot(struct pdx_pt_targets *targets, uint64_t ip)
{
	for (size_t at = (uint32_t)ip * PDX_HASH_FACTOR >> (32 - PDX_PT_TARGET_BITS);; at++) {
		struct pdx_pt_target *target = &targets->slots[at % PDX_PT_TARGET_SLOTS];

		if (PDX_LIKELY(target->ip == ip) || target->epoch != targets->epoch)
			return target;
	}
}

/* All that the fast path touches, which it can thus reach from one register. */
struct pdx_pt_fast_path {
	struct pdx_pt_flow_state state;
	struct pdx_pt_transitions transitions;
	struct pdx_pt_passed_time time;
	const uint8_t *limit;
	uint64_t last_ip; /* the scanner's, meanwhile */
	struct pdx_pt_targets targets;
};

/*
 * Takes packets from the scanner's chunk, starting with `token`, which may be PDX_PT_NO_TOKEN.
 * Stops before a packet that it cannot take, or at the limit. Returns the token of any outcomes
 * that it could not follow. The stack must have its margin.
 */
unsigned pdx_pt_count_fast_path(struct pdx_pt_fast_path *fast, unsigned token,
				struct pdx_pt_scanner *scanner);

#endif
