#include "base/slots.h"

#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64 };

_Static_assert((uint32_t)(PDX_HASH_FACTOR *PDX_HASH_INVERSE) == 1, "the constants are inverses");

void *pdx_slots_new(size_t size)
{
	void *slots;

	/* A read would map the zero page, whose replacement stalls all threads. So touch them. */
	return posix_memalign(&slots, CACHE_LINE, size) ? NULL : memset(slots, 0, size);
}
