/* What the branches of an annotated function did, by a trace or by branch records. */
#ifndef PDX_ANALYSIS_ANNOTATE_BRANCHES_H
#define PDX_ANALYSIS_ANNOTATE_BRANCHES_H

#include "analysis/annotate/annotation.h"

/* Fills in the `branch` of each instruction, from a profile of executions and edges. */
void pdx_annotate_branches(struct pdx_annotated_function *function,
			   const struct pdx_profile *profile);

/* As a comment, and as the member "branch". Nothing if nothing is known. */
void pdx_branch_use_write_text(const struct pdx_branch_use *use, struct pdx_out *out);
void pdx_branch_use_write_json(const struct pdx_branch_use *use, struct pdx_json *json);

#endif
