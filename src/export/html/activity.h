/*
 * How busy each thread was over time. The span is not known beforehand, so the bins start narrow,
 * and are joined in pairs whenever there are too many. A zeroed one is empty.
 */
#ifndef PDX_EXPORT_HTML_ACTIVITY_H
#define PDX_EXPORT_HTML_ACTIVITY_H

#include "recording/stream.h"

/* A source is the index of a sampled event, or one of these. */
enum { PDX_ACTIVITY_ON_CPU = -1, PDX_ACTIVITY_TRACED = -2, PDX_ACTIVITY_UNKNOWN = -3 };

struct pdx_activity_bin {
	struct pdx_activity_key {
		int32_t source, tid;
		uint64_t number; /* its times, shifted right */
	} key;
	uint64_t amount; /* samples, nanoseconds or instructions */
};

struct pdx_activity {
	struct pdx_map bins;
	struct pdx_activity_bin *latest;
	struct pdx_range span;
	unsigned shift;
};

struct pdx_consumer pdx_activity_of_records(struct pdx_activity *activity);
struct pdx_consumer pdx_activity_of_trace(struct pdx_activity *activity);
void pdx_activity_fini(struct pdx_activity *activity);

#endif
