/* manifest.json, the first entry of a bundle. formats/bundle.md describes it. */
#ifndef PDX_BUNDLE_MANIFEST_H
#define PDX_BUNDLE_MANIFEST_H

#include "base/arena.h"
#include "base/out.h"
#include "base/vec.h"

#define PDX_MANIFEST_NAME "manifest.json"
#define PDX_BUNDLED_CAPTURE "capture" /* a file, or a perf directory */

struct pdx_bundle_file {
	const char *name; /* in the bundle */
	const char *role; /* "capture", "binary", "source" and so on */
	uint64_t size;
	uint32_t crc32;
	/* When packing: what the file is needed for, and where it is, on disk or else in memory. */
	const char *subject;
	const char *path;
	const uint8_t *bytes;
};

/* Something that a report may need, and that packing did not find. */
struct pdx_bundle_gap {
	const char *role, *subject, *problem;
};

/* A zeroed manifest is empty. */
struct pdx_manifest {
	const char *capture; /* its path, as given to pdx pack */
	PDX_VEC(struct pdx_bundle_file) files;
	PDX_VEC(struct pdx_bundle_gap) missing;
	struct pdx_arena arena;
};

void pdx_manifest_write(const struct pdx_manifest *manifest, struct pdx_out *out);

/* Reads the capture's name, and each file's name, size and checksum. */
enum pdx_status pdx_manifest_parse(struct pdx_manifest *manifest, const char *text, size_t size,
				   struct pdx_error *err);
void pdx_manifest_fini(struct pdx_manifest *manifest);

#endif
