/*
 * LLVM's disassembler, which arm64 needs. Loading it takes longer than most runs of pdx, so that
 * waits for the first such instruction. Threads may share one.
 */
#ifndef PDX_ARCH_DISASSEMBLER_H
#define PDX_ARCH_DISASSEMBLER_H

#include "base/error.h"

struct pdx_disassembler;

/* NULL if memory ran out. */
struct pdx_disassembler *pdx_disassembler_new(void);
void pdx_disassembler_free(struct pdx_disassembler *disassembler); /* accepts NULL */

/* PDX_NOT_FOUND with the loader's words, or PDX_NO_MEMORY, if it was needed and did not load. */
enum pdx_status pdx_disassembler_status(struct pdx_disassembler *disassembler,
					struct pdx_error *err);

#endif
