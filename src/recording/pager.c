#include "recording/pager.h"

enum { WORTH_A_THREAD = 8 << 20 };

void pdx_pager_wait(struct pdx_pager *pager)
{
	struct pdx_error unused;

	if (pager->pool)
		pdx_pool_finish(pager->pool, &unused);
	pdx_pool_free(pager->pool);
	pager->pool = NULL;
}

static void start(struct pdx_pager *pager, struct pdx_capture *capture, pdx_job_fn *job)
{
	pdx_pager_wait(pager);
	if (pdx_capture_info(capture)->size >= WORTH_A_THREAD && (pager->pool = pdx_pool_new(2)))
		pdx_pool_start(pager->pool, 1, job, capture);
}

static enum pdx_status map_ahead(void *capture, unsigned worker, size_t job, struct pdx_error *err)
{
	(void)worker, (void)job, (void)err;
	pdx_capture_map_later_pages(capture);
	return PDX_OK;
}

static enum pdx_status release(void *capture, unsigned worker, size_t job, struct pdx_error *err)
{
	(void)worker, (void)job, (void)err;
	pdx_capture_release_pages(capture);
	return PDX_OK;
}

void pdx_pager_map_ahead(struct pdx_pager *pager, struct pdx_capture *capture)
{
	start(pager, capture, map_ahead);
}

void pdx_pager_release(struct pdx_pager *pager, struct pdx_capture *capture)
{
	start(pager, capture, release);
}
