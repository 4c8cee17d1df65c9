/*
 * Which images are awake. A capture may name tens of thousands of binaries, and use each for a
 * moment. So only the few hundred that were used last keep what they can read again: the pages of
 * their files, and the tables of libelf and libdw. Thread-safe.
 */
#ifndef PDX_LOCATE_AWAKE_H
#define PDX_LOCATE_AWAKE_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

/* A part of an image. It starts asleep, with `owner` and `try_sleep` set. */
struct pdx_sleeper {
	struct pdx_awake *awake; /* NULL if it never has to sleep */
	void *owner;
	bool (*try_sleep)(void *owner); /* false if it is busy; it must not wait */

	atomic_bool used; /* since the queue last looked; it is then in the queue */
	bool queued;
	TAILQ_ENTRY(pdx_sleeper) link;
};

struct pdx_awake {
	pthread_mutex_t lock;
	TAILQ_HEAD(pdx_sleeper_queue, pdx_sleeper) queue;
	size_t count, most;
};

void pdx_awake_init(struct pdx_awake *awake, size_t most);
void pdx_awake_fini(struct pdx_awake *awake);

void pdx_sleeper_wake(struct pdx_sleeper *sleeper);

/* Call it before each use. It may put others to sleep. */
static inline void pdx_sleeper_use(struct pdx_sleeper *sleeper)
{
	if (sleeper->awake && !atomic_load_explicit(&sleeper->used, memory_order_relaxed))
		pdx_sleeper_wake(sleeper);
}

/* Call it before the owner is taken apart. */
void pdx_sleeper_leave(struct pdx_sleeper *sleeper);

#endif
