/*
 * A private directory under TMPDIR that does not outlive the process.
 *
 * A library has no business with signal handlers, and no handler sees SIGKILL. So a small child
 * process waits for the end of a pipe, and removes the directory if its owner died first.
 */
#ifndef PDX_BUNDLE_SCRATCH_H
#define PDX_BUNDLE_SCRATCH_H

#include <sys/types.h>

#include "base/error.h"

struct pdx_scratch_dir {
	char *path;    /* absolute; NULL if there is no directory */
	pid_t sweeper; /* 0 if none could be started */
	int lifeline;
};

enum pdx_status pdx_scratch_dir_create(struct pdx_scratch_dir *dir, struct pdx_error *err);

/* Removes the directory and all that it holds, following no link. Accepts a zeroed one. */
void pdx_scratch_dir_remove(struct pdx_scratch_dir *dir);

#endif
