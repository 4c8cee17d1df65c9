/* The call stacks of samples in a Perfetto trace. Each is sent when it is first used. */
#ifndef PDX_EXPORT_PERFETTO_STACKS_H
#define PDX_EXPORT_PERFETTO_STACKS_H

#include "export/perfetto/writer.h"
#include "recording/stream.h"

struct pdx_perfetto_stacks {
	struct pdx_perfetto *trace;
	struct pdx_address_cache *addresses; /* for the caller to set */
	struct pdx_map mappings, frames, calls;
	PDX_VEC(uint32_t) chain; /* the frames of the sample at hand */
};

struct pdx_perfetto_stacks pdx_perfetto_stacks(struct pdx_perfetto *trace);
void pdx_perfetto_stacks_fini(struct pdx_perfetto_stacks *stacks);

/* The number of a sample's stack in its session. 0 if memory ran out. */
uint32_t pdx_perfetto_stack_of(struct pdx_perfetto_stacks *stacks, uint32_t session,
			       const struct pdx_samples *sample);

#endif
