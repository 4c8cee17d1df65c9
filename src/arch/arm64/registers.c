/* DWARF, perf and a signal's frame all number the registers alike: x0 to x30, sp, and then pc. */
#include "arch/registers.h"

#include "arch/arm64/arm64.h"
#include "arch/arm64/encoding.h"
#include "base/cursor.h"
#include "base/vec.h"

enum { LONGEST_PROLOGUE = 256, FP = 29, LR = 30, SP = 31, PC = 32 };

static const uint8_t in_order[] = {
	0,  1,	2,  3,	4,  5,	6,  7,	8,  9,	10, 11, 12, 13, 14, 15,
	16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
};

static bool ends_in_call(const uint8_t code[PDX_LONGEST_CALL], int64_t *distance)
{
	struct pdx_branch_insn insn;

	pdx_arm64_branch(code + PDX_LONGEST_CALL - PDX_A64_SIZE, PDX_A64_SIZE, &insn);
	*distance = insn.branch == PDX_INSN_CALL ? insn.displacement : 0;
	return insn.branch == PDX_INSN_CALL || insn.branch == PDX_INSN_INDIRECT_CALL;
}

static enum pdx_frame_setup frame_setup(const uint8_t *code, size_t size, size_t offset,
					bool stopped)
{
	enum pdx_frame_setup setup = stopped ? PDX_FRAME_UNTOUCHED : PDX_FRAME_UNLINKED;

	if (stopped && size - offset >= PDX_A64_SIZE &&
	    (pdx_load32(code + offset) & 0xfffff000) == 0xd65f0000) /* ret */
		return PDX_FRAME_UNTOUCHED;
	if (stopped && offset >= PDX_A64_SIZE &&
	    (pdx_load32(code + offset - PDX_A64_SIZE) & 0xfe407fff) ==
		    0xa8407bfd) /* ldp x29, x30 */
		return PDX_FRAME_UNLINKED;
	for (size_t at = 0; at + PDX_A64_SIZE <= PDX_MIN(offset, LONGEST_PROLOGUE);
	     at += PDX_A64_SIZE) {
		uint32_t insn = pdx_load32(code + at);

		if ((insn & 0xbfc003ff) == 0x910003fd) /* add or sub x29, sp, N */
			return PDX_FRAME_LINKED;
		if (!pdx_a64_is_hint(insn))
			setup = PDX_FRAME_UNLINKED;
	}
	return setup;
}

/* Only the first stub pushes, with stp x16, x30, [sp, -16]!. */
static unsigned pushed_in_plt(const uint8_t *plt, size_t size, size_t offset)
{
	enum { FIRST_STUB_SIZE = 32 };

	(void)size;
	for (size_t at = 0; offset < FIRST_STUB_SIZE && at + PDX_A64_SIZE <= offset;
	     at += PDX_A64_SIZE)
		if (pdx_load32(plt + at) == 0xa9bf7bf0)
			return 16;
	return 0;
}

/* The kernel points the frame pointer at a second copy of the interrupted x29 and x30. */
static const struct pdx_signal_context *signal_context(const uint8_t *stack, size_t size,
						       uint64_t fp_offset)
{
	enum { REGISTERS_AT = 312, FP_AT = REGISTERS_AT + 8 * FP, RECORD_SIZE = 16, LEAST = 4096 };
	static const struct pdx_signal_context context = { REGISTERS_AT, in_order, PC };

	return fp_offset >= LEAST && fp_offset < size && size - fp_offset >= RECORD_SIZE &&
			       pdx_load64(stack + FP_AT + 8) &&
			       memcmp(stack + fp_offset, stack + FP_AT, RECORD_SIZE) == 0
		       ? &context
		       : NULL;
}

const struct pdx_abi pdx_abi_arm64 = {
	.word_size = 8,
	.register_count = PDX_COUNT(in_order),
	.sp = SP,
	.fp = FP,
	.return_column = LR,
	.has_link_register = true,
	.signs_returns = true,
	.perf_numbers = in_order,
	.perf_pc = PC,
	.ends_in_call = ends_in_call,
	.frame_setup = frame_setup,
	.pushed_in_plt = pushed_in_plt,
	.signal_context = signal_context,
};
