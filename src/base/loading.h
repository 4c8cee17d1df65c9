/* For libraries that are loaded only when they are needed. */
#ifndef PDX_BASE_LOADING_H
#define PDX_BASE_LOADING_H

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>

/* For a dlopen() that failed with this dlerror(). When its mmap fails, it sets no errno. */
static inline bool pdx_dlopen_lacked_memory(const char *cause)
{
	return errno == ENOMEM || strstr(cause, "failed to map segment");
}

#endif
