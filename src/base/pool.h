/* Running numbered jobs on several threads, and telling a user how far they are. */
#ifndef PDX_BASE_POOL_H
#define PDX_BASE_POOL_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* worker is below the pool's thread count, and no two running jobs have the same one. */
typedef enum pdx_status pdx_job_fn(void *context, unsigned worker, size_t job,
				   struct pdx_error *err);

/*
 * Starts jobs 0 to job_count - 1 in order, on up to `threads` threads, the caller's among them.
 * After a failure no further job starts, and the failure of the lowest job is returned.
 */
enum pdx_status pdx_pool_run(unsigned threads, size_t job_count, pdx_job_fn *run, void *context,
			     struct pdx_error *err);

/* For many rounds of jobs: its threads start when they are first needed, and then stay. */
struct pdx_pool;

/* `threads` counts the caller's. NULL if memory ran out. */
struct pdx_pool *pdx_pool_new(unsigned threads);
void pdx_pool_free(struct pdx_pool *pool); /* accepts NULL; no round may be under way */

/* pdx_pool_run() in two halves, between which the caller can do something else. */
void pdx_pool_start(struct pdx_pool *pool, size_t job_count, pdx_job_fn *run, void *context);
enum pdx_status pdx_pool_finish(struct pdx_pool *pool, struct pdx_error *err);

/* Each new thread calls this first. It does nothing, unless the program defines it. */
void pdx_pool_thread_began(void);

/* The CPUs that this process may use. */
unsigned pdx_cpu_count(void);

/* Zeroed, it reports to nobody. report is never called from two threads at once. */
struct pdx_progress {
	void (*report)(void *context, const char *activity, uint64_t done, uint64_t total);
	void *context;
};

static inline void pdx_progress(const struct pdx_progress *progress, const char *activity,
				uint64_t done, uint64_t total)
{
	if (progress->report)
		progress->report(progress->context, activity, done, total);
}

#endif
