/*
 * An opened bundle: one made by pdx pack, or a tarball made by perf archive.
 *
 * Opening unpacks it into a scratch directory, which closing removes.
 */
#ifndef PDX_BUNDLE_BUNDLE_H
#define PDX_BUNDLE_BUNDLE_H

#include <stdbool.h>

#include "base/file.h"

struct pdx_bundle;

struct pdx_bundle_capture {
	const char *path; /* where to open it */
	const char *name; /* what it was called when it was packed */
	bool inside;	  /* else it lies beside a tarball that holds only binaries */
};

/* file maps path, and is needed only during the call. *bundle is NULL if it is no tarball. */
enum pdx_status pdx_bundle_open(struct pdx_bundle **bundle, const struct pdx_file *file,
				const char *path, struct pdx_error *err);
void pdx_bundle_close(struct pdx_bundle *bundle); /* accepts NULL */

/* The directory that holds the entries; NULL if bundle is NULL. */
const char *pdx_bundle_root(const struct pdx_bundle *bundle);

/* The strings last as long as the bundle. Fails unless there is exactly one capture. */
enum pdx_status pdx_bundle_capture(struct pdx_bundle *bundle, struct pdx_bundle_capture *capture,
				   struct pdx_error *err);

/* perf archive calls its tarball CAPTURE.tar.bz2. The length of that CAPTURE in path, or 0. */
size_t pdx_tarball_stem_length(const char *path);

#endif
