#include "base/pool.h"

#include "support/run.h"

enum { JOBS = 1000, FIRST_BAD_JOB = 600 };

static enum pdx_status count_run(void *context, unsigned worker, size_t job, struct pdx_error *err)
{
	int *runs = context;

	(void)worker;
	runs[job]++;
	return job < FIRST_BAD_JOB ? PDX_OK : pdx_fail(err, PDX_MALFORMED, "job %zu", job);
}

Test(pool, runs_each_job_once_and_reports_the_lowest_failure)
{
	for (unsigned threads = 1; threads <= 8; threads *= 2) {
		int runs[JOBS] = { 0 };
		struct pdx_error err;

		cr_assert_eq(pdx_pool_run(threads, JOBS, count_run, runs, &err), PDX_MALFORMED);
		cr_expect_str_eq(err.message, "job 600");
		for (int job = 0; job <= FIRST_BAD_JOB; job++)
			cr_assert_eq(runs[job], 1, "job %d on %u threads", job, threads);
		cr_expect_eq(runs[JOBS - 1], 0);
	}
}

Test(pool, serves_round_after_round_and_forgets_a_failure)
{
	static const size_t sizes[] = { 0, 1, 3, JOBS, FIRST_BAD_JOB, 2 };

	for (unsigned threads = 1; threads <= 8; threads *= 2) {
		struct pdx_pool *pool = pdx_pool_new(threads);

		for (size_t round = 0; round < 300; round++) {
			size_t size = sizes[round % (sizeof(sizes) / sizeof(*sizes))];
			int runs[JOBS] = { 0 };
			struct pdx_error err;

			pdx_pool_start(pool, size, count_run, runs);
			cr_assert_eq(pdx_pool_finish(pool, &err),
				     size > FIRST_BAD_JOB ? PDX_MALFORMED : PDX_OK);
			for (size_t job = 0; job < FIRST_BAD_JOB; job++)
				if (runs[job] != (job < size))
					cr_assert_fail("job %zu of %zu ran %d times", job, size,
						       runs[job]);
		}
		pdx_pool_free(pool);
	}
}
