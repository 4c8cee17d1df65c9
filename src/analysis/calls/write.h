/* A view of calls for people, and as the CSV and JSON of docs/calls.md. */
#ifndef PDX_ANALYSIS_CALLS_WRITE_H
#define PDX_ANALYSIS_CALLS_WRITE_H

#include "analysis/calls/view.h"
#include "base/diagnostics.h"

/* These fail only with PDX_NO_MEMORY. */
enum pdx_status pdx_calls_write_text(const struct pdx_calls_view *view, bool colour,
				     struct pdx_out *out, struct pdx_error *err);
enum pdx_status pdx_calls_write_csv(const struct pdx_calls_view *view, struct pdx_out *out,
				    struct pdx_error *err);
enum pdx_status pdx_calls_write_json(const struct pdx_calls_view *view,
				     struct pdx_diagnostics *diags, struct pdx_out *out,
				     struct pdx_error *err);

#endif
