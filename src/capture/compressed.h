/* Captures compressed as a whole, and how far any compressed part of a capture may grow. */
#ifndef PDX_CAPTURE_COMPRESSED_H
#define PDX_CAPTURE_COMPRESSED_H

#include "base/decompress.h"
#include "capture/internal.h"

/* Compressed data may grow to PDX_EXPANSION_FREE bytes plus PDX_EXPANSION_MAX times its size. */
enum { PDX_EXPANSION_FREE = 64 << 20, PDX_EXPANSION_MAX = 4000 };

static inline bool pdx_expands_too_far(uint64_t compressed, uint64_t decompressed)
{
	return decompressed > PDX_EXPANSION_FREE + compressed * PDX_EXPANSION_MAX;
}

/*
 * Replaces the file's bytes with their contents, mapped from a scratch file. Cut or damaged data
 * yields what precedes the fault, and a diagnostic.
 */
enum pdx_status pdx_data_file_decompress(struct pdx_data_file *data, enum pdx_codec codec,
					 struct pdx_diagnostics *diags, struct pdx_error *err);

#endif
