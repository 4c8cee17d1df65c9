/*
 * The lines of a log, as they arrive, without what saving and pasting add: a byte-order mark,
 * UTF-16, carriage returns, colour codes, typographic spaces and mail quoting.
 */
#ifndef PDX_ANALYSIS_BANDWIDTH_LINES_H
#define PDX_ANALYSIS_BANDWIDTH_LINES_H

#include <iconv.h>
#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

enum { PDX_LINE_MOST = 4096, PDX_LINES_BUFFER = 16 << 10 };

/* Start with { .fd = fd, .stop_fd = -1, .name = name }, and end with pdx_lines_fini(). */
struct pdx_lines {
	int fd;
	int stop_fd; /* once this is readable, the input counts as ended */
	const char *name;
	uint64_t number; /* of the latest line */

	iconv_t utf16; /* NULL if the bytes are taken as they are */
	bool ended, after_return;
	size_t start, end;    /* of what is unread in the buffer */
	struct pdx_span text; /* UTF-8 that is not yet part of a line */
	size_t length;	      /* of the line so far */
	char buffer[PDX_LINES_BUFFER], converted[2 * PDX_LINES_BUFFER];
	char line[PDX_LINE_MOST + 1];
};

/* Leaves the descriptor open. */
void pdx_lines_fini(struct pdx_lines *lines);

enum pdx_line_outcome { PDX_LINE_READ, PDX_LINE_IDLE, PDX_LINE_END };

/* The first bytes as they are: eight or more, unless the input is shorter. Call it first. */
enum pdx_status pdx_lines_peek(struct pdx_lines *lines, struct pdx_span *start,
			       struct pdx_error *err);

/*
 * The line is trimmed, ends in a NUL, and lasts until the next call. An overlong one is cut.
 * The outcome is idle if nothing arrived for timeout_ms; with -1 it never is.
 */
enum pdx_status pdx_lines_next(struct pdx_lines *lines, int timeout_ms,
			       enum pdx_line_outcome *outcome, struct pdx_span *line,
			       struct pdx_error *err);

/* Reads whatever comes next into the buffer, in place of what it held. Empty at the end. */
enum pdx_status pdx_lines_raw(struct pdx_lines *lines, struct pdx_span *bytes,
			      struct pdx_error *err);

#endif
