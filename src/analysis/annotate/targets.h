/* Where the indirect calls and jumps of an annotated function went. */
#ifndef PDX_ANALYSIS_ANNOTATE_TARGETS_H
#define PDX_ANALYSIS_ANNOTATE_TARGETS_H

#include "analysis/annotate/annotation.h"

/* Fills in the targets of each instruction, which borrow the profile's sites. False without memory.
 */
bool pdx_annotate_targets(struct pdx_annotated_function *function,
			  const struct pdx_profile *profile);

/* The callee or the commonest targets as a comment, and the members "callee" and "targets". */
void pdx_targets_write_text(const struct pdx_annotated_function *function,
			    const struct pdx_annotated_insn *insn, struct pdx_out *out);
void pdx_targets_write_json(const struct pdx_annotated_insn *insn, struct pdx_json *json);

#endif
