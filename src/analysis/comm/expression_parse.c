#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "analysis/comm/expression_tree.h"
#include "base/text.h"

/* From the loosest binding to the tightest. */
enum level {
	LEVEL_OR,
	LEVEL_AND,
	LEVEL_NOT,
	LEVEL_COMPARE,
	LEVEL_BIT_OR,
	LEVEL_BIT_XOR,
	LEVEL_BIT_AND,
	LEVEL_SHIFT,
	LEVEL_SUM,
	LEVEL_PRODUCT,
	LEVEL_SIGN,
	LEVEL_POWER,
};

/* A spelling comes before any that is its beginning. */
static const struct infix {
	const char *spelling;
	enum level level;
	enum term_kind kind;
} infixes[] = {
	{ "**", LEVEL_POWER, TERM_POWER },
	{ "//", LEVEL_PRODUCT, TERM_DIVIDE },
	{ "<<", LEVEL_SHIFT, TERM_SHIFT_LEFT },
	{ ">>", LEVEL_SHIFT, TERM_SHIFT_RIGHT },
	{ "<=", LEVEL_COMPARE, TERM_AT_MOST },
	{ ">=", LEVEL_COMPARE, TERM_AT_LEAST },
	{ "==", LEVEL_COMPARE, TERM_EQUAL },
	{ "!=", LEVEL_COMPARE, TERM_UNEQUAL },
	{ "<>", LEVEL_COMPARE, TERM_UNEQUAL },
	{ "<", LEVEL_COMPARE, TERM_LESS },
	{ ">", LEVEL_COMPARE, TERM_GREATER },
	{ "in", LEVEL_COMPARE, TERM_IN },
	{ "not", LEVEL_COMPARE, TERM_NOT_IN },
	{ "*", LEVEL_PRODUCT, TERM_MULTIPLY },
	{ "/", LEVEL_PRODUCT, TERM_DIVIDE },
	{ "%", LEVEL_PRODUCT, TERM_MODULO },
	{ "+", LEVEL_SUM, TERM_ADD },
	{ "-", LEVEL_SUM, TERM_SUBTRACT },
	{ "&", LEVEL_BIT_AND, TERM_BIT_AND },
	{ "^", LEVEL_BIT_XOR, TERM_BIT_XOR },
	{ "|", LEVEL_BIT_OR, TERM_BIT_OR },
	{ "and", LEVEL_AND, TERM_AND },
	{ "or", LEVEL_OR, TERM_OR },
};

/* After the first failure nothing more is accepted, so every loop and recursion ends. */
struct parser {
	struct pdx_expression *expression;
	const char *text, *at;
	unsigned nesting, terms;
	enum pdx_status status;
	struct pdx_error *err;
	struct term spare; /* stands for the terms made after a failure */
};

static const struct term *parse_conditional(struct parser *p);
static const struct term *parse_level(struct parser *p, enum level level);

static struct term *fail(struct parser *p, const char *cause)
{
	if (p->status == PDX_OK)
		p->status = pdx_fail(p->err, PDX_USAGE, "%s: %s, at character %td of '%.200s'",
				     p->expression->name, cause, p->at - p->text + 1, p->text);
	return &p->spare;
}

static struct term *make(struct parser *p, enum term_kind kind, const struct term *left,
			 const struct term *right)
{
	if (++p->terms > PDX_EXPRESSION_MOST_TERMS)
		return fail(p, "the expression has too many terms");

	struct term *term = pdx_arena_new(&p->expression->arena, struct term);

	if (!term) {
		p->status = pdx_fail_memory(p->err);
		return &p->spare;
	}
	*term = (struct term){ .kind = kind, .left = left, .right = right };
	return term;
}

static const struct term *make_number(struct parser *p, int64_t number)
{
	struct term *term = make(p, TERM_NUMBER, NULL, NULL);

	term->number = number;
	return term;
}

static bool in_word(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static bool sees(struct parser *p, const char *token)
{
	while (isspace((unsigned char)*p->at))
		p->at++;
	return p->status == PDX_OK && pdx_starts_with(p->at, token) &&
	       !(in_word(*token) && in_word(p->at[strlen(token)]));
}

static bool accept(struct parser *p, const char *token)
{
	bool seen = sees(p, token);

	if (seen)
		p->at += strlen(token);
	return seen;
}

static void require(struct parser *p, const char *token, const char *cause)
{
	if (!accept(p, token))
		fail(p, cause);
}

static const struct infix *accept_infix(struct parser *p, enum level level)
{
	for (size_t i = 0; i < PDX_COUNT(infixes); i++) {
		if (!sees(p, infixes[i].spelling))
			continue;
		if (infixes[i].level != level)
			return NULL;
		p->at += strlen(infixes[i].spelling);
		return &infixes[i];
	}
	return NULL;
}

static const struct term *parse_number(struct parser *p)
{
	int prefix = p->at[0] == '0' ? tolower((unsigned char)p->at[1]) : 0;
	int base = prefix == 'b' ? 2 : prefix == 'o' ? 8 : 0;
	const char *digits = base ? p->at + 2 : p->at;
	char *end;

	if (!isdigit((unsigned char)*digits))
		return fail(p, "digits are missing");
	errno = 0;

	/* In base 0 a leading zero means octal, as it does in Python 2. */
	int64_t number = strtoll(digits, &end, base);

	if (errno)
		return fail(p, "the number does not fit in 64 bits");
	if (*end == '.' || isdigit((unsigned char)*end))
		return fail(p,
			    *end == '.' ? "only integers are allowed" : "the number is malformed");
	p->at = end + (*end == 'L' || *end == 'l');
	return make_number(p, number);
}

static const struct term *parse_rest_of_brackets(struct parser *p)
{
	const struct term *term = parse_conditional(p);

	require(p, ")", "')' is missing");
	return term;
}

static const struct term *parse_argument(struct parser *p)
{
	require(p, "(", "'(' is missing");
	return parse_rest_of_brackets(p);
}

static const struct term *parse_extreme(struct parser *p, enum term_kind kind)
{
	require(p, "(", "'(' is missing");

	const struct term *term = parse_conditional(p);

	require(p, ",", "a second argument is missing");
	do
		term = make(p, kind, term, parse_conditional(p));
	while (accept(p, ","));
	require(p, ")", "')' is missing");
	return term;
}

static const struct term *parse_atom(struct parser *p)
{
	if (accept(p, "("))
		return parse_rest_of_brackets(p);
	if (accept(p, "r"))
		return make(p, TERM_VARIABLE, NULL, NULL);
	if (accept(p, "True"))
		return make_number(p, 1);
	if (accept(p, "False"))
		return make_number(p, 0);
	if (accept(p, "int"))
		return parse_argument(p);
	if (accept(p, "abs"))
		return make(p, TERM_ABS, parse_argument(p), NULL);
	if (accept(p, "min"))
		return parse_extreme(p, TERM_MIN);
	if (accept(p, "max"))
		return parse_extreme(p, TERM_MAX);
	if (isdigit((unsigned char)*p->at))
		return parse_number(p);
	return fail(p, in_word(*p->at) ? "the only names are r, min, max, abs, int, True and False"
				       : "a number, r or '(' is missing");
}

/* Every recursion of the grammar passes through here. */
static const struct term *nested(struct parser *p, const struct term *parse(struct parser *))
{
	if (p->nesting >= PDX_EXPRESSION_MOST_NESTING)
		return fail(p, "the expression is nested too deeply");
	p->nesting++;

	const struct term *term = parse(p);

	p->nesting--;
	return term;
}

static const struct term *parse_signed(struct parser *p)
{
	if (accept(p, "+"))
		return nested(p, parse_signed);
	if (accept(p, "-"))
		return make(p, TERM_NEGATE, nested(p, parse_signed), NULL);
	if (accept(p, "~"))
		return make(p, TERM_INVERT, nested(p, parse_signed), NULL);

	const struct term *base = parse_atom(p);

	return accept(p, "**") ? make(p, TERM_POWER, base, nested(p, parse_signed)) : base;
}

static const struct term *parse_items(struct parser *p)
{
	const char *close = accept(p, "(")   ? ")"
			    : accept(p, "[") ? "]"
			    : accept(p, "{") ? "}"
					     : NULL;
	const struct term *items = NULL;

	if (!close)
		return fail(p, "a list such as (1, 2) is missing");
	while (!sees(p, close)) {
		struct term *item = make(p, TERM_ITEM, parse_conditional(p), NULL);

		item->next = items;
		items = item;
		if (!accept(p, ","))
			break;
	}
	require(p, close, "the list is not closed");
	return items;
}

static const struct term *parse_comparison(struct parser *p)
{
	const struct term *first = parse_level(p, LEVEL_BIT_OR);
	struct term *chain = NULL, *last = NULL;

	for (const struct infix *infix; (infix = accept_infix(p, LEVEL_COMPARE));) {
		bool member = infix->kind == TERM_IN || infix->kind == TERM_NOT_IN;

		if (infix->kind == TERM_NOT_IN)
			require(p, "in", "'in' is missing");
		if (!chain)
			chain = last = make(p, TERM_CHAIN, first, NULL);

		struct term *link = make(p, infix->kind, NULL,
					 member ? parse_items(p) : parse_level(p, LEVEL_BIT_OR));

		last->next = link;
		last = link;
		if (member)
			break;
	}
	return chain ? chain : first;
}

static const struct term *parse_negation(struct parser *p)
{
	if (accept(p, "not"))
		return make(p, TERM_NOT, nested(p, parse_negation), NULL);
	return parse_comparison(p);
}

static const struct term *parse_level(struct parser *p, enum level level)
{
	if (level == LEVEL_NOT)
		return parse_negation(p);
	if (level == LEVEL_SIGN)
		return parse_signed(p);

	const struct term *term = parse_level(p, level + 1);

	for (const struct infix *infix; (infix = accept_infix(p, level));)
		term = make(p, infix->kind, term, parse_level(p, level + 1));
	return term;
}

static const struct term *parse_choice(struct parser *p)
{
	const struct term *chosen = parse_level(p, LEVEL_OR);

	if (!accept(p, "if"))
		return chosen;

	const struct term *condition = parse_level(p, LEVEL_OR);

	require(p, "else", "'else' is missing");

	struct term *term = make(p, TERM_IF, chosen, parse_conditional(p));

	term->next = condition;
	return term;
}

static const struct term *parse_conditional(struct parser *p)
{
	return p->status == PDX_OK ? nested(p, parse_choice) : &p->spare;
}

enum pdx_status pdx_expression_parse(struct pdx_expression **expression, const char *name,
				     const char *text, struct pdx_error *err)
{
	struct parser p = { .text = text, .at = text, .err = err };

	*expression = NULL;
	p.expression = calloc(1, sizeof(*p.expression));
	if (!p.expression)
		return pdx_fail_memory(err);
	p.expression->name = name;
	p.expression->root = parse_conditional(&p);
	if (sees(&p, "") && *p.at)
		fail(&p, "an operator is missing");
	if (p.status == PDX_OK)
		*expression = p.expression;
	else
		pdx_expression_free(p.expression);
	return p.status;
}

void pdx_expression_free(struct pdx_expression *expression)
{
	if (expression)
		pdx_arena_fini(&expression->arena);
	free(expression);
}
