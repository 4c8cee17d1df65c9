#ifndef PDX_IMAGE_PAGES_H
#define PDX_IMAGE_PAGES_H

#include <sys/mman.h>

#include "base/file.h"

/* Stops a mapped file from counting as the process's memory. Its bytes can still be read. */
static inline void pdx_drop_pages(const struct pdx_file *file)
{
	if (file->size)
		madvise((void *)file->bytes, file->size, MADV_DONTNEED);
}

#endif
