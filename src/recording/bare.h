/* A recording made of a bare Intel PT trace and the ELF files that it ran, with no perf.data. */
#ifndef PDX_RECORDING_BARE_H
#define PDX_RECORDING_BARE_H

#include "recording/recording.h"

/*
 * Each of `elves` is FILE or FILE:BASE, where BASE is the address at which the file's first page
 * was loaded. The trace's bytes, name, images and diags must outlive the recording.
 */
enum pdx_status pdx_recording_open_bare(struct pdx_recording **recording,
					const struct pdx_file *trace, const char *name,
					struct pdx_names elves, struct pdx_images *images,
					struct pdx_diagnostics *diags, struct pdx_error *err);

/* The FILE of FILE[:BASE], which the caller frees. NULL if memory ran out. */
char *pdx_bare_elf_path(const char *elf);

#endif
