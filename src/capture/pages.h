/* Keeps a huge file from counting as the process's memory. The page cache still has the pages. */
#ifndef PDX_CAPTURE_PAGES_H
#define PDX_CAPTURE_PAGES_H

#include <sys/mman.h>

#include "capture/internal.h"

enum {
	PDX_RESIDENT_SIZE = 32 << 20,  /* what is read between two releases */
	PDX_MOST_RESIDENT = 128 << 20, /* of what is yet to be read */
	PDX_FOLIO_SIZE = 2 << 20,      /* the most that one fault maps */
};

static inline void pdx_release_pages(const struct pdx_data_file *data, uint64_t start, uint64_t end)
{
	start -= start % PDX_FOLIO_SIZE;
	if (data->mapped && start < end)
		madvise((void *)(data->bytes + start), end - start, MADV_DONTNEED);
}

/* For a walk from the front to the back, which has reached `at`. *released starts as 0. */
static inline void pdx_release_pages_behind(const struct pdx_data_file *data, uint64_t *released,
					    uint64_t at)
{
	if (PDX_LIKELY(at - *released < PDX_RESIDENT_SIZE))
		return;
	pdx_release_pages(data, *released, at);
	*released = at;
}

#endif
