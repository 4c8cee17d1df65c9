/* For the rare question that the records read so far cannot answer. */
#ifndef PDX_CAPTURE_LOOK_AHEAD_H
#define PDX_CAPTURE_LOOK_AHEAD_H

#include "capture/capture.h"

/* Whether the header seems to list a path twice, as perf 5.5 on does if two files had it. */
bool pdx_capture_lists_twice(const struct pdx_capture *capture, const char *path);

/* A second handle, which can be read while the first is. Close it before the first. */
enum pdx_status pdx_capture_reopen(struct pdx_capture **again, const struct pdx_capture *capture,
				   struct pdx_diagnostics *diags, struct pdx_error *err);

#endif
