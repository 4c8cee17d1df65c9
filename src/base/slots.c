#include "base/slots.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Random access to a larger table misses the TLB, and so repays the cost of huge pages. */
enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20, LARGE_TABLE = 2 * HUGE_PAGE };

_Static_assert((uint32_t)(PDX_HASH_FACTOR *PDX_HASH_INVERSE) == 1, "the constants are inverses");

void *pdx_slots_new(size_t size)
{
	void *slots;

	if (posix_memalign(&slots, size < LARGE_TABLE ? CACHE_LINE : HUGE_PAGE, size))
		return NULL;
	if (size >= LARGE_TABLE)
		madvise(slots, size, MADV_HUGEPAGE);
	/* A read would map the zero page, whose replacement stalls all threads. So touch them. */
	return memset(slots, 0, size);
}
