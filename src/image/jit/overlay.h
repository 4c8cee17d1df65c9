/*
 * Ranges of addresses that replace each other over time, as JIT code does.
 *
 * Each range is given a layer, above those of the earlier ranges that it overlaps. So the ranges
 * of one layer are disjoint, and there are only as many layers as an address has had uses.
 * Lookups take O(log^2 n), and are safe from many threads.
 */
#ifndef PDX_IMAGE_JIT_OVERLAY_H
#define PDX_IMAGE_JIT_OVERLAY_H

#include <stdint.h>

#include "base/vec.h"

enum { PDX_OVERLAY_LIMIT = 1 << 25 }; /* ranges */

struct pdx_overlay_range {
	uint64_t start, end; /* start < end */
	uint64_t time;
	uint32_t layer; /* filled in by pdx_overlay_build() */
	uint32_t item;	/* the caller's */
};

/* Zero it, push the ranges in the order of their times, and build it. */
struct pdx_overlay {
	PDX_VEC(struct pdx_overlay_range) ranges;
	PDX_VEC(uint64_t) edges; /* a piece lies between two of these */
	uint32_t *first_member;	 /* of each node of a segment tree over the pieces */
	uint32_t *members;
};

/* The addresses and times around a query that share its answer. */
struct pdx_overlay_hit {
	const struct pdx_overlay_range *range; /* the latest so far; NULL if there is none */
	const struct pdx_overlay_range *next;  /* the one that will replace it; NULL likewise */
	uint64_t start, end;
	bool reused; /* several ranges cover the address, at any time */
};

/* False if memory ran out, or there are too many ranges. */
bool pdx_overlay_build(struct pdx_overlay *overlay);

struct pdx_overlay_hit pdx_overlay_at(const struct pdx_overlay *overlay, uint64_t address,
				      uint64_t time);

/* NULL if no range of the layer covers the address. */
const struct pdx_overlay_range *pdx_overlay_in_layer(const struct pdx_overlay *overlay,
						     uint64_t address, uint32_t layer);

void pdx_overlay_fini(struct pdx_overlay *overlay);

#endif
