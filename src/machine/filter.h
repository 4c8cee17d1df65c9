/* Which events a user asked for. A zeroed filter selects everything. Lists are borrowed. */
#ifndef PDX_MACHINE_FILTER_H
#define PDX_MACHINE_FILTER_H

#include "base/error.h"
#include "base/text.h"
#include "base/vec.h"

/* Both ends are included. */
struct pdx_range {
	uint64_t first, last;
};

struct pdx_ranges {
	PDX_VEC(struct pdx_range) list; /* sorted and disjoint; empty selects everything */
};

struct pdx_filter {
	struct pdx_ranges pids, tids, cpus;
	struct pdx_names comms, dsos, symbols, events;
	const char *time; /* as perf's --time */
};

/* Adds a list such as "1,4-7". Fails with PDX_USAGE. */
enum pdx_status pdx_ranges_parse(struct pdx_ranges *ranges, const char *list,
				 struct pdx_error *err);
bool pdx_ranges_contain(const struct pdx_ranges *ranges, uint64_t value);
void pdx_ranges_fini(struct pdx_ranges *ranges);

/* Whether the filter's time is in percentages, which need the capture's first and last times. */
bool pdx_filter_time_is_relative(const struct pdx_filter *filter);

/* The selected times in nanoseconds, given those of the whole capture. Fails with PDX_USAGE. */
enum pdx_status pdx_filter_times(const struct pdx_filter *filter, struct pdx_range whole,
				 struct pdx_ranges *times, struct pdx_error *err);

/* comm may be NULL, and the numbers PDX_NO_ID. */
bool pdx_filter_thread(const struct pdx_filter *filter, int32_t pid, int32_t tid, const char *comm);
bool pdx_filter_cpu(const struct pdx_filter *filter, int32_t cpu);
bool pdx_filter_dso(const struct pdx_filter *filter, const char *path); /* or its base name */
bool pdx_filter_symbol(const struct pdx_filter *filter, const char *symbol);
bool pdx_filter_event(const struct pdx_filter *filter, const char *name); /* modifiers optional */

void pdx_filter_fini(struct pdx_filter *filter);

#endif
