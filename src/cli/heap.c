#include "cli/heap.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/pool.h"
#include "base/vec.h"

#ifdef M_MMAP_THRESHOLD

enum { HUGE_PAGE = 2 << 20, FIRST_HEAP = 48 << 20, THREAD_HEAP = 32 << 20 };
enum { MORE_THAN_IS_LEFT = 8 << 10 }; /* of the heap that the libraries began, trimmed */
enum { SMALL_PAGES = MORE_THAN_IS_LEFT + (4 << 10) }; /* which growing it touches */

/*
 * Faults on small pages take a third of a short run. So the heap goes on just below the start of a
 * huge page, wherever it began, and is grown at once, which costs only addresses.
 */
static void start_with_huge_pages(void)
{
	malloc_trim(0);
	sbrk(HUGE_PAGE - ((intptr_t)sbrk(0) + SMALL_PAGES) % HUGE_PAGE);

	char *first = (char *)sbrk(0) + SMALL_PAGES;

	mallopt(M_TOP_PAD, FIRST_HEAP);

	void *volatile block = malloc(MORE_THAN_IS_LEFT);
	char *end = sbrk(0);

	free(block);
	if (end > first)
		madvise(first, (size_t)(end - first), MADV_HUGEPAGE);
}

/* A new arena starts at a multiple of 64 MiB, and M_TOP_PAD has grown it at once. */
void pdx_pool_thread_began(void)
{
	enum { ARENA = 64 << 20 };
	char *block = malloc(1);

	if (block > (char *)sbrk(0))
		madvise(block - (uintptr_t)block % ARENA, THREAD_HEAP, MADV_HUGEPAGE);
	free(block);
}

/* A thread's arena reserves 64 MiB of addresses, and arenas must not use up a cap on those. */
static void fit_to_cap(rlim_t addresses)
{
	mallopt(M_ARENA_MAX, (int)PDX_MIN(1 + (addresses >> 30), pdx_cpu_count()));
}

void cli_tune_heap(void)
{
	struct rlimit cap;

	/* What is freed should be used again, and not given back. */
	mallopt(M_MMAP_THRESHOLD, 16 << 20);
	mallopt(M_TRIM_THRESHOLD, 64 << 20);
	if (getrlimit(RLIMIT_AS, &cap) == 0 && cap.rlim_cur != RLIM_INFINITY) {
		fit_to_cap(cap.rlim_cur);
		return;
	}
	start_with_huge_pages();
	mallopt(M_TOP_PAD, THREAD_HEAP);
}

#else

void cli_tune_heap(void)
{
}

#endif
