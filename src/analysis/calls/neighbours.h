/* One function's callers and callees: their costs from stacks, and their calls from edges. */
#ifndef PDX_ANALYSIS_CALLS_NEIGHBOURS_H
#define PDX_ANALYSIS_CALLS_NEIGHBOURS_H

#include "analysis/calls/view.h"

/*
 * Fills the view's neighbours, of which there are none if the function was not met. calls is the
 * measure of that metric, or NULL. Fails only with PDX_NO_MEMORY.
 */
enum pdx_status pdx_calls_find_neighbours(struct pdx_calls_view *view,
					  const struct pdx_measure *calls, struct pdx_error *err);

#endif
