/* The numbers are those of the System V ABIs, and of Linux's perf_regs.h and sigcontext.h. */
#include "arch/registers.h"

#include "arch/branch.h"
#include "base/cursor.h"
#include "base/vec.h"

enum {
	PUSH_BP = 0x55,
	POP_BP = 0x5d,
	PUSH_IMMEDIATE = 0x68,
	RET = 0xc3,
	LEAVE = 0xc9,
	ENDBR_SIZE = 4,
	LONGEST_PROLOGUE = 256,
	STUB_SIZE = 16,
	USER_CS = 0x33,
	COMPAT_USER_CS = 0x23,
	I386_USER_CS = 0x73,
};

static bool ends_in_call(const uint8_t *code, unsigned bits, int64_t *distance)
{
	static const uint8_t lengths[] = { 5, 2, 3, 6, 4, 7, 8 }; /* the likeliest first */

	for (size_t i = 0; i < PDX_COUNT(lengths); i++) {
		struct pdx_branch_insn insn;

		if (pdx_branch_decode(code + PDX_LONGEST_CALL - lengths[i], lengths[i], bits,
				      &insn) &&
		    insn.length == lengths[i] &&
		    (insn.branch == PDX_INSN_CALL || insn.branch == PDX_INSN_INDIRECT_CALL)) {
			*distance = insn.branch == PDX_INSN_CALL ? insn.displacement : 0;
			return true;
		}
	}
	return false;
}

static bool ends_in_call_64(const uint8_t code[PDX_LONGEST_CALL], int64_t *distance)
{
	return ends_in_call(code, 64, distance);
}

static bool ends_in_call_32(const uint8_t code[PDX_LONGEST_CALL], int64_t *distance)
{
	return ends_in_call(code, 32, distance);
}

static size_t size_of_endbr(const uint8_t *code, size_t size)
{
	return size >= ENDBR_SIZE && memcmp(code, "\xf3\x0f\x1e", 3) == 0 ? ENDBR_SIZE : 0;
}

static bool links_frame(const uint8_t *code, size_t size)
{
	const uint8_t *push = memchr(code, PUSH_BP, size);
	size_t rest = push ? size - (size_t)(push - code) : 0;

	/* Either encoding of mov bp, sp. */
	if (push && (memmem(push, rest, "\x89\xe5", 2) || memmem(push, rest, "\x8b\xec", 2)))
		return true;
	/* Go before 1.21: mov [rsp + N], rbp; lea rbp, [rsp + N]. */
	for (size_t i = 0; i + 10 <= size; i++)
		if ((memcmp(code + i, "\x48\x89\x6c\x24", 4) == 0 &&
		     memcmp(code + i + 5, "\x48\x8d\x6c\x24", 4) == 0) ||
		    (i + 16 <= size && memcmp(code + i, "\x48\x89\xac\x24", 4) == 0 &&
		     memcmp(code + i + 8, "\x48\x8d\xac\x24", 4) == 0))
			return true;
	return false;
}

static enum pdx_frame_setup frame_setup(const uint8_t *code, size_t size, size_t offset,
					bool stopped)
{
	size_t first = size_of_endbr(code, size);

	if (stopped && (offset <= first || code[offset] == RET))
		return PDX_FRAME_UNTOUCHED;
	if (stopped && offset == first + 1 && code[first] == PUSH_BP)
		return PDX_FRAME_PUSHED;
	if (stopped && (code[offset - 1] == POP_BP || code[offset - 1] == LEAVE))
		return PDX_FRAME_UNLINKED;
	return links_frame(code, PDX_MIN(offset, LONGEST_PROLOGUE)) ? PDX_FRAME_LINKED
								    : PDX_FRAME_UNLINKED;
}

/* A lazy stub pushes its number and jumps to the first, which pushes one more word. */
static unsigned words_in_plt(const uint8_t *plt, size_t size, size_t offset)
{
	enum { JUMP_SIZE = 6, PUSH_SIZE = 5 };
	size_t stub = offset / STUB_SIZE * STUB_SIZE;
	size_t endbr = size_of_endbr(plt + stub, size - stub);
	size_t push = stub + (endbr ? endbr : JUMP_SIZE);

	if (!stub && size > 1 && plt[0] == 0xff && (plt[1] == 0x35 || plt[1] == 0xb3))
		return offset ? 2 : 1;
	return offset >= push + PUSH_SIZE && plt[push] == PUSH_IMMEDIATE;
}

static unsigned pushed_in_plt_64(const uint8_t *plt, size_t size, size_t offset)
{
	return 8 * words_in_plt(plt, size, offset);
}

static unsigned pushed_in_plt_32(const uint8_t *plt, size_t size, size_t offset)
{
	return 4 * words_in_plt(plt, size, offset);
}

/* A ucontext has few flags, no link, and the selector of user code. */
static const struct pdx_signal_context *signal_context_64(const uint8_t *stack, size_t size,
							  uint64_t fp_offset)
{
	enum { CS_AT = 184, FLAGS_LIMIT = 8 };
	static const uint8_t words[] = { 13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16 };
	static const struct pdx_signal_context context = { 40, words, 16 };

	(void)fp_offset;
	return size >= CS_AT + 2 && pdx_load64(stack) < FLAGS_LIMIT && !pdx_load64(stack + 8) &&
			       pdx_load16(stack + CS_AT) == USER_CS
		       ? &context
		       : NULL;
}

/* The signal's number comes first. A handler that takes a siginfo has a longer frame. */
static const struct pdx_signal_context *signal_context_32(const uint8_t *stack, size_t size,
							  uint64_t fp_offset)
{
	enum { CS_AT = 60, LAST_SIGNAL = 64 };
	static const uint8_t words[] = { 11, 10, 9, 8, 7, 6, 5, 4, 14 };
	static const struct pdx_signal_context contexts[] = { { 4, words, 14 },
							      { 160, words, 14 } };

	(void)fp_offset;
	for (size_t i = 0; i < PDX_COUNT(contexts) && size >= contexts[i].offset + CS_AT + 2; i++) {
		unsigned cs = pdx_load16(stack + contexts[i].offset + CS_AT);

		if (pdx_load32(stack) - 1 < LAST_SIGNAL &&
		    (cs == COMPAT_USER_CS || cs == I386_USER_CS))
			return &contexts[i];
	}
	return NULL;
}

const struct pdx_abi pdx_abi_x86_64 = {
	.word_size = 8,
	.register_count = 17,
	.sp = 7,
	.fp = 6,
	.return_column = 16,
	.perf_numbers =
		(const uint8_t[]){ 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
	.perf_pc = 8,
	.ends_in_call = ends_in_call_64,
	.frame_setup = frame_setup,
	.pushed_in_plt = pushed_in_plt_64,
	.signal_context = signal_context_64,
};

const struct pdx_abi pdx_abi_i386 = {
	.word_size = 4,
	.register_count = 9,
	.sp = 4,
	.fp = 5,
	.return_column = 8,
	.perf_numbers = (const uint8_t[]){ 0, 2, 3, 1, 7, 6, 4, 5, 8 },
	.perf_pc = 8,
	.ends_in_call = ends_in_call_32,
	.frame_setup = frame_setup,
	.pushed_in_plt = pushed_in_plt_32,
	.signal_context = signal_context_32,
};
