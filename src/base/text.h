/* Small tools for strings, lists of names, paths and lines. */
#ifndef PDX_BASE_TEXT_H
#define PDX_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* A borrowed list of strings. */
struct pdx_names {
	const char *const *items;
	size_t count;
};

/* Borrowed text without a NUL. */
struct pdx_span {
	const char *start, *end;
};

static inline struct pdx_span pdx_span_of(const char *text)
{
	return (struct pdx_span){ text, text + strlen(text) };
}

static inline size_t pdx_span_length(struct pdx_span span)
{
	return (size_t)(span.end - span.start);
}

static inline bool pdx_spans_equal(struct pdx_span a, struct pdx_span b)
{
	return pdx_span_length(a) == pdx_span_length(b) &&
	       !memcmp(a.start, b.start, pdx_span_length(a));
}

static inline bool pdx_span_is(struct pdx_span span, const char *text)
{
	return pdx_spans_equal(span, pdx_span_of(text));
}

/* Takes the prefix off the span. False if that does not start with it. */
static inline bool pdx_span_skip(struct pdx_span *span, const char *prefix)
{
	size_t length = strlen(prefix);
	bool there = pdx_span_length(*span) >= length && !memcmp(span->start, prefix, length);

	span->start += there ? length : 0;
	return there;
}

static inline bool pdx_equal(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

static inline bool pdx_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool pdx_ends_with(const char *text, const char *suffix);
bool pdx_names_contain(struct pdx_names names, const char *name);

/* What follows the last slash. */
const char *pdx_base_name(const char *path);

/* Takes the first line off *rest, without its LF or CR LF. False when nothing is left. */
bool pdx_next_line(struct pdx_span *rest, struct pdx_span *line);

/* Without the spaces, tabs and line ends around it. */
struct pdx_span pdx_span_trim(struct pdx_span span);

/* Without a leading UTF-8 byte-order mark. */
struct pdx_span pdx_span_skip_bom(struct pdx_span span);

#endif
