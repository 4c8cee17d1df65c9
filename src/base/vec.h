/* Growable arrays. A zeroed one is empty. The macros evaluate the array more than once. */
#ifndef PDX_BASE_VEC_H
#define PDX_BASE_VEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define PDX_VEC(type) \
	struct { \
		__typeof__(type) *items; \
		size_t count, capacity; \
	}

/* Makes room for `needed` items in all. False if memory ran out; the array is then unchanged. */
#define pdx_vec_reserve(vec, needed) \
	(((vec)->items && (needed) <= (vec)->capacity) || \
	 pdx_vec_grow(&(vec)->items, &(vec)->capacity, needed, sizeof(*(vec)->items)))

/* Appends a value. False if memory ran out. */
#define pdx_vec_push(vec, ...) \
	(pdx_vec_reserve(vec, (vec)->count + 1) && \
	 ((vec)->items[(vec)->count] = (__VA_ARGS__), (vec)->count++, true))

#define pdx_vec_last(vec) (&(vec)->items[(vec)->count - 1])

/* Declares `item`, a pointer to each item in turn. */
#define pdx_vec_each(item, vec) \
	for (__typeof__(*(vec)->items) *(item) = (vec)->items; \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define pdx_vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)

#define pdx_vec_fini(vec) \
	(free((void *)(vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* -1, 0 or 1, for comparison functions. */
#define PDX_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define PDX_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PDX_MAX(a, b) ((a) > (b) ? (a) : (b))

/*
 * Asks for huge pages for a large, fresh allocation, to spare TLB misses in random access.
 * It saves `pdx comm` about 7% of its CPU time on a trace of 6 million records.
 */
void pdx_prefer_huge_pages(void *block, size_t size);

bool pdx_vec_grow(void *items_address, size_t *capacity, size_t needed, size_t item_size);

#endif
