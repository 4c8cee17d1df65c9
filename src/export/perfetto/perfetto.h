/*
 * An Intel PT trace, or else samples and switches, as a timeline for Perfetto: formats/perfetto.md.
 */
#ifndef PDX_EXPORT_PERFETTO_PERFETTO_H
#define PDX_EXPORT_PERFETTO_PERFETTO_H

#include "base/out.h"
#include "recording/recording.h"

/*
 * Streams, and leaves out the calls that last less than min_duration nanoseconds. Fails with
 * PDX_UNSUPPORTED, having written nothing, if there is no trace and no time.
 */
enum pdx_status pdx_write_perfetto(struct pdx_out *out, struct pdx_recording *recording,
				   const struct pdx_filter *filter, uint64_t min_duration,
				   struct pdx_error *err);

#endif
