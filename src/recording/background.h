/*
 * Work on other threads that looks up addresses, while a recording is being read. Whenever the
 * machine is about to change, the work is finished first. So it sees the machine as it was at its
 * start, however many threads there are.
 */
#ifndef PDX_RECORDING_BACKGROUND_H
#define PDX_RECORDING_BACKGROUND_H

#include "base/pool.h"
#include "machine/machine.h"

struct pdx_background;

/* `threads` counts the caller's. NULL if memory ran out. */
struct pdx_background *pdx_background_new(struct pdx_machine *machine, unsigned threads);

/* Finishes the work first. Accepts NULL. */
void pdx_background_free(struct pdx_background *background);

/* The work before must have been finished. */
void pdx_background_start(struct pdx_background *background, size_t job_count, pdx_job_fn *run,
			  void *context);

/* Takes part in what is left, and returns the first failure that there has been. */
enum pdx_status pdx_background_finish(struct pdx_background *background, struct pdx_error *err);

#endif
