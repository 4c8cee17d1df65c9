/* Asking LLVM about one instruction. Private to this folder. */
#ifndef PDX_ARCH_ARM64_LLVM_H
#define PDX_ARCH_ARM64_LLVM_H

#include "arch/disassembler.h"
#include "arch/insn.h"

/*
 * The text of an instruction, as "\tMNEMONIC\tOPERANDS", on a processor that has the extensions up
 * to this index of pdx_a64_extensions. False if it is none there, or if LLVM did not load.
 */
bool pdx_llvm_disassemble(struct pdx_disassembler *disassembler, size_t last_extension,
			  const uint8_t bytes[4], char text[PDX_INSN_TEXT_SIZE]);

#endif
