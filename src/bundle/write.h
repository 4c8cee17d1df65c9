/* Writing a bundle. The same files give the same bytes, whoever packs them and whenever. */
#ifndef PDX_BUNDLE_WRITE_H
#define PDX_BUNDLE_WRITE_H

#include "base/pool.h"
#include "bundle/manifest.h"

enum pdx_compression { PDX_ZSTD, PDX_GZIP, PDX_XZ, PDX_BZIP2, PDX_UNCOMPRESSED };

/* What the suffix of a file name promises; zstd if it promises nothing. */
enum pdx_compression pdx_compression_for(const char *path);

/*
 * Sorts the manifest's files, drops repeated names, fills in sizes and checksums, and writes the
 * manifest and the files to out. A file that changes meanwhile is an error.
 */
enum pdx_status pdx_bundle_write(struct pdx_manifest *manifest, enum pdx_compression compression,
				 const struct pdx_progress *progress, struct pdx_out *out,
				 struct pdx_error *err);

#endif
