/* A profile in pprof's format: formats/pprof.md. */
#ifndef PDX_EXPORT_PPROF_PPROF_H
#define PDX_EXPORT_PPROF_PPROF_H

#include "base/out.h"
#include "profile/query/cost.h"
#include "recording/recording.h"

#define PDX_PPROF_DETAILS \
	(PDX_DETAIL_SYMBOL | PDX_DETAIL_FRAMES | PDX_DETAIL_STACKS | PDX_DETAIL_COMM | \
	 PDX_DETAIL_PID | PDX_DETAIL_TID)

/*
 * The profile was counted from this recording. The cost's event is written, and it is the default.
 */
enum pdx_status pdx_write_pprof(struct pdx_out *out, const struct pdx_profile *profile,
				const struct pdx_cost *cost, struct pdx_recording *recording,
				struct pdx_error *err);

#endif
