/*
 * POSIX extended regular expressions, applied to one line at a time.
 *
 * The C library's matcher is slow, and some expressions make it explode. So a pattern is checked
 * before it is compiled, and lines that lack the plain text in it never reach the matcher.
 */
#ifndef PDX_ANALYSIS_LIFTED_PATTERN_H
#define PDX_ANALYSIS_LIFTED_PATTERN_H

#include <regex.h>

#include "base/error.h"
#include "base/text.h"

enum {
	PDX_PATTERN_GROUPS = 16, /* with the whole match */
	PDX_LONGEST_MATCHED_LINE = 2048,
};

/* A zeroed pattern matches nothing. */
struct pdx_pattern {
	bool compiled;
	regex_t regex;
	char literal[48]; /* what every match holds; may be empty */
	size_t literal_length;
};

/* A group that took no part is empty. */
struct pdx_match {
	struct pdx_span groups[PDX_PATTERN_GROUPS];
};

/* Fails with PDX_MALFORMED, in a message that starts with `what`. */
enum pdx_status pdx_pattern_compile(struct pdx_pattern *pattern, const char *text, const char *what,
				    struct pdx_error *err);
void pdx_pattern_fini(struct pdx_pattern *pattern);

/* Sees only the start of a very long line. match may be NULL, which is much faster. */
bool pdx_pattern_match(const struct pdx_pattern *pattern, struct pdx_span line,
		       struct pdx_match *match);
bool pdx_pattern_match_name(const struct pdx_pattern *pattern, const char *name);

/* Whether any line of the text matches. */
bool pdx_pattern_occurs(const struct pdx_pattern *pattern, struct pdx_span text);

#endif
