/* x86's side of the functions in arch/, whose headers have the contracts. */
#ifndef PDX_ARCH_X86_X86_H
#define PDX_ARCH_X86_X86_H

#include "arch/branch.h"
#include "arch/insn.h"
#include "arch/jump_table.h"
#include "arch/plt.h"

bool pdx_x86_decode(const uint8_t *bytes, size_t size, unsigned bits, struct pdx_insn *insn);
bool pdx_x86_format(const uint8_t *bytes, size_t size, unsigned bits, uint64_t address,
		    enum pdx_syntax syntax, char text[PDX_INSN_TEXT_SIZE]);
bool pdx_x86_branch(const uint8_t *bytes, size_t size, unsigned bits, struct pdx_branch_insn *insn);
bool pdx_x86_recall_branch(struct pdx_insn_memo *memo, const uint8_t *bytes, size_t size,
			   unsigned bits, struct pdx_branch_insn *insn);
bool pdx_x86_is_trap(const uint8_t *bytes, size_t length);
bool pdx_x86_table_step(struct pdx_table_search *search, const uint8_t *bytes, size_t size,
			unsigned bits, uint64_t address, struct pdx_jump_table *table);
struct pdx_plt_stub pdx_x86_plt_stub(const struct pdx_plt *plt, size_t offset);

#endif
