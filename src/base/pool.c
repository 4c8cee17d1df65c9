#include "base/pool.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/thread.h"
#include "base/vec.h"

struct worker {
	struct pdx_pool *pool;
	pthread_t thread;
};

struct pdx_pool {
	/* The present round. It changes only while it is closed and no thread is busy. */
	pdx_job_fn *run;
	void *context;
	size_t job_count;
	atomic_size_t next_job;

	pthread_mutex_t lock; /* over what follows */
	pthread_cond_t work_came, all_left;
	bool ending;
	unsigned places; /* for threads that may still join the round */
	unsigned busy;
	size_t failed_job; /* SIZE_MAX if none */
	enum pdx_status status;
	struct pdx_error err;

	unsigned threads, started; /* both count the caller's, which is worker 0 */
	struct worker workers[];
};

static void take_jobs(struct pdx_pool *pool, unsigned worker)
{
	struct pdx_error err;

	for (size_t job; (job = atomic_fetch_add(&pool->next_job, 1)) < pool->job_count;) {
		enum pdx_status status = pool->run(pool->context, worker, job, &err);

		if (status == PDX_OK)
			continue;
		atomic_store(&pool->next_job, pool->job_count);
		pthread_mutex_lock(&pool->lock);
		if (job < pool->failed_job) {
			pool->failed_job = job;
			pool->status = status;
			pool->err = err;
		}
		pthread_mutex_unlock(&pool->lock);
	}
}

__attribute__((weak)) void pdx_pool_thread_began(void)
{
}

static void *serve(void *argument)
{
	struct worker *worker = argument;
	struct pdx_pool *pool = worker->pool;

	pdx_pool_thread_began();
	pthread_mutex_lock(&pool->lock);
	while (!pool->ending) {
		if (!pool->places) {
			pthread_cond_wait(&pool->work_came, &pool->lock);
			continue;
		}
		pool->places--;
		pool->busy++;
		pthread_mutex_unlock(&pool->lock);
		take_jobs(pool, (unsigned)(worker - pool->workers));
		pthread_mutex_lock(&pool->lock);
		pool->places = 0;
		if (!--pool->busy)
			pthread_cond_signal(&pool->all_left);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

struct pdx_pool *pdx_pool_new(unsigned threads)
{
	threads = PDX_MAX(threads, 1);

	struct pdx_pool *pool = calloc(1, sizeof(*pool) + threads * sizeof(*pool->workers));

	if (!pool)
		return NULL;
	pool->threads = threads;
	pool->started = 1;
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->work_came, NULL);
	pthread_cond_init(&pool->all_left, NULL);
	return pool;
}

void pdx_pool_free(struct pdx_pool *pool)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->ending = true;
	pthread_cond_broadcast(&pool->work_came);
	pthread_mutex_unlock(&pool->lock);
	for (unsigned i = 1; i < pool->started; i++)
		pthread_join(pool->workers[i].thread, NULL);
	pthread_cond_destroy(&pool->all_left);
	pthread_cond_destroy(&pool->work_came);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}

/* If the system has no more threads, those that started do all the work. */
static void start_threads(struct pdx_pool *pool, unsigned wanted)
{
	for (; pool->started < wanted; pool->started++) {
		struct worker *worker = &pool->workers[pool->started];

		worker->pool = pool;
		if (!pdx_thread_start(&worker->thread, serve, worker)) {
			pool->threads = pool->started;
			return;
		}
	}
}

void pdx_pool_start(struct pdx_pool *pool, size_t job_count, pdx_job_fn *run, void *context)
{
	unsigned others = (unsigned)PDX_MIN(pool->threads - 1, job_count);

	pthread_mutex_lock(&pool->lock);
	pool->run = run;
	pool->context = context;
	pool->job_count = job_count;
	atomic_store(&pool->next_job, 0);
	pool->failed_job = SIZE_MAX;
	pool->status = PDX_OK;
	pool->places = others;
	pthread_mutex_unlock(&pool->lock);
	pthread_cond_broadcast(&pool->work_came);
	start_threads(pool, others + 1);
}

/* A thread that has not woken yet is not waited for. */
enum pdx_status pdx_pool_finish(struct pdx_pool *pool, struct pdx_error *err)
{
	take_jobs(pool, 0);
	pthread_mutex_lock(&pool->lock);
	pool->places = 0;
	while (pool->busy)
		pthread_cond_wait(&pool->all_left, &pool->lock);
	pthread_mutex_unlock(&pool->lock);
	if (pool->status != PDX_OK)
		*err = pool->err;
	return pool->status;
}

enum pdx_status pdx_pool_run(unsigned threads, size_t job_count, pdx_job_fn *run, void *context,
			     struct pdx_error *err)
{
	struct pdx_pool *pool = pdx_pool_new((unsigned)PDX_MIN(threads, job_count));

	if (!pool)
		return pdx_fail_memory(err);
	pdx_pool_start(pool, job_count, run, context);

	enum pdx_status status = pdx_pool_finish(pool, err);

	pdx_pool_free(pool);
	return status;
}

unsigned pdx_cpu_count(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return 1;
	return (unsigned)CPU_COUNT(&allowed);
}
