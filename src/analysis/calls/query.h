/* From an input to what pdx calls shows. */
#ifndef PDX_ANALYSIS_CALLS_QUERY_H
#define PDX_ANALYSIS_CALLS_QUERY_H

#include "analysis/calls/view.h"
#include "profile/input.h"

/*
 * Runs the query and fills a zeroed view. Finish both whether or not this works.
 * PDX_NOT_FOUND if the request's function is in no selected stack, and was never called.
 */
enum pdx_status pdx_calls_query(struct pdx_calls_view *view, struct pdx_input *input,
				struct pdx_query *query, struct pdx_calls_request *request,
				struct pdx_error *err);

#endif
