/* Sets of numbers or times, as options give them. */
#ifndef PDX_BASE_RANGES_H
#define PDX_BASE_RANGES_H

#include "base/error.h"
#include "base/vec.h"

/* Both ends are included. */
struct pdx_range {
	uint64_t first, last;
};

struct pdx_ranges {
	PDX_VEC(struct pdx_range) list; /* sorted and disjoint; empty selects everything */
};

/* Adds a list such as "1,4-7". Fails with PDX_USAGE. */
enum pdx_status pdx_ranges_parse(struct pdx_ranges *ranges, const char *list,
				 struct pdx_error *err);
bool pdx_ranges_contain(const struct pdx_ranges *ranges, uint64_t value);
void pdx_ranges_fini(struct pdx_ranges *ranges);

/* Whether a value of --time is in percentages, which need the capture's first and last times. */
bool pdx_times_are_relative(const char *times);

/*
 * Reads a value of --time, which may be NULL, as nanoseconds. Percentages refer to `whole`.
 * Fails with PDX_USAGE.
 */
enum pdx_status pdx_times_parse(struct pdx_ranges *times, const char *list, struct pdx_range whole,
				struct pdx_error *err);

#endif
