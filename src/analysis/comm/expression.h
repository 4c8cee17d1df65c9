/*
 * Integer expressions in one variable, r, with the meaning that Python 2 gives them: `/` and `%`
 * round down, comparisons chain, and `and`, `or` and `if` evaluate only what they need.
 * Values have 64 bits, and one that would need more is an error.
 */
#ifndef PDX_ANALYSIS_COMM_EXPRESSION_H
#define PDX_ANALYSIS_COMM_EXPRESSION_H

#include "base/error.h"

enum { PDX_EXPRESSION_MOST_NESTING = 200, PDX_EXPRESSION_MOST_TERMS = 4096 };

struct pdx_expression;

/* name says in messages whose expression it is, and must outlive it. Bad text is PDX_USAGE. */
enum pdx_status pdx_expression_parse(struct pdx_expression **expression, const char *name,
				     const char *text, struct pdx_error *err);
void pdx_expression_free(struct pdx_expression *expression); /* accepts NULL */

/* A NULL expression yields r. PDX_USAGE if there is no value, as after a division by zero. */
enum pdx_status pdx_expression_value(const struct pdx_expression *expression, int64_t r,
				     int64_t *value, struct pdx_error *err);

#endif
