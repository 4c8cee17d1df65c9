/* Source lines for the rows of a profile. */
#ifndef PDX_ANALYSIS_LINES_HOT_LINES_H
#define PDX_ANALYSIS_LINES_HOT_LINES_H

#include "locate/source.h"
#include "profile/query/group.h"

/* Start with the first three members. resolver is for the binaries' ages, and may be NULL. */
struct pdx_line_reader {
	const struct pdx_profile *profile;
	struct pdx_sources *sources;
	struct pdx_resolver *resolver;

	const struct pdx_source *missing, *newer; /* the first of each that was asked for */
	struct pdx_arena arena;
};

/* A line with its tabs expanded, cut short if it is very long. NULL if it is not there. */
const char *pdx_line_reader_text(struct pdx_line_reader *reader, const char *file, uint32_t line,
				 uint32_t binary);

/* Says which of the sources asked for are missing, or newer than their binary. */
void pdx_line_reader_note(const struct pdx_line_reader *reader, struct pdx_diagnostics *diags);
void pdx_line_reader_fini(struct pdx_line_reader *reader);

#endif
