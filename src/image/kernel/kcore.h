/* Kernel memory, from /proc/kcore or from a copy of some of it. */
#ifndef PDX_IMAGE_KERNEL_KCORE_H
#define PDX_IMAGE_KERNEL_KCORE_H

#include <stddef.h>

#include "base/error.h"

enum { PDX_KCORE_LIMIT = 256 << 20 }; /* bytes of one kernel or module */

/* Where a range of addresses is in a kcore file. */
struct pdx_kcore_part {
	const char *path; /* borrowed */
	uint16_t machine;
	uint64_t address, offset;
	size_t size;
	uint64_t segment_end; /* of the segment that holds it, even if the file is cut short */
};

/* The first stretch of [start, end) that the file holds. PDX_NOT_FOUND if there is none. */
enum pdx_status pdx_kcore_find(const char *path, uint64_t start, uint64_t end,
			       struct pdx_kcore_part *part, struct pdx_error *err);

/* A kcore file of its own for the part, whose bytes follow this many of headers. */
enum { PDX_KCORE_HEADER_SIZE = 128 };

/* The caller frees *file. */
enum pdx_status pdx_kcore_extract(const struct pdx_kcore_part *part, uint8_t **file,
				  struct pdx_error *err);

#endif
