/* What kind of input a file is, from its first bytes. */
#ifndef PDX_CAPTURE_SNIFF_H
#define PDX_CAPTURE_SNIFF_H

#include "base/decompress.h"
#include "base/file.h"

enum pdx_file_kind {
	PDX_KIND_UNKNOWN,
	PDX_KIND_EMPTY,
	PDX_KIND_CAPTURE,
	PDX_KIND_GZIP,
	PDX_KIND_ZSTD,
	PDX_KIND_XZ,
	PDX_KIND_BZIP2,
	PDX_KIND_TAR, /* a bundle or a perf archive */
	PDX_KIND_ZIP,
	PDX_KIND_ELF,
	PDX_KIND_JITDUMP,
	PDX_KIND_TRACE_CMD,
	PDX_KIND_RAW_PT,
	PDX_KIND_SAVED_PROFILE,
	PDX_KIND_STAT_LOG,
	PDX_KIND_PINCOMM,
	PDX_KIND_TEXT,
	PDX_KIND_DIRECTORY, /* one that holds no capture */
	PDX_KIND_PERFLOG,   /* a directory from macOS */
};

enum pdx_file_kind pdx_sniff(const uint8_t *bytes, size_t size);

/* False unless the kind is gzip, zstd or xz. */
bool pdx_kind_codec(enum pdx_file_kind kind, enum pdx_codec *codec);

/*
 * Looks inside gzip, zstd and xz too, so those three mean data that does not decompress.
 * Fails only with PDX_NO_MEMORY.
 */
enum pdx_status pdx_identify(const uint8_t *bytes, size_t size, enum pdx_file_kind *kind,
			     struct pdx_error *err);

/*
 * The same for a file or a directory. What cannot be read twice (standard input, a FIFO) or at
 * all is PDX_KIND_UNKNOWN. err is changed only on failure.
 */
enum pdx_status pdx_identify_path(const char *path, enum pdx_file_kind *kind,
				  struct pdx_error *err);

/* PDX_UNSUPPORTED: the file is not what was `wanted` ("a perf capture"), and what reads it. */
enum pdx_status pdx_fail_kind(struct pdx_error *err, const char *path, enum pdx_file_kind kind,
			      const char *wanted);

#endif
