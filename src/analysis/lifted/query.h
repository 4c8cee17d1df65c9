/* From an input to its lifted report. */
#ifndef PDX_ANALYSIS_LIFTED_QUERY_H
#define PDX_ANALYSIS_LIFTED_QUERY_H

#include "analysis/lifted/frames.h"
#include "analysis/lifted/lifted.h"
#include "profile/input.h"

/* The window applies if it has a marker. The request's all_threads is filled in. */
enum pdx_status pdx_lifted_query(struct pdx_lifted *lifted, struct pdx_input *input,
				 struct pdx_query *query, const struct pdx_frame_window *window,
				 struct pdx_lifted_request request, struct pdx_error *err);

/*
 * The same report for a query that has run, with frames and threads. It stays zeroed if there is no
 * lifted code. It may count again, into the zeroed query `own`.
 */
enum pdx_status pdx_lifted_look_for(struct pdx_lifted *lifted, struct pdx_input *input,
				    struct pdx_query *done, struct pdx_query *own,
				    struct pdx_lifted_request request,
				    struct pdx_diagnostics *diags, struct pdx_error *err);

#endif
