/* The ordered walker's way from an address to its block, under the mappings of the moment. */
#include "pt/ordered/state.h"

void pdx_pt_flow_forget_code(struct pdx_pt_flow *flow)
{
	if (flow->region.end)
		memset(flow->cache, 0, flow->cache_size * sizeof(*flow->cache));
	flow->region = (struct pdx_region){ 0 };
	flow->code_until = UINT64_MAX;
	flow->block = NULL;
}

struct pdx_block *pdx_pt_flow_look_up(struct pdx_pt_flow *flow, uint64_t ip)
{
	const struct pdx_pt_event *now = &flow->now;
	struct pdx_block *block = NULL;
	struct pdx_error err;

	if (pdx_region_holds(&flow->region, ip, now->time) ||
	    pdx_resolver_region(flow->request.resolver, now->task, ip, now->time, &flow->region,
				&err) == PDX_OK) {
		flow->code_until = PDX_MIN(flow->code_until, flow->region.until);
		block = pdx_graph_block(flow->request.graph, &flow->region, ip, now->bits);
	}
	flow->out_of_memory |= !block;
	return block;
}
