#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/vec.h"

struct pool {
	pdx_job_fn *run;
	void *context;
	size_t job_count;
	atomic_size_t next_job;
	atomic_bool stopped;
};

struct worker {
	struct pool *pool;
	pthread_t thread;
	unsigned number;
	size_t failed_job; /* SIZE_MAX if none */
	enum pdx_status status;
	struct pdx_error err;
};

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct pool *pool = worker->pool;

	while (!atomic_load(&pool->stopped)) {
		size_t job = atomic_fetch_add(&pool->next_job, 1);

		if (job >= pool->job_count)
			break;
		worker->status = pool->run(pool->context, worker->number, job, &worker->err);
		if (worker->status != PDX_OK) {
			worker->failed_job = job;
			atomic_store(&pool->stopped, true);
		}
	}
	return NULL;
}

enum pdx_status pdx_pool_run(unsigned threads, size_t job_count, pdx_job_fn *run, void *context,
			     struct pdx_error *err)
{
	struct pool pool = { .run = run, .context = context, .job_count = job_count };
	unsigned wanted = (unsigned)PDX_MAX(PDX_MIN(threads, job_count), 1), started = 1;
	struct worker *workers = calloc(wanted, sizeof(*workers));

	if (!workers)
		return pdx_fail_memory(err);
	for (unsigned i = 0; i < wanted; i++)
		workers[i] = (struct worker){ .pool = &pool, .number = i, .failed_job = SIZE_MAX };
	/* If the system has no more threads, those that started do all the work. */
	while (started < wanted &&
	       !pthread_create(&workers[started].thread, NULL, work, &workers[started]))
		started++;
	work(&workers[0]);

	const struct worker *first = &workers[0];

	for (unsigned i = 1; i < started; i++) {
		pthread_join(workers[i].thread, NULL);
		if (workers[i].failed_job < first->failed_job)
			first = &workers[i];
	}

	enum pdx_status status = first->status;

	if (status != PDX_OK)
		*err = first->err;
	free(workers);
	return status;
}

unsigned pdx_cpu_count(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return 1;
	return (unsigned)CPU_COUNT(&allowed);
}
