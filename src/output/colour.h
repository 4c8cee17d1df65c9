/* The few terminal colours that reports use. They read well on light and dark backgrounds. */
#ifndef PDX_OUTPUT_COLOUR_H
#define PDX_OUTPUT_COLOUR_H

#include "base/out.h"

#define PDX_PLAIN "\033[0m"
#define PDX_BOLD "\033[1m"
#define PDX_DIM "\033[2m"
#define PDX_RED "\033[31m"
#define PDX_GREEN "\033[32m"
#define PDX_YELLOW "\033[33m"
#define PDX_CYAN "\033[36m"

static inline void pdx_paint(struct pdx_out *out, bool colour, const char *code)
{
	if (colour)
		pdx_out_string(out, code);
}

#endif
