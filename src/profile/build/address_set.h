/*
 * The addresses that a profile refers to, to be put in order and numbered. Code that ran lies close
 * together, so they are bits in lines of 64: there is less to hash and to sort. Private to this
 * folder.
 */
#ifndef PDX_PROFILE_BUILD_ADDRESS_SET_H
#define PDX_PROFILE_BUILD_ADDRESS_SET_H

#include "recording/addresses.h"

enum { PDX_LINE_ADDRESSES = 64 };

struct pdx_address_line {
	struct pdx_image_address key; /* its first address */
	uint64_t members;
	uint64_t judged, selected; /* for the user */
	uint32_t first;		   /* where the numbers of its members start */
};

/* Zeroed, it is empty. */
struct pdx_address_set {
	struct pdx_map lines;
	uint32_t latest; /* the first place of the line that was found last */

	/* Once it is sorted. */
	PDX_VEC(struct pdx_image_address) sorted;
	uint32_t *numbers;
};

/* A place is a line and a bit in it. Finding one adds no member. False if memory ran out. */
bool pdx_address_set_place(struct pdx_address_set *set, struct pdx_image_address at,
			   uint32_t *place);

static inline struct pdx_address_line *pdx_line_of_place(const struct pdx_address_set *set,
							 uint32_t place)
{
	return (struct pdx_address_line *)(void *)set->lines.entries + place / PDX_LINE_ADDRESSES;
}

static inline uint64_t pdx_bit_of_place(uint32_t place)
{
	return UINT64_C(1) << place % PDX_LINE_ADDRESSES;
}

static inline void pdx_address_set_add(struct pdx_address_set *set, uint32_t place)
{
	pdx_line_of_place(set, place)->members |= pdx_bit_of_place(place);
}

/*
 * By the rank of the binary, then by address and mode. Binaries from `rank_count` on come last.
 * False if memory ran out.
 */
bool pdx_address_set_sort(struct pdx_address_set *set, const uint32_t *ranks, size_t rank_count);

/* The index of a member in `sorted`. */
uint32_t pdx_address_set_number(const struct pdx_address_set *set, uint32_t place);

void pdx_address_set_fini(struct pdx_address_set *set);

#endif
