#include "recording/conveyor.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "recording/background.h"

struct pdx_conveyor {
	struct pdx_conveyor_steps steps;
	struct pdx_background *background;
	size_t slots;
	size_t filled, worked, emptied; /* so far */

	/* A job runs for as long as slots wait, and whoever adds the first starts it. */
	atomic_uint waiting;
	atomic_bool job_has_thread, out_of_memory;
	sem_t ready; /* to be emptied */
};

struct pdx_conveyor *pdx_conveyor_new(struct pdx_machine *machine, unsigned threads,
				      struct pdx_conveyor_steps steps)
{
	struct pdx_conveyor *conveyor = calloc(1, sizeof(*conveyor));

	if (!conveyor || !(conveyor->background = pdx_background_new(machine, threads))) {
		free(conveyor);
		return NULL;
	}
	conveyor->steps = steps;
	conveyor->slots = threads > 1 ? PDX_CONVEYOR_SLOTS : 1;
	sem_init(&conveyor->ready, 0, 0);
	return conveyor;
}

void pdx_conveyor_free(struct pdx_conveyor *conveyor)
{
	if (!conveyor)
		return;
	pdx_background_free(conveyor->background);
	sem_destroy(&conveyor->ready);
	free(conveyor);
}

static enum pdx_status work(void *context, unsigned worker, size_t job, struct pdx_error *err)
{
	struct pdx_conveyor *conveyor = context;

	(void)worker, (void)job, (void)err;
	conveyor->job_has_thread = true;
	do {
		size_t slot = conveyor->worked++ % conveyor->slots;

		if (!conveyor->out_of_memory &&
		    !conveyor->steps.work(conveyor->steps.context, slot))
			conveyor->out_of_memory = true;
		sem_post(&conveyor->ready);
	} while (--conveyor->waiting);
	return PDX_OK;
}

static enum pdx_status empty_oldest(struct pdx_conveyor *conveyor, struct pdx_error *err)
{
	size_t slot = conveyor->emptied++ % conveyor->slots;

	if (sem_trywait(&conveyor->ready)) {
		if (!conveyor->job_has_thread)
			PDX_TRY(pdx_background_finish(conveyor->background, err));
		while (sem_wait(&conveyor->ready))
			continue;
	}
	return !conveyor->out_of_memory && conveyor->steps.empty(conveyor->steps.context, slot)
		       ? PDX_OK
		       : pdx_fail_memory(err);
}

enum pdx_status pdx_conveyor_pass_on(struct pdx_conveyor *conveyor, size_t *next,
				     struct pdx_error *err)
{
	*next = ++conveyor->filled % conveyor->slots;
	if (!conveyor->waiting++) {
		PDX_TRY(pdx_background_finish(conveyor->background, err));
		conveyor->job_has_thread = false;
		pdx_background_start(conveyor->background, 1, work, conveyor);
	}
	return conveyor->filled - conveyor->emptied == conveyor->slots ? empty_oldest(conveyor, err)
								       : PDX_OK;
}

enum pdx_status pdx_conveyor_drain(struct pdx_conveyor *conveyor, struct pdx_error *err)
{
	while (conveyor->emptied < conveyor->filled)
		PDX_TRY(empty_oldest(conveyor, err));
	return pdx_background_finish(conveyor->background, err);
}
