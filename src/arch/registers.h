/*
 * What unwinding needs to know of an architecture: its registers, by their DWARF numbers, the
 * frames that the kernel builds for signals, and enough of its code to do without unwind tables.
 */
#ifndef PDX_ARCH_REGISTERS_H
#define PDX_ARCH_REGISTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PDX_MOST_REGISTERS = 32, PDX_LONGEST_CALL = 8 };

/* How far a function has come with its frame, going by its code. */
enum pdx_frame_setup {
	PDX_FRAME_UNTOUCHED, /* all is as the call left it */
	PDX_FRAME_PUSHED,    /* but for the caller's frame pointer, which is on top of the stack */
	PDX_FRAME_LINKED,    /* the frame pointer is its own */
	PDX_FRAME_UNLINKED,  /* it is not, and the stack may have grown */
};

/* Where a signal's frame holds the interrupted state. */
struct pdx_signal_context {
	size_t offset;	      /* from the stack pointer, once the handler has returned */
	const uint8_t *words; /* the word of each register */
	uint8_t pc_word;
};

struct pdx_abi {
	unsigned word_size, register_count;
	unsigned sp, fp, return_column;
	bool has_link_register; /* a call leaves the return address there, not on the stack */
	bool signs_returns;	/* return addresses may carry a signature in their high bits */

	const uint8_t *perf_numbers; /* the bit of each register in sample_regs_user */
	unsigned perf_pc;

	/* Whether these bytes end in a call. *distance is from their end to its target, or 0. */
	bool (*ends_in_call)(const uint8_t code[PDX_LONGEST_CALL], int64_t *distance);

	/* At an offset in a function. stopped says that an instruction starts there. */
	enum pdx_frame_setup (*frame_setup)(const uint8_t *code, size_t size, size_t offset,
					    bool stopped);

	/* The bytes that have been pushed at an offset in the section .plt. */
	unsigned (*pushed_in_plt)(const uint8_t *plt, size_t size, size_t offset);

	/* NULL unless the stack starts with a signal's frame. fp_offset is from that start too. */
	const struct pdx_signal_context *(*signal_context)(const uint8_t *stack, size_t size,
							   uint64_t fp_offset);
};

extern const struct pdx_abi pdx_abi_x86_64, pdx_abi_i386, pdx_abi_arm64;

#endif
