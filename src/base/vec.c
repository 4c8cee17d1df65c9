#include "base/vec.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4 << 10, WORTH_HUGE_PAGES = 32 << 20 };

void pdx_prefer_huge_pages(void *block, size_t size)
{
	size_t lead = (uintptr_t)block % PAGE;

	/* From the start of its page, so that the mapping stays whole and realloc can move it. */
	if (size >= WORTH_HUGE_PAGES)
		madvise((char *)block - lead, lead + size, MADV_HUGEPAGE);
}

bool pdx_vec_grow(void *items_address, size_t *capacity, size_t needed, size_t item_size)
{
	size_t grown = *capacity ? 2 * *capacity : 4;
	void *items;

	if (grown < needed)
		grown = needed;
	memcpy(&items, items_address, sizeof(items));
	items = reallocarray(items, grown, item_size);
	if (!items)
		return false;
	pdx_prefer_huge_pages(items, grown * item_size);
	memcpy(items_address, &items, sizeof(items));
	*capacity = grown;
	return true;
}
