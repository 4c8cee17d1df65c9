/* Telling captures, bundles and other files apart by their first bytes, compressed or not. */
#ifndef PDX_BUNDLE_CONTENT_H
#define PDX_BUNDLE_CONTENT_H

#include "base/file.h"

/* From PDX_CONTENT_TARBALL on, all are tar files. */
enum pdx_content {
	PDX_CONTENT_OTHER,
	PDX_CONTENT_CAPTURE,
	PDX_CONTENT_TARBALL,   /* whose first entry tells nothing, or cannot be read */
	PDX_CONTENT_BUILD_IDS, /* from perf archive: the binaries of a capture */
	PDX_CONTENT_BUNDLE,    /* from pdx pack or perf archive --all */
};

/* Loads libarchive only for a file that looks like a tar file. Fails only with PDX_NO_MEMORY. */
enum pdx_status pdx_content_read(const struct pdx_file *file, enum pdx_content *content,
				 struct pdx_error *err);

#endif
