/* arm64's side of the functions in arch/, whose headers have the contracts. */
#ifndef PDX_ARCH_ARM64_ARM64_H
#define PDX_ARCH_ARM64_ARM64_H

#include "arch/branch.h"
#include "arch/insn.h"
#include "arch/jump_table.h"
#include "arch/plt.h"

bool pdx_arm64_decode(struct pdx_disassembler *disassembler, const uint8_t *bytes, size_t size,
		      struct pdx_insn *insn);
bool pdx_arm64_format(struct pdx_disassembler *disassembler, const uint8_t *bytes, size_t size,
		      uint64_t address, char text[PDX_INSN_TEXT_SIZE]);

/* These read the encodings themselves, and need no LLVM. */
bool pdx_arm64_branch(const uint8_t *bytes, size_t size, struct pdx_branch_insn *insn);
bool pdx_arm64_is_trap(const uint8_t *bytes);
bool pdx_arm64_table_step(struct pdx_table_search *search, const uint8_t *bytes, size_t size,
			  uint64_t address, struct pdx_jump_table *table);
struct pdx_plt_stub pdx_arm64_plt_stub(const struct pdx_plt *plt, size_t offset);

#endif
