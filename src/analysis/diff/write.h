/* The text, CSV and JSON of pdx diff. formats/diff.md describes the columns. */
#ifndef PDX_ANALYSIS_DIFF_WRITE_H
#define PDX_ANALYSIS_DIFF_WRITE_H

#include "analysis/diff/diff.h"
#include "base/diagnostics.h"

struct pdx_diff_report {
	const struct pdx_diff *diff;
	const char *path_a, *path_b;
	struct pdx_table_style style; /* top counts the rows of each event */
	const struct pdx_diagnostics *diags;
	bool whole_names; /* in text too */
};

enum pdx_status pdx_diff_write_text(const struct pdx_diff_report *report, struct pdx_out *out,
				    struct pdx_error *err);
enum pdx_status pdx_diff_write_csv(const struct pdx_diff_report *report, struct pdx_out *out,
				   struct pdx_error *err);
enum pdx_status pdx_diff_write_json(const struct pdx_diff_report *report, struct pdx_out *out,
				    struct pdx_error *err);

/* A clause about the runs, for an event without noise_known. */
const char *pdx_diff_why_noise_is_unknown(const struct pdx_diff *diff,
					  const struct pdx_diff_event *event);

/* A row's values with commas between them, or "the total". Nothing is escaped. */
void pdx_diff_write_label(const struct pdx_diff *diff, const struct pdx_diff_row *row,
			  struct pdx_out *out);

#endif
