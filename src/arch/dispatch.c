/* Passes each question about an instruction to its architecture. */
#include "arch/arm64/arm64.h"
#include "arch/x86/x86.h"

bool pdx_insn_decode(struct pdx_disassembler *disassembler, const uint8_t *bytes, size_t size,
		     unsigned bits, struct pdx_insn *insn)
{
	return bits == PDX_BITS_ARM64 ? pdx_arm64_decode(disassembler, bytes, size, insn)
				      : pdx_x86_decode(bytes, size, bits, insn);
}

bool pdx_insn_format(struct pdx_disassembler *disassembler, const uint8_t *bytes, size_t size,
		     unsigned bits, uint64_t address, enum pdx_syntax syntax,
		     char text[PDX_INSN_TEXT_SIZE])
{
	return bits == PDX_BITS_ARM64 ? pdx_arm64_format(disassembler, bytes, size, address, text)
				      : pdx_x86_format(bytes, size, bits, address, syntax, text);
}

bool pdx_branch_decode(const uint8_t *bytes, size_t size, unsigned bits,
		       struct pdx_branch_insn *insn)
{
	return bits == PDX_BITS_ARM64 ? pdx_arm64_branch(bytes, size, insn)
				      : pdx_x86_branch(bytes, size, bits, insn);
}

bool pdx_branch_recall(struct pdx_insn_memo *memo, const uint8_t *bytes, size_t size, unsigned bits,
		       struct pdx_branch_insn *insn)
{
	return bits == PDX_BITS_ARM64 ? pdx_arm64_branch(bytes, size, insn)
				      : pdx_x86_recall_branch(memo, bytes, size, bits, insn);
}

bool pdx_insn_is_trap(const uint8_t *bytes, size_t length, unsigned bits)
{
	return bits == PDX_BITS_ARM64 ? pdx_arm64_is_trap(bytes) : pdx_x86_is_trap(bytes, length);
}

bool pdx_table_search_step(struct pdx_table_search *search, const uint8_t *bytes, size_t size,
			   unsigned bits, uint64_t address, struct pdx_jump_table *table)
{
	return bits == PDX_BITS_ARM64
		       ? pdx_arm64_table_step(search, bytes, size, address, table)
		       : pdx_x86_table_step(search, bytes, size, bits, address, table);
}

struct pdx_plt_stub pdx_plt_stub_at(const struct pdx_plt *plt, size_t offset)
{
	return plt->bits == PDX_BITS_ARM64 ? pdx_arm64_plt_stub(plt, offset)
					   : pdx_x86_plt_stub(plt, offset);
}
