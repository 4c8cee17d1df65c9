/* Source files named by debug information: where they are now, and their lines. Not thread-safe. */
#ifndef PDX_LOCATE_SOURCE_H
#define PDX_LOCATE_SOURCE_H

#include <stdint.h>
#include <time.h>

#include "base/error.h"
#include "base/text.h"

enum { PDX_MOST_SOURCE_SIZE = 1 << 30 };

struct pdx_binary;
struct pdx_sources;

/*
 * Where to look, in this order. Borrowed for the life of the cache.
 * The recorded path comes last, and is not tried if there are symfs roots.
 */
struct pdx_source_search {
	struct pdx_names maps; /* "OLD=NEW": NEW takes the place of the leading directory OLD */
	struct pdx_names directories; /* each holds the path or a tail of it; the longest wins */
	const char *bundle_root;      /* or NULL; holds pdx_source_bundled() of each path */
	struct pdx_names symfs;
	const char *fallback; /* or NULL; as a directory, when all else has failed */
	const char *input;    /* or NULL; the file being analysed */
};

struct pdx_source {
	const char *path;     /* as asked for */
	const char *found_at; /* NULL if it was not found */
	const char *problem;  /* then why not */
	struct pdx_span text;
	struct timespec modified;
	bool bundled, newer_than_input;
};

/* Fails with PDX_USAGE for a map without "=", and PDX_NOT_FOUND for a directory that is none. */
enum pdx_status pdx_sources_new(struct pdx_sources **sources,
				const struct pdx_source_search *search, struct pdx_error *err);
void pdx_sources_free(struct pdx_sources *sources); /* accepts NULL */

/* Looks for each path once. The result lasts as long as the cache. Fails only without memory. */
enum pdx_status pdx_sources_find(struct pdx_sources *sources, const char *path,
				 const struct pdx_source **source, struct pdx_error *err);

/* The same for a source of this binary, or NULL: of the symfs roots, the binary's comes first. */
enum pdx_status pdx_sources_find_of(struct pdx_sources *sources, const struct pdx_binary *binary,
				    const char *path, const struct pdx_source **source,
				    struct pdx_error *err);

/* Line `number`, from 1, without its line end. False if the file or the line is not there. */
bool pdx_sources_line(struct pdx_sources *sources, const char *path, uint32_t number,
		      struct pdx_span *line);

/* PDX_NO_MEMORY if any answer so far may have been wrong for lack of memory. Accepts NULL. */
enum pdx_status pdx_sources_status(const struct pdx_sources *sources, struct pdx_error *err);

/*
 * Whether a source was changed after the binary was linked. Where the binary's age is unknown, as
 * in a bundle or a saved profile, the input's stands in for it. binary may be NULL.
 */
bool pdx_source_is_newer(const struct pdx_source *source, const struct pdx_binary *binary);

/* The files asked for so far, in that order. */
size_t pdx_sources_count(const struct pdx_sources *sources);
const struct pdx_source *pdx_sources_at(const struct pdx_sources *sources, size_t index);

/*
 * Where a bundle keeps a source: "sources/" and the path, with no "." or "..". The caller frees it.
 */
char *pdx_source_bundled(const char *path);

#endif
