/*
 * The lines of a log, as they arrive, without what saving and pasting add: a byte-order mark,
 * UTF-16, carriage returns, colour codes, typographic spaces and mail quoting.
 */
#ifndef PDX_ANALYSIS_BANDWIDTH_LINES_H
#define PDX_ANALYSIS_BANDWIDTH_LINES_H

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

enum { PDX_LINE_MOST = 4096, PDX_LINES_BUFFER = 16 << 10 };

/* Start with { .fd = fd, .stop_fd = -1, .name = name }. */
struct pdx_lines {
	int fd;
	int stop_fd; /* once this is readable, the input counts as ended */
	const char *name;
	uint64_t number; /* of the latest line */

	enum { PDX_UNSEEN, PDX_UTF8, PDX_UTF16_LITTLE, PDX_UTF16_BIG } encoding;
	bool ended, after_return;
	uint32_t surrogate;
	size_t start, end, length;
	uint8_t buffer[PDX_LINES_BUFFER];
	char line[PDX_LINE_MOST + 1];
};

enum pdx_line_outcome { PDX_LINE_READ, PDX_LINE_IDLE, PDX_LINE_END };

/* The first bytes as they are: eight or more, unless the input is shorter. Call it first. */
enum pdx_status pdx_lines_peek(struct pdx_lines *lines, struct pdx_span *start,
			       struct pdx_error *err);

/*
 * The line is trimmed, ends in a NUL, and lasts until the next call. An overlong one is cut.
 * The outcome is idle if nothing arrived for patience_ms; with -1 it never is.
 */
enum pdx_status pdx_lines_next(struct pdx_lines *lines, int patience_ms,
			       enum pdx_line_outcome *outcome, struct pdx_span *line,
			       struct pdx_error *err);

/* Reads whatever comes next into the buffer, in place of what it held. Empty at the end. */
enum pdx_status pdx_lines_raw(struct pdx_lines *lines, struct pdx_span *bytes,
			      struct pdx_error *err);

#endif
