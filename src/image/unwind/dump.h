/* A thread's registers, and the copy of its stack that is all there is of its memory. */
#ifndef PDX_IMAGE_UNWIND_DUMP_H
#define PDX_IMAGE_UNWIND_DUMP_H

#include "arch/registers.h"
#include "base/cursor.h"

enum pdx_step_result {
	PDX_STEP_DONE,
	PDX_STEP_PAST_DUMP, /* what it needs lies further up the stack */
	PDX_STEP_UNKNOWN,   /* it needs a register that is lost, or other memory */
	PDX_STEP_INVALID,
};

struct pdx_stack_dump {
	const struct pdx_abi *abi;
	const uint8_t *bytes;
	uint64_t start, size;

	/* Of the frame that has been reached. */
	uint64_t registers[PDX_MOST_REGISTERS];
	uint32_t known; /* a bit for each register */
	uint64_t pc;
	bool stopped;  /* pc is where the thread was interrupted, not a return address */
	bool loose_sp; /* the stack pointer is only a lower bound */
};

static inline uint64_t pdx_dump_word(const struct pdx_stack_dump *dump, uint64_t value)
{
	return dump->abi->word_size == 8 ? value : (uint32_t)value;
}

static inline enum pdx_step_result pdx_dump_read(const struct pdx_stack_dump *dump,
						 uint64_t address, uint64_t *value)
{
	/* An address that is further off is taken to be on another stack. */
	enum { USUAL_STACK_SIZE = 8 << 20 };
	uint64_t offset = pdx_dump_word(dump, address) - dump->start;
	unsigned size = dump->abi->word_size;

	if (PDX_UNLIKELY(offset >= dump->size || dump->size - offset < size))
		return offset < USUAL_STACK_SIZE ? PDX_STEP_PAST_DUMP : PDX_STEP_UNKNOWN;
	*value = size == 8 ? pdx_load64(dump->bytes + offset) : pdx_load32(dump->bytes + offset);
	return PDX_STEP_DONE;
}

static inline enum pdx_step_result pdx_dump_register(const struct pdx_stack_dump *dump,
						     uint64_t number, uint64_t *value)
{
	if (PDX_UNLIKELY(number >= PDX_MOST_REGISTERS || !(dump->known >> number & 1)))
		return PDX_STEP_UNKNOWN;
	*value = dump->registers[number];
	return PDX_STEP_DONE;
}

#endif
