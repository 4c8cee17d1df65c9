#include "arch/x86/x86.h"
#include "base/cursor.h"

enum { SHORT_STUB = 8, LONG_STUB = 16, ELF32_REL_SIZE = 8 };
enum { NOP = 0x90, BND = 0xf2, PUSH = 0x68, JUMP_INDIRECT = 0xff };
enum { MODRM_DISPLACEMENT = 0x25, MODRM_EBX = 0xa3 };

/* sh_entsize is often wrong. A short stub is a jump and padding. */
static size_t stub_size(const struct pdx_plt *plt)
{
	const uint8_t *code = plt->code;

	if (plt->size >= SHORT_STUB && code[SHORT_STUB - 1] == NOP &&
	    (code[0] == JUMP_INDIRECT || code[0] == BND))
		return SHORT_STUB;
	return LONG_STUB;
}

static uint64_t slot_of(const struct pdx_plt *plt, size_t offset, size_t size)
{
	const uint8_t *code = plt->code + offset;
	const bool wide = plt->bits == 64;
	size_t at = memcmp(code, "\xf3\x0f\x1e", 3) == 0 ? 4 : 0; /* endbr */

	if (code[at] == 0x41 && code[at + 1] == 0xbb) /* mold: mov r11d, index */
		at += 6;
	if (at + 5 <= size && code[at] == PUSH) {
		/* The lazy half of a stub whose jump is in .plt.sec pushes its relocation. */
		size_t index = pdx_load32(code + at + 1) / (wide ? 1 : ELF32_REL_SIZE);

		return index < plt->lazy_slot_count ? plt->lazy_slots[index] : 0;
	}
	if (at < size && code[at] == BND)
		at++;
	if (at + 6 > size || code[at] != JUMP_INDIRECT)
		return 0;

	uint32_t operand = pdx_load32(code + at + 2);

	if (code[at + 1] == MODRM_DISPLACEMENT)
		return wide ? plt->address + offset + at + 6 + (uint64_t)(int32_t)operand : operand;
	/* 32-bit position-independent code keeps the address of the GOT in ebx. */
	return code[at + 1] == MODRM_EBX && !wide ? (uint32_t)(plt->got + operand) : 0;
}

struct pdx_plt_stub pdx_x86_plt_stub(const struct pdx_plt *plt, size_t offset)
{
	size_t size = stub_size(plt);

	return (struct pdx_plt_stub){ size,
				      size <= plt->size - offset ? slot_of(plt, offset, size) : 0 };
}
