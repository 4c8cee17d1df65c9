/* The cycles of a trace, which an annotation shows beside the counts unless metrics were chosen. */
#ifndef PDX_ANALYSIS_ANNOTATE_CYCLES_H
#define PDX_ANALYSIS_ANNOTATE_CYCLES_H

#include "analysis/annotate/annotation.h"

/*
 * Fills in the `cycles` of each function and instruction, and sets `has_cycles`, if the query that
 * has run is of a trace with them.
 */
enum pdx_status pdx_annotate_cycles(struct pdx_annotation *annotation, struct pdx_input *input,
				    const struct pdx_query *query, struct pdx_error *err);

#endif
