/*
 * POSIX extended regular expressions, applied to one line at a time, and run by PCRE2.
 *
 * A match that runs into a limit returns false, as does every later one: ask pdx_pattern_status()
 * before trusting a result. A pattern serves one thread at a time.
 */
#ifndef PDX_LIFTER_PATTERN_H
#define PDX_LIFTER_PATTERN_H

#include "base/error.h"
#include "base/text.h"

enum {
	PDX_PATTERN_GROUPS = 16, /* with the whole match */
	PDX_LONGEST_MATCHED_LINE = 2048,
};

/* A zeroed pattern matches nothing. */
struct pdx_pattern {
	struct pdx_matcher *compiled;
	uint32_t group_count;
};

/* A group that took no part is empty. */
struct pdx_match {
	struct pdx_span groups[PDX_PATTERN_GROUPS];
};

/* Messages call the pattern `what`. Finish it whether or not this works. */
enum pdx_status pdx_pattern_compile(struct pdx_pattern *pattern, const char *text, const char *what,
				    struct pdx_error *err);
void pdx_pattern_fini(struct pdx_pattern *pattern);

/* Sees only the start of a very long line. match may be NULL, which is faster. */
bool pdx_pattern_match(const struct pdx_pattern *pattern, struct pdx_span line,
		       struct pdx_match *match);
bool pdx_pattern_match_name(const struct pdx_pattern *pattern, const char *name);

/* Whether any line of the text matches. */
bool pdx_pattern_occurs(const struct pdx_pattern *pattern, struct pdx_span text);

/* PDX_TOO_LARGE if a match ran into a limit, or PDX_NO_MEMORY. */
enum pdx_status pdx_pattern_status(const struct pdx_pattern *pattern, struct pdx_error *err);

#endif
