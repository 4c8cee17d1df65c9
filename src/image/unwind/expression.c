#include "image/unwind/expression.h"

#include <dwarf.h>

enum { DEEPEST = 64, MOST_STEPS = 1024, BRANCH_SIZE = 3 };

struct evaluation {
	const struct pdx_stack_dump *dump;
	uint64_t cfa;
	uint64_t stack[DEEPEST];
	size_t depth;
	enum pdx_step_result result; /* the first failure */
};

static void note(struct evaluation *e, enum pdx_step_result result)
{
	e->result = e->result ? e->result : result;
}

static void push(struct evaluation *e, uint64_t value)
{
	if (e->depth == DEEPEST)
		note(e, PDX_STEP_INVALID);
	else
		e->stack[e->depth++] = pdx_dump_word(e->dump, value);
}

static uint64_t peek(struct evaluation *e, uint64_t below_top)
{
	if (below_top < e->depth)
		return e->stack[e->depth - 1 - below_top];
	note(e, PDX_STEP_INVALID);
	return 0;
}

static uint64_t pop(struct evaluation *e)
{
	uint64_t top = peek(e, 0);

	e->depth -= e->depth > 0;
	return top;
}

static int64_t with_sign(const struct evaluation *e, uint64_t value)
{
	return e->dump->abi->word_size == 8 ? (int64_t)value : (int32_t)value;
}

static void push_register(struct evaluation *e, uint64_t number, uint64_t offset)
{
	uint64_t value = 0;

	note(e, pdx_dump_register(e->dump, number, &value));
	push(e, value + offset);
}

static void dereference(struct evaluation *e, uint64_t size)
{
	uint64_t value = 0;

	note(e, pdx_dump_read(e->dump, pop(e), &value));
	push(e, size < 8 ? value & ((UINT64_C(1) << 8 * size) - 1) : value);
}

static uint64_t combine(struct evaluation *e, unsigned atom)
{
	uint64_t b = pop(e), a = pop(e);
	int64_t left = with_sign(e, a), right = with_sign(e, b);

	switch (b || (atom != DW_OP_div && atom != DW_OP_mod) ? atom : 0) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
		return right == -1 ? -a : (uint64_t)(left / right);
	case DW_OP_mod:
		return a % b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (uint64_t)(left >> (b < 64 ? b : 63));
	case DW_OP_eq:
		return left == right;
	case DW_OP_ne:
		return left != right;
	case DW_OP_lt:
		return left < right;
	case DW_OP_le:
		return left <= right;
	case DW_OP_gt:
		return left > right;
	case DW_OP_ge:
		return left >= right;
	default:
		note(e, PDX_STEP_INVALID);
		return 0;
	}
}

/* Moves the top of the stack down, below this many others. */
static void sink_top(struct evaluation *e, size_t others)
{
	uint64_t top = peek(e, 0);

	peek(e, others);
	if (e->result)
		return;

	uint64_t *lowest = &e->stack[e->depth - 1 - others];

	memmove(lowest + 1, lowest, others * sizeof(*lowest));
	*lowest = top;
}

static void operate(struct evaluation *e, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push(e, (uint64_t)op->atom - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(e, op->number);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(e, (uint64_t)op->atom - DW_OP_breg0, op->number);
		break;
	case DW_OP_bregx:
		push_register(e, op->number, op->number2);
		break;
	case DW_OP_call_frame_cfa:
		push(e, e->cfa);
		break;
	case DW_OP_deref:
	case DW_OP_deref_size:
		dereference(e, op->atom == DW_OP_deref ? 8 : op->number);
		break;
	case DW_OP_dup:
	case DW_OP_over:
	case DW_OP_pick:
		push(e, peek(e, op->atom == DW_OP_pick ? op->number : op->atom == DW_OP_over));
		break;
	case DW_OP_drop:
		pop(e);
		break;
	case DW_OP_swap:
	case DW_OP_rot:
		sink_top(e, op->atom == DW_OP_swap ? 1 : 2);
		break;
	case DW_OP_abs:
		push(e, with_sign(e, peek(e, 0)) < 0 ? -pop(e) : pop(e));
		break;
	case DW_OP_neg:
		push(e, -pop(e));
		break;
	case DW_OP_not:
		push(e, ~pop(e));
		break;
	case DW_OP_plus_uconst:
		push(e, pop(e) + op->number);
		break;
	case DW_OP_nop:
	case DW_OP_stack_value:
		break;
	default:
		push(e, combine(e, op->atom));
	}
}

/* The index of the operation that a branch leads to; count for the end. */
static size_t target_of(const Dwarf_Op *operations, size_t count, const Dwarf_Op *branch)
{
	uint64_t offset = branch->offset + BRANCH_SIZE + (uint64_t)(int16_t)branch->number;
	size_t i = operations->atom == DW_OP_call_frame_cfa; /* libdw's own, without an offset */

	while (i < count && operations[i].offset < offset)
		i++;
	return i;
}

enum pdx_step_result pdx_evaluate_dwarf(const Dwarf_Op *operations, size_t count,
					const struct pdx_stack_dump *dump, uint64_t cfa,
					uint64_t *result)
{
	struct evaluation e = { .dump = dump, .cfa = cfa };

	for (size_t next = 0, steps = 0; next < count && !e.result; steps++) {
		const Dwarf_Op *op = &operations[next++];

		if (steps == MOST_STEPS)
			return PDX_STEP_INVALID;
		if (op->atom != DW_OP_skip && op->atom != DW_OP_bra)
			operate(&e, op);
		else if (op->atom == DW_OP_skip || pop(&e))
			next = target_of(operations, count, op);
	}
	*result = pop(&e);
	return e.result;
}
