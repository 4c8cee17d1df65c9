/* Which events a user asked for. A zeroed filter selects everything. Lists are borrowed. */
#ifndef PDX_RECORDING_SELECTION_H
#define PDX_RECORDING_SELECTION_H

#include "base/ranges.h"
#include "base/text.h"

struct pdx_filter {
	struct pdx_ranges pids, tids, cpus;
	struct pdx_names comms, dsos, symbols, events;
	const char *time; /* as perf's --time */
};

/* comm may be NULL, and the numbers PDX_NO_ID. */
bool pdx_filter_thread(const struct pdx_filter *filter, int32_t pid, int32_t tid, const char *comm);
bool pdx_filter_cpu(const struct pdx_filter *filter, int32_t cpu);
bool pdx_filter_dso(const struct pdx_filter *filter, const char *path); /* or its base name */
bool pdx_filter_symbol(const struct pdx_filter *filter, const char *symbol);
bool pdx_filter_event(const struct pdx_filter *filter, const char *name); /* modifiers optional */

void pdx_filter_fini(struct pdx_filter *filter);

#endif
