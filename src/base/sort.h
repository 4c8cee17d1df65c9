/* A stable radix sort, for the long arrays on which qsort's calls would show. */
#ifndef PDX_BASE_SORT_H
#define PDX_BASE_SORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An item's key at one level. A higher level breaks the ties of a lower one. */
typedef uint64_t pdx_sort_key_fn(const void *item, unsigned level);

/* False if memory ran out; nothing has then moved. */
bool pdx_sort(void *items, size_t count, size_t item_size, unsigned levels,
	      pdx_sort_key_fn *key_of);

#endif
