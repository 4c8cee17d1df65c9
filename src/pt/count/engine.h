/* What the two counting engines have in common. Each thread has a worker of its own. */
#ifndef PDX_PT_COUNT_ENGINE_H
#define PDX_PT_COUNT_ENGINE_H

#include "pt/count/sums.h"
#include "pt/damage.h"
#include "pt/segment.h"

struct pdx_pt_engine_ops {
	/* NULL if memory ran out. */
	void *(*start)(struct pdx_pt_sink *sink, struct pdx_pt_damage *damage);
	enum pdx_status (*count)(void *worker, const struct pdx_pt_segment *segment,
				 struct pdx_error *err);
	enum pdx_status (*deliver)(void *worker, struct pdx_error *err);
	void (*free)(void *worker);
};

extern const struct pdx_pt_engine_ops pdx_pt_graph_engine, pdx_pt_libipt_engine;

#ifdef PDX_WITHOUT_LIBIPT
#define PDX_PT_LIBIPT_ENGINE NULL
#else
#define PDX_PT_LIBIPT_ENGINE (&pdx_pt_libipt_engine)
#endif

#define PDX_PT_BAD_PACKET "a byte starts no packet"

#endif
