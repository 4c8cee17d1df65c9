/*
 * The kernel takes milliseconds to map the pages of a capture, and again to take them away. That
 * is a tenth of a short run, so a second thread does it beside the reading and the naming.
 */
#ifndef PDX_RECORDING_PAGER_H
#define PDX_RECORDING_PAGER_H

#include "base/pool.h"
#include "capture/capture.h"

/* Zeroed, it is idle. Neither job changes what is read, so neither can fail. */
struct pdx_pager {
	struct pdx_pool *pool; /* while a job may be under way */
};

void pdx_pager_map_ahead(struct pdx_pager *pager, struct pdx_capture *capture);
void pdx_pager_release(struct pdx_pager *pager, struct pdx_capture *capture);

/* Call it before the capture is closed. */
void pdx_pager_wait(struct pdx_pager *pager);

#endif
