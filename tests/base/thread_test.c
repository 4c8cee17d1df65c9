#include "base/thread.h"

#include <sched.h>

#include "support/run.h"

static void *wait_at(void *barrier)
{
	pthread_barrier_wait(barrier);
	return NULL;
}

static void expect_the_cpus_of_its_creator(void)
{
	cpu_set_t before, after, given;
	pthread_barrier_t barrier;
	pthread_t thread;

	cr_assert_eq(sched_getaffinity(0, sizeof(before), &before), 0);
	pthread_barrier_init(&barrier, NULL, 2);
	cr_assert(pdx_thread_start(&thread, wait_at, &barrier));
	cr_assert_eq(pthread_getaffinity_np(thread, sizeof(given), &given), 0);
	pthread_barrier_wait(&barrier);
	pthread_join(thread, NULL);
	pthread_barrier_destroy(&barrier);
	cr_assert_eq(sched_getaffinity(0, sizeof(after), &after), 0);
	cr_expect(CPU_EQUAL(&given, &before));
	cr_expect(CPU_EQUAL(&after, &before));
}

Test(thread, may_use_all_the_cpus_of_its_creator)
{
	expect_the_cpus_of_its_creator();
}

Test(thread, stays_on_the_only_cpu_that_is_allowed)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET((size_t)sched_getcpu(), &one);
	cr_assert_eq(sched_setaffinity(0, sizeof(one), &one), 0);
	expect_the_cpus_of_its_creator();
}
