/* The machine code of BPF programs, which perf keeps in the feature section BPF_PROG_INFO. */
#ifndef PDX_CAPTURE_BPF_H
#define PDX_CAPTURE_BPF_H

#include "capture/capture.h"

/*
 * The `size` bytes of the function that a KSYMBOL record names. They last as long as the capture.
 * NULL if the capture has no such function, or several that differ.
 */
const uint8_t *pdx_capture_bpf_code(const struct pdx_capture *capture, const char *name,
				    uint64_t address, uint64_t size);

/* Passes over the section. The cursor fails if that is damaged. */
void pdx_bpf_programs_check(struct pdx_cursor *section);

#endif
