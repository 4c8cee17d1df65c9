/*
 * Waits in known ways, and prints "FUNCTION NANOSECONDS" for the time that each took off the CPU
 * by the kernel's clocks. With an argument, two threads only hand the CPU to each other.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void work(long nanoseconds)
{
	for (long end = now(CLOCK_THREAD_CPUTIME_ID) + nanoseconds;
	     now(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (volatile int i = 0; i < 10000; i++)
			continue;
}

static KEPT void long_nap(void)
{
	usleep(300000);
}

static KEPT void short_naps(void)
{
	for (int i = 0; i < 50; i++)
		usleep(200);
}

static KEPT void flush(void)
{
	static const char block[1 << 18];
	int fd = open("flushed", O_WRONLY | O_CREAT | O_TRUNC, 0600);

	for (int i = 0; i < 4; i++)
		if (write(fd, block, sizeof(block)) < 0 || fsync(fd))
			abort();
	close(fd);
}

static KEPT void compete(void)
{
	work(30000000);
}

static void *rival(void *unused)
{
	work(30000000);
	return unused;
}

static void *take_turns(void *unused)
{
	for (int i = 0; i < 20; i++) {
		work(500000);
		sched_yield();
	}
	return unused;
}

static void measure(const char *name, void (*function)(void))
{
	long before = now(CLOCK_MONOTONIC) - now(CLOCK_THREAD_CPUTIME_ID);

	function();
	printf("%s %ld\n", name, now(CLOCK_MONOTONIC) - now(CLOCK_THREAD_CPUTIME_ID) - before);
}

int main(int argc, char **argv)
{
	pthread_t thread;
	cpu_set_t one;

	(void)argv;
	CPU_ZERO(&one);
	CPU_SET((size_t)sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof(one), &one))
		return 1;
	if (argc > 1) {
		/* Where it is allowed, this keeps other programs from coming between the two. */
		sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 });
		pthread_create(&thread, NULL, take_turns, NULL);
		take_turns(NULL);
		return pthread_join(thread, NULL);
	}
	measure("long_nap", long_nap);
	measure("short_naps", short_naps);
	measure("flush", flush);
	pthread_create(&thread, NULL, rival, NULL);
	measure("compete", compete);
	return pthread_join(thread, NULL);
}
