/* Mends the counts of a guest function's blocks: whatever enters a block must leave it. */
#ifndef PDX_LIFTER_BALANCE_H
#define PDX_LIFTER_BALANCE_H

#include "lifter/flow.h"

/*
 * An estimate of this confidence is not mended, since a trace may begin or end within a function.
 */
enum { PDX_CERTAIN = 16 };

struct pdx_block_estimate {
	uint64_t count;
	uint64_t confidence;
};

/*
 * Takes an estimate for each block. Where the count of one follows from those of others with more
 * confidence, it is replaced. False if memory ran out.
 */
bool pdx_flow_balance(const struct pdx_flow *flow, struct pdx_block_estimate *estimates);

#endif
