/* Reading whole files. Errors name the file. */
#ifndef PDX_BASE_FILE_H
#define PDX_BASE_FILE_H

#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"

/*
 * A file mapped for reading, as large as it was when opened. If it shrinks meanwhile, touching
 * the lost part raises SIGBUS, which the pdx command turns into an error.
 */
struct pdx_file {
	const uint8_t *bytes; /* not NULL, even for an empty file */
	size_t size;
	struct stat status;
};

/*
 * Opens a regular file. A FIFO or a device is refused without being opened, so use this for
 * paths that come from a capture. PDX_NOT_FOUND if nothing is there.
 */
enum pdx_status pdx_open_regular(const char *path, int *fd, struct stat *status,
				 struct pdx_error *err);

/* Maps a file, with the checks of pdx_open_regular(). */
enum pdx_status pdx_file_map(struct pdx_file *file, const char *path, struct pdx_error *err);

/* Maps what a user named. "-" is standard input; a stream is first copied to a scratch file. */
enum pdx_status pdx_file_map_input(struct pdx_file *file, const char *path, struct pdx_error *err);

/* Maps a descriptor, which the caller may then close. name is for messages. */
enum pdx_status pdx_file_map_fd(struct pdx_file *file, int fd, const char *name,
				struct pdx_error *err);

/* Accepts a zeroed file. */
void pdx_file_unmap(struct pdx_file *file);

/* Stops it from counting as the process's memory. Its bytes can still be read. */
void pdx_file_drop_pages(const struct pdx_file *file);

static inline struct pdx_span pdx_file_text(const struct pdx_file *file)
{
	return (struct pdx_span){ (const char *)file->bytes,
				  (const char *)file->bytes + file->size };
}

/* TMPDIR, or else /tmp. */
const char *pdx_scratch_root(void);

/* A file without a name, under that, which vanishes with its last descriptor or mapping. */
enum pdx_status pdx_scratch_file(int *fd, struct pdx_error *err);

#endif
