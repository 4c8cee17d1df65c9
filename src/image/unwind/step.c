#include "image/unwind/step.h"

#include <dwarf.h>

#include "image/unwind/expression.h"

#define TRY_STEP(call) \
	do { \
		enum pdx_step_result tried_ = (call); \
		if (PDX_UNLIKELY(tried_)) \
			return tried_; \
	} while (0)

static inline void set_register(struct pdx_stack_dump *dump, unsigned number, uint64_t value)
{
	dump->registers[number] = pdx_dump_word(dump, value);
	dump->known |= 1U << number;
}

static inline enum pdx_step_result find_cfa(const struct pdx_stack_dump *dump,
					    const struct pdx_unwind_rule *rule, uint64_t *cfa)
{
	unsigned base = rule->cfa.base;
	int64_t offset = rule->cfa.offset;

	if (PDX_UNLIKELY(rule->cfa.kind == PDX_LOCATION_EXPRESSION))
		return dump->loose_sp ? PDX_STEP_UNKNOWN
				      : pdx_evaluate_dwarf(rule->cfa.operations, (size_t)offset,
							   dump, 0, cfa);
	if (PDX_UNLIKELY(dump->loose_sp && base == dump->abi->sp)) {
		if (!rule->keeps_frame_pointer)
			return PDX_STEP_UNKNOWN;
		base = dump->abi->fp;
		offset = -(int64_t)rule->frame_record;
	}
	TRY_STEP(pdx_dump_register(dump, base, cfa));
	*cfa = pdx_dump_word(dump, *cfa + (uint64_t)offset);
	return PDX_STEP_DONE;
}

static inline enum pdx_step_result recover(const struct pdx_stack_dump *dump,
					   const struct pdx_saved_value *location, uint64_t cfa,
					   uint64_t *value)
{
	uint64_t address = cfa + (uint64_t)(int64_t)location->offset;

	if (PDX_UNLIKELY(location->kind != PDX_LOCATION_AT_CFA)) {
		if (location->kind == PDX_LOCATION_REGISTER)
			return pdx_dump_register(dump, location->base, value);
		*value = address;
		if (location->kind == PDX_LOCATION_CFA)
			return PDX_STEP_DONE;
		TRY_STEP(pdx_evaluate_dwarf(location->operations, (size_t)location->offset, dump,
					    cfa, value));
		if (location->operations[location->offset - 1].atom == DW_OP_stack_value)
			return PDX_STEP_DONE;
		address = *value;
	}

	enum pdx_step_result result = pdx_dump_read(dump, address, value);

	/* In an epilogue, tables still give the slot from which a register has been popped. */
	if (PDX_UNLIKELY(result == PDX_STEP_UNKNOWN) && dump->stopped &&
	    (location->target != dump->abi->return_column || dump->abi->has_link_register))
		return pdx_dump_register(dump, location->target, value);
	return result;
}

/* Every register is found from the old values, before any is replaced. */
static __attribute__((noinline)) enum pdx_step_result
restore_slow_path(struct pdx_stack_dump *dump, const struct pdx_unwind_rule *rule, uint64_t cfa)
{
	const struct pdx_abi *abi = dump->abi;
	uint64_t values[PDX_MOST_REGISTERS];
	uint32_t lost = 0;

	for (size_t i = 0; i < rule->count; i++) {
		unsigned target = rule->saved[i].target;
		enum pdx_step_result result = recover(dump, &rule->saved[i], cfa, &values[i]);

		if (!result)
			continue;
		if (target == abi->return_column || target == abi->sp)
			return result;
		values[i] = 0;
		lost |= 1U << target;
	}
	set_register(dump, abi->sp, cfa);
	for (size_t i = 0; i < rule->count; i++)
		set_register(dump, rule->saved[i].target, values[i]);
	dump->known &= ~lost;
	return PDX_STEP_DONE;
}

static inline void restore_fast_path(struct pdx_stack_dump *dump,
				     const struct pdx_unwind_rule *rule, uint64_t cfa)
{
	const uint8_t *top = dump->bytes + (cfa - dump->start);
	bool wide = dump->abi->word_size == 8;
	uint32_t known = dump->known;

	for (const struct pdx_saved_value *each = rule->saved, *end = each + rule->count;
	     each < end; each++) {
		dump->registers[each->target] =
			wide ? pdx_load64(top + each->offset) : pdx_load32(top + each->offset);
		known |= 1U << each->target;
	}
	dump->known = known;
	dump->registers[dump->abi->sp] = cfa;
}

enum pdx_step_result pdx_step_by_rule(struct pdx_stack_dump *dump,
				      const struct pdx_unwind_rule *rule)
{
	const struct pdx_abi *abi = dump->abi;
	uint64_t cfa;

	TRY_STEP(find_cfa(dump, rule, &cfa));
	/* A frame that has made a call takes room, and has put its return address somewhere. */
	if (PDX_UNLIKELY(!rule->sets_sp && cfa < dump->registers[abi->sp] + !dump->stopped) ||
	    PDX_UNLIKELY(!rule->finds_return && !(dump->stopped && abi->has_link_register)))
		return PDX_STEP_INVALID;
	if (PDX_LIKELY(rule->plain_size && cfa - dump->start >= rule->plain_size &&
		       cfa - dump->start <= dump->size))
		restore_fast_path(dump, rule, cfa);
	else
		TRY_STEP(restore_slow_path(dump, rule, cfa));
	dump->pc = dump->registers[abi->return_column];
	dump->stopped = rule->returns_from_signal;
	dump->loose_sp = false;
	return PDX_STEP_DONE;
}

bool pdx_step_from_signal(struct pdx_stack_dump *dump)
{
	const struct pdx_abi *abi = dump->abi;
	uint64_t sp = dump->registers[abi->sp], offset = sp - dump->start;
	const struct pdx_signal_context *context =
		offset < dump->size ? abi->signal_context(dump->bytes + offset, dump->size - offset,
							  dump->registers[abi->fp] - sp)
				    : NULL;

	/* The program counter comes last. */
	if (!context ||
	    pdx_dump_read(dump, sp + context->offset + (uint64_t)context->pc_word * abi->word_size,
			  &dump->pc))
		return false;
	for (unsigned i = 0; i < abi->register_count; i++) {
		pdx_dump_read(dump,
			      sp + context->offset + (uint64_t)context->words[i] * abi->word_size,
			      &dump->registers[i]);
		dump->known |= 1U << i;
	}
	dump->stopped = true;
	dump->loose_sp = false;
	return true;
}

/* Only where a call pushes its return address does that address mark the end of the frame. */
static void return_to(struct pdx_stack_dump *dump, uint64_t pc, uint64_t sp)
{
	set_register(dump, dump->abi->sp, sp);
	set_register(dump, dump->abi->return_column, pc);
	dump->pc = pc;
	dump->stopped = false;
	dump->loose_sp = dump->abi->has_link_register;
}

enum pdx_step_result pdx_step_by_frame_pointer(struct pdx_stack_dump *dump)
{
	const struct pdx_abi *abi = dump->abi;
	uint64_t fp, callers_fp, pc;

	TRY_STEP(pdx_dump_register(dump, abi->fp, &fp));
	if (fp < dump->registers[abi->sp] || fp % abi->word_size)
		return PDX_STEP_UNKNOWN;
	TRY_STEP(pdx_dump_read(dump, fp, &callers_fp));
	TRY_STEP(pdx_dump_read(dump, fp + abi->word_size, &pc));
	dump->known = 0;
	set_register(dump, abi->fp, callers_fp);
	return_to(dump, pc, fp + 2 * (uint64_t)abi->word_size);
	return PDX_STEP_DONE;
}

enum pdx_step_result pdx_step_from_leaf(struct pdx_stack_dump *dump)
{
	const struct pdx_abi *abi = dump->abi;
	uint64_t sp = dump->registers[abi->sp], pc;

	if (!dump->stopped)
		return PDX_STEP_UNKNOWN;
	TRY_STEP(abi->has_link_register ? pdx_dump_register(dump, abi->return_column, &pc)
					: pdx_dump_read(dump, sp, &pc));
	return_to(dump, pc, sp + (abi->has_link_register ? 0 : abi->word_size));
	return PDX_STEP_DONE;
}

enum pdx_step_result pdx_step_from_vsyscall(struct pdx_stack_dump *dump, unsigned pushes)
{
	const struct pdx_abi *abi = dump->abi;
	uint64_t sp = dump->registers[abi->sp], slot = sp + (uint64_t)pushes * abi->word_size, pc;

	TRY_STEP(pdx_dump_read(dump, slot, &pc));
	if (pushes == PDX_VSYSCALL_PUSHES)
		TRY_STEP(pdx_dump_read(dump, sp, &dump->registers[abi->fp]));
	return_to(dump, pc, slot + abi->word_size);
	return PDX_STEP_DONE;
}
