/* The timeline of a capture without a trace: its samples, and when each thread ran and waited. */
#ifndef PDX_EXPORT_PERFETTO_SAMPLED_H
#define PDX_EXPORT_PERFETTO_SAMPLED_H

#include "base/out.h"
#include "recording/recording.h"

/* The recording has been read. */
enum pdx_status pdx_perfetto_draw_samples(struct pdx_out *out, struct pdx_recording *recording,
					  const struct pdx_filter *filter, struct pdx_error *err);

#endif
