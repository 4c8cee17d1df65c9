/* Where the ordered walker looks ahead in the packets, without walking the code. */
#include "pt/ordered/state.h"

bool pdx_pt_flow_next_outcomes(const struct pdx_pt_flow *flow, uint64_t *outcomes)
{
	struct pdx_pt_scanner ahead = flow->scanner;
	struct pdx_pt_packet packet;
	unsigned missing = 64 - flow->outcome_count;

	*outcomes = flow->outcomes & ((UINT64_C(1) << flow->outcome_count) - 1);
	while (missing) {
		pdx_pt_scan(&ahead, &packet);
		if (packet.kind == PDX_PT_TNT) {
			unsigned count = PDX_MIN(missing, packet.detail);

			*outcomes = *outcomes << count | packet.payload >> (packet.detail - count);
			missing -= count;
		} else if (pdx_pt_moves_flow(packet.kind) && packet.kind != PDX_PT_FUP &&
			   packet.kind != PDX_PT_PSB) {
			return false;
		}
	}
	return true;
}

/*
 * The last PSB but one before a time. Decoding from there restores the clock's finer state, so
 * that the events of interest come out as they do without skipping.
 */
static bool find_start(const struct pdx_pt_flow *flow, uint64_t time, struct pdx_pt_scanner *start)
{
	const struct pdx_pt_config *config = flow->clock.config;
	struct pdx_pt_scanner ahead = flow->scanner, latest = ahead;
	struct pdx_pt_packet packet;
	size_t passed = 0;

	for (;;) {
		pdx_pt_skip_to_psb(&ahead);

		struct pdx_pt_scanner psb = ahead;

		pdx_pt_scan(&ahead, &packet);
		if (packet.kind == PDX_PT_END)
			break;

		uint64_t tsc = packet.kind == PDX_PT_PSB ? pdx_pt_psb_tsc(config, &ahead) : 0;

		if (!tsc)
			continue;
		if (pdx_pt_nanoseconds(config, tsc) >= time)
			break;
		if (config->branches && !pdx_pt_psb_tells_mode(psb))
			continue;
		*start = latest;
		latest = psb;
		passed++;
	}
	return passed > 2;
}

void pdx_pt_flow_seek(struct pdx_pt_flow *flow)
{
	const struct pdx_ranges *times = flow->request.times;
	struct pdx_pt_scanner start;

	if (!flow->clock.config->timed || !times->list.count)
		return;
	while (flow->now.time > times->list.items[flow->range].last) {
		flow->range_sought = false;
		if (++flow->range == times->list.count) {
			flow->state = FLOW_ENDED;
			return;
		}
	}
	if (flow->range_sought || flow->request.from_start)
		return;
	flow->range_sought = true;
	if (!find_start(flow, times->list.items[flow->range].first, &start))
		return;

	struct pdx_pt_event *gap = flow_emit(flow, PDX_PT_EVENT_ERROR, 0);

	gap->detail = PDX_PT_TROUBLE_GAP;
	pdx_pt_flow_unsync(flow);
	flow->scanner = start;
	flow->clock = pdx_pt_clock(flow->clock.config);
	pdx_pt_flow_find_task(flow, 0);
}
