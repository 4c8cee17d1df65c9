/* Source lines for the rows of a profile. */
#ifndef PDX_ANALYSIS_LINES_READER_H
#define PDX_ANALYSIS_LINES_READER_H

#include "base/diagnostics.h"
#include "locate/source.h"
#include "profile/profile.h"

/* Start with the first two members. resolver is for the binaries' ages, and may be NULL. */
struct pdx_line_reader {
	struct pdx_sources *sources;
	struct pdx_resolver *resolver;

	const struct pdx_source *missing, *newer; /* the first of each that was asked for */
	struct pdx_arena arena;
	bool out_of_memory;
};

/* A line with its tabs expanded, cut short if it is very long. NULL if it is not there. */
const char *pdx_line_reader_text(struct pdx_line_reader *reader, const char *file, uint32_t line,
				 uint32_t binary);

/*
 * Says which of the sources asked for are missing, or newer than their binary. PDX_NO_MEMORY if a
 * line was left out for that reason.
 */
enum pdx_status pdx_line_reader_conclude(const struct pdx_line_reader *reader,
					 struct pdx_diagnostics *diags, struct pdx_error *err);
void pdx_line_reader_fini(struct pdx_line_reader *reader);

#endif
