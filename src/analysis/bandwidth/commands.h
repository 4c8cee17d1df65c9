/* The perf stat commands that collect what pdx reads, as a shell script. */
#ifndef PDX_ANALYSIS_BANDWIDTH_COMMANDS_H
#define PDX_ANALYSIS_BANDWIDTH_COMMANDS_H

#include "analysis/bandwidth/bandwidth.h"
#include "base/out.h"

/* One round of `seconds`, into request->path, for its pids and with or without PMEM. */
void pdx_bandwidth_write_commands(const struct pdx_bandwidth_request *request, double seconds,
				  struct pdx_out *out);

#endif
