/* Loaded on demand: linking libarchive, with ICU and libxml2, takes start-up from 1.9 to 4.2 ms. */
#ifndef PDX_BUNDLE_LIBARCHIVE_H
#define PDX_BUNDLE_LIBARCHIVE_H

#include <archive.h>
#include <archive_entry.h>

#include "base/error.h"

/* The functions that pdx uses, without their archive_ prefix. */
#define PDX_LIBARCHIVE_FUNCTIONS(X) \
	X(error_string) \
	X(entry_new) \
	X(entry_free) \
	X(entry_filetype) \
	X(entry_hardlink) \
	X(entry_pathname) \
	X(entry_size) \
	X(entry_symlink) \
	X(entry_copy_pathname) \
	X(entry_set_mode) \
	X(entry_set_size) \
	X(filter_bytes) \
	X(read_new) \
	X(read_free) \
	X(read_data) \
	X(read_next_header) \
	X(read_open_memory) \
	X(read_support_filter_bzip2) \
	X(read_support_filter_gzip) \
	X(read_support_filter_xz) \
	X(read_support_filter_zstd) \
	X(read_support_format_tar) \
	X(write_new) \
	X(write_fail) \
	X(write_free) \
	X(write_close) \
	X(write_data) \
	X(write_header) \
	X(write_open) \
	X(write_add_filter_bzip2) \
	X(write_add_filter_gzip) \
	X(write_add_filter_xz) \
	X(write_add_filter_zstd) \
	X(write_set_bytes_in_last_block) \
	X(write_set_filter_option) \
	X(write_set_format_gnutar)

struct pdx_libarchive {
#define PDX_DECLARE(name) __typeof__(archive_##name) *(name);
	PDX_LIBARCHIVE_FUNCTIONS(PDX_DECLARE)
#undef PDX_DECLARE
};

/* The library then stays loaded, so later calls are cheap and there is nothing to free. */
enum pdx_status pdx_libarchive_load(struct pdx_libarchive *lib, struct pdx_error *err);

/* A reader of tar files in every compression that pdx takes. NULL if memory ran out. */
struct archive *pdx_libarchive_reader(const struct pdx_libarchive *lib);

/* The cause of the archive's latest failure. Never NULL. */
const char *pdx_libarchive_cause(const struct pdx_libarchive *lib, struct archive *archive);

#endif
