#include "base/thread.h"

#include <sched.h>

/*
 * In a virtual machine, Linux takes a halted CPU for a busy one, and queues a new thread behind its
 * creator for milliseconds. Barring the creator's CPU for a moment moves it.
 */
static void move_elsewhere(pthread_t thread)
{
	cpu_set_t allowed, others;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return;
	others = allowed;
	CPU_CLR((size_t)sched_getcpu(), &others);
	if (!pthread_setaffinity_np(thread, sizeof(others), &others))
		pthread_setaffinity_np(thread, sizeof(allowed), &allowed);
}

bool pdx_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
	if (pthread_create(thread, NULL, run, argument))
		return false;
	move_elsewhere(*thread);
	return true;
}
