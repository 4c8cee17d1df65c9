/* The DWARF expressions of unwind tables. */
#ifndef PDX_IMAGE_UNWIND_EXPRESSION_H
#define PDX_IMAGE_UNWIND_EXPRESSION_H

#include <elfutils/libdw.h>

#include "image/unwind/dump.h"

/* Gives what is on top of the expression's stack at its end. It takes a bounded time. */
enum pdx_step_result pdx_evaluate_dwarf(const Dwarf_Op *operations, size_t count,
					const struct pdx_stack_dump *dump, uint64_t cfa,
					uint64_t *result);

#endif
