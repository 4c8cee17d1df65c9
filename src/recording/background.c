#include "recording/background.h"

#include <stdlib.h>

struct pdx_background {
	struct pdx_machine *machine;
	struct pdx_machine_reader reader;
	struct pdx_pool *pool;
	bool under_way;
	enum pdx_status status;
	struct pdx_error err;
};

static void finish(void *context)
{
	struct pdx_background *background = context;

	if (background->under_way)
		background->status = pdx_pool_finish(background->pool, &background->err);
	background->under_way = false;
}

struct pdx_background *pdx_background_new(struct pdx_machine *machine, unsigned threads)
{
	struct pdx_background *background = calloc(1, sizeof(*background));

	if (!background || !(background->pool = pdx_pool_new(threads))) {
		free(background);
		return NULL;
	}
	background->machine = machine;
	background->reader = (struct pdx_machine_reader){ .wait = finish, .context = background };
	pdx_machine_add_reader(machine, &background->reader);
	return background;
}

void pdx_background_free(struct pdx_background *background)
{
	if (!background)
		return;
	finish(background);
	pdx_machine_remove_reader(background->machine, &background->reader);
	pdx_pool_free(background->pool);
	free(background);
}

void pdx_background_start(struct pdx_background *background, size_t job_count, pdx_job_fn *run,
			  void *context)
{
	pdx_pool_start(background->pool, job_count, run, context);
	background->under_way = true;
}

enum pdx_status pdx_background_finish(struct pdx_background *background, struct pdx_error *err)
{
	finish(background);
	if (background->status != PDX_OK)
		*err = background->err;
	return background->status;
}
