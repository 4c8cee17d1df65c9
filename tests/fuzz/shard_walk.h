/* What the targets for lifter presets and for generated sources share. */
#ifndef PDX_TESTS_FUZZ_SHARD_WALK_H
#define PDX_TESTS_FUZZ_SHARD_WALK_H

#include "lifter/balance.h"

static inline void check_inside(struct pdx_span part, struct pdx_span text)
{
	if (part.start != part.end &&
	    (part.start < text.start || part.start > part.end || part.end > text.end))
		abort();
}

/* Reads the flow of the last function, and balances it. */
static inline void walk_flow(struct pdx_shard *shard)
{
	struct pdx_flow flow;
	uint32_t first, last;

	pdx_shard_extent(shard, (uint32_t)shard->starts.count, &first, &last);
	if (!pdx_flow_read(&flow, shard, first, last))
		abort();

	struct pdx_block_estimate *estimates = calloc(flow.block_count, sizeof(*estimates));

	if (!estimates || !pdx_flow_balance(&flow, estimates))
		abort();
	free(estimates);
	pdx_flow_fini(&flow);
}

/* Locates up to some hundreds of lines, from line 0 to one past the end. */
static inline void walk_shard(const struct pdx_lifter *lifter, struct pdx_span text)
{
	struct pdx_shard shard;

	pdx_shard_fits(lifter, "shard_0000.c", text);
	if (!pdx_shard_init(&shard, lifter, text))
		abort();
	for (size_t line = 0; line <= shard.starts.count + 1;
	     line += 1 + shard.starts.count / 200) {
		struct pdx_guest_location location = pdx_shard_locate(&shard, (uint32_t)line);
		char other[PDX_KIND_SIZE];

		if (location.line > line)
			abort();
		check_inside(location.function, text);
		check_inside(location.mnemonic, text);
		check_inside(location.operands, text);
		if (location.kind != PDX_GUEST_INSTRUCTION)
			continue;

		char *mnemonic =
			strndup(location.mnemonic.start, pdx_span_length(location.mnemonic));
		char *operands =
			strndup(location.operands.start, pdx_span_length(location.operands));

		pdx_guest_kind(&lifter->guest, mnemonic, operands, other);
		free(mnemonic);
		free(operands);
	}
	walk_flow(&shard);
	pdx_shard_function_named(&shard, "__imp__sub_82001000");
	pdx_shard_fini(&shard);
}

#endif
