/* The durations of one function's calls, for people and for programs. */
#ifndef PDX_ANALYSIS_CALLS_DURATIONS_H
#define PDX_ANALYSIS_CALLS_DURATIONS_H

#include "analysis/calls/view.h"

/* Both fail only with PDX_NO_MEMORY. The first writes nothing unless calls were timed. */
enum pdx_status pdx_durations_write_text(const struct pdx_calls_view *view, bool colour,
					 struct pdx_out *out, struct pdx_error *err);

/* The members `durations` and `slowest`. */
enum pdx_status pdx_durations_write_json(const struct pdx_calls_view *view, struct pdx_json *json,
					 struct pdx_error *err);

#endif
