/* A parsed expression, as the parser hands it to the evaluator. */
#ifndef PDX_ANALYSIS_COMM_EXPRESSION_TREE_H
#define PDX_ANALYSIS_COMM_EXPRESSION_TREE_H

#include "analysis/comm/expression.h"
#include "base/arena.h"

enum term_kind {
	TERM_NUMBER,
	TERM_VARIABLE,

	TERM_NEGATE, /* of left */
	TERM_INVERT,
	TERM_NOT,
	TERM_ABS,

	TERM_ADD, /* of left and right */
	TERM_SUBTRACT,
	TERM_MULTIPLY,
	TERM_DIVIDE,
	TERM_MODULO,
	TERM_POWER,
	TERM_SHIFT_LEFT,
	TERM_SHIFT_RIGHT,
	TERM_BIT_AND,
	TERM_BIT_XOR,
	TERM_BIT_OR,
	TERM_MIN,
	TERM_MAX,
	TERM_AND,
	TERM_OR,

	TERM_IF,    /* left if next, else right */
	TERM_CHAIN, /* left, compared by the links from next on */

	TERM_LESS, /* links: each compares the value before it with its right */
	TERM_AT_MOST,
	TERM_GREATER,
	TERM_AT_LEAST,
	TERM_EQUAL,
	TERM_UNEQUAL,
	TERM_IN, /* the last link; right is the first item */
	TERM_NOT_IN,
	TERM_ITEM, /* left, and the items from next on */
};

struct term {
	enum term_kind kind;
	int64_t number;
	const struct term *left, *right, *next;
};

struct pdx_expression {
	const char *name;
	const struct term *root;
	struct pdx_arena arena;
};

#endif
