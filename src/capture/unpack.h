/* Files compressed as a whole with gzip, zstd or xz. */
#ifndef PDX_CAPTURE_UNPACK_H
#define PDX_CAPTURE_UNPACK_H

#include "base/diagnostics.h"
#include "capture/sniff.h"

/* Compressed data may grow to PDX_EXPANSION_FREE bytes plus PDX_EXPANSION_MAX times its size. */
enum { PDX_EXPANSION_FREE = 64 << 20, PDX_EXPANSION_MAX = 4000 };

static inline bool pdx_expands_too_far(uint64_t packed, uint64_t unpacked)
{
	return unpacked > PDX_EXPANSION_FREE + packed * PDX_EXPANSION_MAX;
}

static inline bool pdx_kind_is_packed(enum pdx_file_kind kind)
{
	return kind == PDX_KIND_GZIP || kind == PDX_KIND_ZSTD || kind == PDX_KIND_XZ;
}

/* Decompresses no more than fits. Returns how much that was. */
size_t pdx_unpack_start(enum pdx_file_kind kind, const uint8_t *bytes, size_t size, uint8_t *start,
			size_t room);

/*
 * Decompresses into a scratch file, and maps that. Cut or damaged data yields what precedes the
 * fault, and a note.
 */
enum pdx_status pdx_unpack(struct pdx_file *contents, const uint8_t *bytes, size_t size,
			   const char *name, struct pdx_diagnostics *diags, struct pdx_error *err);

#endif
