/* The overview of the inputs of pdx bandwidth and pdx comm. */
#ifndef PDX_ANALYSIS_OVERVIEW_MEMORY_H
#define PDX_ANALYSIS_OVERVIEW_MEMORY_H

#include "analysis/bandwidth/plot.h"
#include "analysis/overview/overview.h"

enum pdx_memory_input { PDX_INPUT_OTHER, PDX_INPUT_BANDWIDTH, PDX_INPUT_COMM };

/* What cannot be read, or not twice, is PDX_INPUT_OTHER. Fails only with PDX_NO_MEMORY. */
enum pdx_status pdx_memory_input_identify(const char *path, enum pdx_memory_input *input,
					  struct pdx_error *err);

struct pdx_memory_request {
	const char *input;
	enum pdx_memory_input kind;
	size_t top;		       /* rows in each table; 0 for all */
	struct pdx_diagnostics *diags; /* the overview repeats them as statements */
	struct pdx_plot *plot;	       /* an empty one, to get bandwidth over time; or NULL */
};

/* Fills an empty overview. */
enum pdx_status pdx_overview_of_memory(struct pdx_overview *overview,
				       const struct pdx_memory_request *request,
				       struct pdx_error *err);

#endif
