#include "locate/awake.h"

void pdx_awake_init(struct pdx_awake *awake, size_t most)
{
	pthread_mutex_init(&awake->lock, NULL);
	TAILQ_INIT(&awake->queue);
	awake->count = 0;
	awake->most = most;
}

void pdx_awake_fini(struct pdx_awake *awake)
{
	pthread_mutex_destroy(&awake->lock);
}

static void enqueue(struct pdx_awake *awake, struct pdx_sleeper *sleeper)
{
	TAILQ_INSERT_TAIL(&awake->queue, sleeper, link);
	sleeper->queued = true;
	awake->count++;
}

static void dequeue(struct pdx_awake *awake, struct pdx_sleeper *sleeper)
{
	TAILQ_REMOVE(&awake->queue, sleeper, link);
	sleeper->queued = false;
	awake->count--;
}

/* One that was used or is busy goes to the back. After two rounds, all that are left are busy. */
static void make_room(struct pdx_awake *awake)
{
	for (size_t turns = 2 * awake->count; turns && awake->count >= awake->most; turns--) {
		struct pdx_sleeper *oldest = TAILQ_FIRST(&awake->queue);

		dequeue(awake, oldest);
		if (atomic_exchange(&oldest->used, false) || !oldest->try_sleep(oldest->owner))
			enqueue(awake, oldest);
	}
}

void pdx_sleeper_wake(struct pdx_sleeper *sleeper)
{
	struct pdx_awake *awake = sleeper->awake;

	pthread_mutex_lock(&awake->lock);
	if (!sleeper->queued) {
		make_room(awake);
		enqueue(awake, sleeper);
	}
	sleeper->used = true;
	pthread_mutex_unlock(&awake->lock);
}

void pdx_sleeper_leave(struct pdx_sleeper *sleeper)
{
	if (!sleeper->awake)
		return;
	pthread_mutex_lock(&sleeper->awake->lock);
	if (sleeper->queued)
		dequeue(sleeper->awake, sleeper);
	pthread_mutex_unlock(&sleeper->awake->lock);
}
