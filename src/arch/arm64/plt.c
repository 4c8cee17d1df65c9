/*
 * Every linker's stub is "adrp x16, page; ldr x17, [x16, offset]; add x16, x16, offset; br x17".
 * With branch protection, bti comes before that, autia1716 inside it, and nops after it.
 */
#include "arch/arm64/arm64.h"
#include "arch/arm64/encoding.h"
#include "base/cursor.h"

enum { X16 = 16, X17 = 17, LONGEST_STUB = 32 };

static const uint32_t NOP = 0xd503201f;

struct pdx_plt_stub pdx_arm64_plt_stub(const struct pdx_plt *plt, size_t offset)
{
	const uint8_t *code = plt->code + offset;
	size_t size = plt->size - offset, at = 0;
	uint64_t page = 0, slot = 0;

	for (bool jumped = false; !jumped; at += PDX_A64_SIZE) {
		if (at + PDX_A64_SIZE > size || at == LONGEST_STUB)
			return (struct pdx_plt_stub){ .size = PDX_A64_SIZE };

		uint32_t word = pdx_load32(code + at);

		if (pdx_a64_is_adrp(word) && pdx_a64_rd(word) == X16)
			page = pdx_a64_formed_address(word, plt->address + offset + at);
		else if ((word & 0xffc003ff) == (0xf9400000 | X16 << 5 | X17))
			slot = page + sizeof(uint64_t) * pdx_a64_field(word, 10, 12);
		jumped = pdx_a64_is_br(word);
	}
	while (at + PDX_A64_SIZE <= size && pdx_load32(code + at) == NOP)
		at += PDX_A64_SIZE;
	return (struct pdx_plt_stub){ at, slot };
}
