/* Costs and calls by line, in callgrind's format: formats/callgrind.md. */
#ifndef PDX_EXPORT_CALLGRIND_CALLGRIND_H
#define PDX_EXPORT_CALLGRIND_CALLGRIND_H

#include "base/out.h"
#include "profile/query/cost.h"
#include "profile/query/query.h"

#define PDX_CALLGRIND_DETAILS \
	(PDX_DETAIL_SYMBOL | PDX_DETAIL_FUNCTION | PDX_DETAIL_FRAMES | PDX_DETAIL_ADDRESS | \
	 PDX_DETAIL_DSO | PDX_DETAIL_STACKS | PDX_DETAIL_EDGES)

/* The query has run, with those details. */
enum pdx_status pdx_write_callgrind(struct pdx_out *out, struct pdx_query *query,
				    const struct pdx_cost *cost, struct pdx_diagnostics *diags,
				    struct pdx_error *err);

#endif
