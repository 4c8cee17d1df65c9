/* The jumps and loops of an annotated function. */
#ifndef PDX_ANALYSIS_ANNOTATE_FLOW_H
#define PDX_ANALYSIS_ANNOTATE_FLOW_H

#include "analysis/annotate/annotation.h"

/* Fills in the `flow` of each instruction, and the function's lanes. False if memory ran out. */
bool pdx_annotate_flow(struct pdx_annotated_function *function, struct pdx_image *image);

/*
 * The arrows beside an instruction, or between it and the one above. Nothing if there are no lanes.
 */
void pdx_write_arrows(struct pdx_out *out, unsigned lanes, const struct pdx_insn_flow *flow,
		      bool above);

#endif
