#include <inttypes.h>

#include "analysis/comm/expression_tree.h"
#include "base/vec.h"

struct evaluation {
	int64_t r;
	const char *fault; /* the first one; later values mean nothing */
};

static int64_t evaluate(struct evaluation *e, const struct term *term);

static int64_t fault(struct evaluation *e, const char *cause)
{
	if (!e->fault)
		e->fault = cause;
	return 0;
}

static int64_t narrow(struct evaluation *e, __int128_t value)
{
	if (value < INT64_MIN || value > INT64_MAX)
		return fault(e, "a value does not fit in 64 bits");
	return (int64_t)value;
}

static int64_t divide(struct evaluation *e, enum term_kind kind, __int128_t a, __int128_t b)
{
	if (!b)
		return fault(e, "division by zero");

	__int128_t quotient = a / b - (a % b && (a < 0) != (b < 0));

	return narrow(e, kind == TERM_DIVIDE ? quotient : a - quotient * b);
}

static int64_t power(struct evaluation *e, int64_t base, int64_t exponent)
{
	int64_t result = 1;

	if (exponent < 0)
		return fault(e, "a negative power is no integer");
	for (; exponent; exponent >>= 1) {
		if (exponent & 1)
			result = narrow(e, (__int128_t)result * base);
		if (exponent > 1)
			base = narrow(e, (__int128_t)base * base);
	}
	return result;
}

static int64_t shift(struct evaluation *e, enum term_kind kind, int64_t value, int64_t count)
{
	if (count < 0)
		return fault(e, "a shift count is negative");
	if (kind == TERM_SHIFT_RIGHT)
		return value >> PDX_MIN(count, 63);
	return narrow(e, value * ((__int128_t)1 << PDX_MIN(count, 64)));
}

static int64_t combine(struct evaluation *e, enum term_kind kind, int64_t a, int64_t b)
{
	switch (kind) {
	case TERM_ADD:
		return narrow(e, (__int128_t)a + b);
	case TERM_SUBTRACT:
		return narrow(e, (__int128_t)a - b);
	case TERM_MULTIPLY:
		return narrow(e, (__int128_t)a * b);
	case TERM_DIVIDE:
	case TERM_MODULO:
		return divide(e, kind, a, b);
	case TERM_POWER:
		return power(e, a, b);
	case TERM_SHIFT_LEFT:
	case TERM_SHIFT_RIGHT:
		return shift(e, kind, a, b);
	case TERM_BIT_AND:
		return a & b;
	case TERM_BIT_XOR:
		return a ^ b;
	case TERM_BIT_OR:
		return a | b;
	case TERM_MIN:
		return PDX_MIN(a, b);
	case TERM_MAX:
		return PDX_MAX(a, b);
	case TERM_LESS:
		return a < b;
	case TERM_AT_MOST:
		return a <= b;
	case TERM_GREATER:
		return a > b;
	case TERM_AT_LEAST:
		return a >= b;
	case TERM_EQUAL:
		return a == b;
	default:
		return a != b;
	}
}

static bool is_among(struct evaluation *e, int64_t value, const struct term *item)
{
	bool found = false;

	for (; item; item = item->next)
		found |= evaluate(e, item->left) == value;
	return found;
}

static bool chain_holds(struct evaluation *e, int64_t value, const struct term *link)
{
	for (; link; link = link->next) {
		if (link->kind == TERM_IN || link->kind == TERM_NOT_IN)
			return is_among(e, value, link->right) == (link->kind == TERM_IN);

		int64_t right = evaluate(e, link->right);

		if (!combine(e, link->kind, value, right))
			return false;
		value = right;
	}
	return true;
}

static int64_t evaluate(struct evaluation *e, const struct term *term)
{
	if (term->kind == TERM_NUMBER)
		return term->number;
	if (term->kind == TERM_VARIABLE)
		return e->r;
	if (term->kind == TERM_IF)
		return evaluate(e, evaluate(e, term->next) ? term->left : term->right);

	int64_t left = evaluate(e, term->left);

	switch (term->kind) {
	case TERM_NEGATE:
		return narrow(e, -(__int128_t)left);
	case TERM_INVERT:
		return ~left;
	case TERM_NOT:
		return !left;
	case TERM_ABS:
		return left < 0 ? narrow(e, -(__int128_t)left) : left;
	case TERM_AND:
		return left ? evaluate(e, term->right) : left;
	case TERM_OR:
		return left ? left : evaluate(e, term->right);
	case TERM_CHAIN:
		return chain_holds(e, left, term->next);
	default:
		return combine(e, term->kind, left, evaluate(e, term->right));
	}
}

enum pdx_status pdx_expression_value(const struct pdx_expression *expression, int64_t r,
				     int64_t *value, struct pdx_error *err)
{
	struct evaluation e = { .r = r };

	*value = r;
	if (!expression)
		return PDX_OK;
	*value = evaluate(&e, expression->root);
	if (e.fault)
		return pdx_fail(err, PDX_USAGE, "%s: %s when r is %" PRId64, expression->name,
				e.fault, r);
	return PDX_OK;
}
