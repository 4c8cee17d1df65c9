/* What the two counting engines have in common. Each thread has a worker of its own. */
#ifndef PDX_PT_COUNT_ENGINE_H
#define PDX_PT_COUNT_ENGINE_H

#include "pt/count/segment.h"
#include "pt/count/sums.h"
#include "pt/damage.h"

struct pdx_pt_engine_ops {
	/* NULL if memory ran out. */
	void *(*start)(struct pdx_pt_sink *sink, struct pdx_pt_damage *damage);
	enum pdx_status (*count)(void *worker, const struct pdx_pt_segment *segment,
				 struct pdx_error *err);
	enum pdx_status (*deliver)(void *worker, struct pdx_error *err);
	void (*free)(void *worker);
};

extern const struct pdx_pt_engine_ops pdx_pt_graph_engine, pdx_pt_libipt_engine;

/* Whether the packet has a FUP of its own after it, which then marks no interruption. */
static inline bool pdx_pt_packet_owns_fup(const struct pdx_pt_packet *packet)
{
	switch (packet->kind) {
	case PDX_PT_PTW:
	case PDX_PT_EXSTOP:
	case PDX_PT_BEP:
	case PDX_PT_CFE:
	case PDX_PT_TRIG:
		return packet->flag;
	case PDX_PT_MODE_TSX:
		return !(packet->payload & PDX_PT_TSX_ABORT);
	default:
		/* With event trace, MODE.Exec has one where an instruction changes IF. */
		return packet->kind == PDX_PT_MODE_EXEC || packet->kind == PDX_PT_OVF;
	}
}

#define PDX_PT_BAD_PACKET "a byte starts no packet"

#endif
