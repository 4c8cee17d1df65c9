#include "base/vec.h"

#include <string.h>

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
	memcpy(items_address, &items, sizeof(items));
	*capacity = grown;
	return true;
}
