/*
 * A segment as libipt can read it: in one piece, and with only the packets that steer the flow.
 *
 * libipt 2.0 knows neither event trace, TRIG nor PEBS packets, and nothing about threads. So each
 * change of thread or time becomes a mark, whose number from 1 travels in an MNT packet. Before a
 * branch's TIP it travels in a TSC packet instead, since no event may stand beside a deferred TIP.
 */
#ifndef PDX_PT_LIBIPT_PLAIN_TRACE_H
#define PDX_PT_LIBIPT_PLAIN_TRACE_H

#include "base/out.h"
#include "pt/count/engine.h"

/* What holds from an address on. */
struct pdx_pt_mark {
	const struct pdx_task *task;
	uint64_t time;
	uint64_t offset; /* in the capture */
	bool guest;
};

struct pdx_pt_plain_trace {
	struct pdx_out bytes;
	PDX_VEC(struct pdx_pt_mark) marks;
};

/* Decodes a piece that starts with a PSB and has no gap. */
typedef enum pdx_status pdx_pt_piece_fn(void *context, const struct pdx_pt_plain_trace *piece,
					struct pdx_error *err);

/* Counts overflows and bad packets in `damage`. */
enum pdx_status pdx_pt_each_plain_piece(const struct pdx_pt_count_request *request,
					const struct pdx_pt_segment *segment,
					struct pdx_pt_damage *damage, pdx_pt_piece_fn *decode,
					void *context, struct pdx_error *err);

#endif
