/*
 * Unpacking a tar file that may have come from anywhere.
 *
 * Only regular files and their directories are created while entries are read, so no write can
 * pass through a link. Links come last, each pointing at a file or directory below the root.
 */
#ifndef PDX_BUNDLE_UNPACK_H
#define PDX_BUNDLE_UNPACK_H

#include <stdbool.h>

#include "base/file.h"
#include "base/strings.h"
#include "base/vec.h"

enum {
	PDX_BUNDLE_MOST_ENTRIES = 200000, /* counting the directories that names imply */
	PDX_BUNDLE_MOST_RATIO = 1000,	  /* of unpacked to packed bytes, */
	PDX_BUNDLE_ALLOWANCE = 256 << 20, /* beyond this many unpacked bytes */
};

static inline uint64_t pdx_most_unpacked(uint64_t packed_size)
{
	return PDX_BUNDLE_ALLOWANCE + packed_size * PDX_BUNDLE_MOST_RATIO;
}

struct pdx_unpacked_file {
	const char *key; /* its name, interned in `names` */
	uint64_t size;
	uint32_t crc32;
	bool capture; /* it starts like perf.data */
};

struct pdx_unpacked_link {
	const char *name, *target;
};

struct pdx_unpacked {
	const char *root;
	struct pdx_map files; /* of struct pdx_unpacked_file, in the archive's order */
	PDX_VEC(struct pdx_unpacked_link) links;
	struct pdx_strings names;
	uint64_t most_bytes, bytes, entries;
};

/* root is the absolute path of an empty directory. packed_size sets the limit on the output. */
struct pdx_unpacked pdx_unpacked(const char *root, uint64_t packed_size);

/* Adds the regular files of one archive. The limits hold for all archives together. */
enum pdx_status pdx_unpack_files(struct pdx_unpacked *unpacked, const struct pdx_file *archive,
				 struct pdx_error *err);

/* Creates the links that the archives had. No file may be added afterwards. */
enum pdx_status pdx_unpack_links(struct pdx_unpacked *unpacked, struct pdx_error *err);

/* *file is NULL if no regular file has the name. */
enum pdx_status pdx_unpacked_find(struct pdx_unpacked *unpacked, const char *name,
				  const struct pdx_unpacked_file **file, struct pdx_error *err);

/* Frees the lists. The files stay. */
void pdx_unpacked_fini(struct pdx_unpacked *unpacked);

#endif
