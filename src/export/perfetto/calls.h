/*
 * A thread's call stack as nested slices. A slice is a stay in one function: the outermost holds
 * the stack's first call, and each frame adds one. They follow the stack as it is, and not the
 * branches that led to it, so they are sound whatever was skipped or lost.
 */
#ifndef PDX_EXPORT_PERFETTO_CALLS_H
#define PDX_EXPORT_PERFETTO_CALLS_H

#include "export/perfetto/writer.h"
#include "recording/timeline.h"

/* Many versions of Perfetto drop a slice at depth 255, and then match its end with another. */
enum { PDX_DEEPEST_SLICE = 250 };

/* What the threads share. Zeroed but for its first four members, it is empty. */
struct pdx_slicer {
	struct pdx_perfetto *trace;
	struct pdx_address_cache *addresses; /* whose memos it uses */
	const struct pdx_filter *filter;     /* its dsos and symbols choose the functions to draw */
	uint64_t min_duration;
	struct pdx_map functions;
	struct pdx_arena arena;
	uint64_t ended;		      /* stays in those functions, */
	uint64_t too_short, too_deep; /* and how many of them are left out */
};

struct pdx_stay {
	struct pdx_sliced_function *function;
	uint64_t start;
	bool drawn;
};

/* Zeroed but for its track, it has none open. */
struct pdx_slices {
	uint32_t track;
	uint32_t drawn;
	size_t settled; /* the stays below this depth have begun their slices, or have none */
	PDX_VEC(struct pdx_stay) stays;
};

/* Makes the slices match the stack after a branch. It marks frames by their cookies. */
void pdx_slices_follow(struct pdx_slicer *slicer, struct pdx_slices *slices,
		       const struct pdx_item *branch, uint64_t time);

/* Ends them all. The next branch begins those that its stack holds. */
void pdx_slices_end(struct pdx_slicer *slicer, struct pdx_slices *slices, uint64_t time);

void pdx_slicer_fini(struct pdx_slicer *slicer);

#endif
