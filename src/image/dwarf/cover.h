/* Address ranges that may overlap, each with a rank. A zeroed cover is empty. */
#ifndef PDX_IMAGE_DWARF_COVER_H
#define PDX_IMAGE_DWARF_COVER_H

#include <stdint.h>

#include "base/vec.h"

struct pdx_ranked_range {
	uint64_t start, end;
	uint32_t rank; /* above 0 */
};

struct pdx_cover {
	PDX_VEC(struct pdx_ranked_range) added;
	PDX_VEC(uint64_t) edges; /* sorted */
	uint32_t *ranks;	 /* a segment tree over the stretches that start at the edges */
};

/* Add every range, then seal once. Both return false if memory ran out. */
bool pdx_cover_add(struct pdx_cover *cover, uint64_t start, uint64_t end, uint32_t rank);
bool pdx_cover_seal(struct pdx_cover *cover);

/* The highest rank of the ranges that hold the address, or 0. */
uint32_t pdx_cover_find(const struct pdx_cover *cover, uint64_t address);

/* The same from an edge up to the next, which must be greater. */
uint32_t pdx_cover_after_edge(const struct pdx_cover *cover, size_t edge);

void pdx_cover_fini(struct pdx_cover *cover);

#endif
