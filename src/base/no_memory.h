/*
 * Recognising a failed allocation inside libelf, libarchive or the like. Their own
 * errors do not tell it from a damaged file, but malloc and mmap leave ENOMEM in errno. malloc may
 * also do so when it succeeds at a second attempt, so errno counts only after a failure.
 */
#ifndef PDX_BASE_NO_MEMORY_H
#define PDX_BASE_NO_MEMORY_H

#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include "base/error.h"

static inline enum pdx_status pdx_enomem_status(enum pdx_status status, struct pdx_error *err)
{
	return status != PDX_OK && errno == ENOMEM ? pdx_fail_memory(err) : status;
}

/* The status of a call, or PDX_NO_MEMORY if it failed with ENOMEM. */
#define PDX_OR_NO_MEMORY(call, err) (errno = 0, pdx_enomem_status(call, err))

/* For a dlopen() that failed with this dlerror(). When its mmap fails, it sets no errno. */
static inline bool pdx_dlopen_lacked_memory(const char *cause)
{
	return errno == ENOMEM || strstr(cause, "failed to map segment");
}

#endif
