#include "capture/sniff.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/vec.h"

enum { LOOK_SIZE = 4096 };

/* clang-format off */
#define MAGIC(offset, text, kind) { offset, sizeof(text) - 1, text, kind }
/* clang-format on */

static const struct {
	size_t offset, size;
	const char *bytes;
	enum pdx_file_kind kind;
} magics[] = {
	MAGIC(0, "PERFILE2", PDX_KIND_CAPTURE),
	MAGIC(0, "2ELIFREP", PDX_KIND_CAPTURE),
	MAGIC(0, "PERFFILE", PDX_KIND_CAPTURE),
	MAGIC(0, "ELIFFREP", PDX_KIND_CAPTURE),
	MAGIC(257, "ustar", PDX_KIND_TAR),
	MAGIC(0, "\x1f\x8b", PDX_KIND_GZIP),
	MAGIC(0, "\x28\xb5\x2f\xfd", PDX_KIND_ZSTD),
	MAGIC(0, "\x50\x2a\x4d\x18", PDX_KIND_ZSTD), /* pzstd starts with a skippable frame */
	MAGIC(0, "\3757zXZ", PDX_KIND_XZ),
	MAGIC(0, "BZh", PDX_KIND_BZIP2),
	MAGIC(0, "PK\3\4", PDX_KIND_ZIP),
	MAGIC(0, "\177ELF", PDX_KIND_ELF),
	MAGIC(0, "PDXPROF\n", PDX_KIND_SAVED_PROFILE),
	MAGIC(0, "DTiJ", PDX_KIND_JITDUMP),
	MAGIC(0, "JiTD", PDX_KIND_JITDUMP),
	MAGIC(0, "\x17\x08\x44tracing", PDX_KIND_TRACE_CMD),
	MAGIC(0, "\x02\x82\x02\x82\x02\x82\x02\x82", PDX_KIND_RAW_PT),
};

static const struct {
	const char *text;
	enum pdx_file_kind kind;
} phrases[] = {
	{ "Performance counter stats", PDX_KIND_STAT_LOG },
	{ "# started on ", PDX_KIND_STAT_LOG },
	{ "<not counted>", PDX_KIND_STAT_LOG },
	{ "<not supported>", PDX_KIND_STAT_LOG },
	{ "\"counter-value\"", PDX_KIND_STAT_LOG },
	{ " counts unit events", PDX_KIND_STAT_LOG },
	{ "uncore_imc", PDX_KIND_STAT_LOG },
};

static const struct {
	const char *looks, *advice;
} descriptions[] = {
	[PDX_KIND_UNKNOWN] = { "binary data of no kind that pdx knows",
			       "`perf record` makes a capture" },
	[PDX_KIND_EMPTY] = { "an empty file", "the recording or the copy may have failed" },
	[PDX_KIND_CAPTURE] = { "a perf capture", "`pdx analyze` reads it" },
	[PDX_KIND_GZIP] = { "gzip data", "check it with `gzip -t`" },
	[PDX_KIND_ZSTD] = { "zstd data", "check it with `zstd -t`" },
	[PDX_KIND_XZ] = { "xz data", "check it with `xz -t`" },
	[PDX_KIND_BZIP2] = { "bzip2 data",
			     "decompress it, or if it is from `perf archive`, give it beside its capture" },
	[PDX_KIND_TAR] = { "a tar archive",
			   "`pdx analyze` reads a bundle made by `pdx pack`; unpack any other" },
	[PDX_KIND_ZIP] = { "a zip archive", "unpack it first" },
	[PDX_KIND_ELF] = { "an ELF binary",
			   "record it with `perf record PROGRAM`, then run `pdx analyze perf.data`" },
	[PDX_KIND_JITDUMP] = { "a jitdump file",
			       "`pdx analyze` finds it by itself, given the capture made with it" },
	[PDX_KIND_TRACE_CMD] = { "a trace-cmd recording", "`trace-cmd report` reads it" },
	[PDX_KIND_RAW_PT] = { "a bare Intel PT trace", "`pdx pt --raw TRACE --elf FILE` reads it" },
	[PDX_KIND_SAVED_PROFILE] = { "a saved profile",
				     "`pdx mix`, `lines`, `lifted`, `diff` and `merge` read it, given its path and not compressed" },
	[PDX_KIND_STAT_LOG] = { "a `perf stat` log", "`pdx bandwidth` reads it" },
	[PDX_KIND_PINCOMM] = { "a PinComm trace", "`pdx comm` reads it" },
	[PDX_KIND_TEXT] = { "text",
			    "give pdx the file that `perf record` wrote, or `pdx bandwidth` a `perf stat` log" },
	[PDX_KIND_DIRECTORY] = { "a directory with no file called `data`",
				 "`pdx batch` reads every capture in a directory" },
	[PDX_KIND_PERFLOG] = { "a PERFLOG directory from macOS",
			       "pdx cannot read Mach-O, so record on Linux with `perf record` for `pdx lifted`" },
};

static bool is_text(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] < ' ' && (!bytes[i] || !strchr("\t\n\r\f\033", bytes[i])))
			return false;
	return true;
}

/* It has no magic number, but opens with the record START or with that of a function. */
static bool is_pincomm(const uint8_t *bytes, size_t size)
{
	static const char start[] = "s\6\0\0\0START";

	if (size >= sizeof(start) && memcmp(bytes, start, sizeof(start)) == 0)
		return true;
	return size > 3 && bytes[0] == 'c' && bytes[1] >= 'A' && bytes[1] <= 'Z' &&
	       bytes[2] == 'i' && !is_text(bytes, size);
}

enum pdx_file_kind pdx_sniff(const uint8_t *bytes, size_t size)
{
	if (!size)
		return PDX_KIND_EMPTY;
	size = PDX_MIN(size, LOOK_SIZE);
	for (size_t i = 0; i < PDX_COUNT(magics); i++)
		if (size >= magics[i].offset + magics[i].size &&
		    memcmp(bytes + magics[i].offset, magics[i].bytes, magics[i].size) == 0)
			return magics[i].kind;
	if (is_pincomm(bytes, size))
		return PDX_KIND_PINCOMM;
	if (!is_text(bytes, size))
		return PDX_KIND_UNKNOWN;
	for (size_t i = 0; i < PDX_COUNT(phrases); i++)
		if (memmem(bytes, size, phrases[i].text, strlen(phrases[i].text)))
			return phrases[i].kind;
	return PDX_KIND_TEXT;
}

bool pdx_kind_codec(enum pdx_file_kind kind, enum pdx_codec *codec)
{
	*codec = kind == PDX_KIND_GZIP ? PDX_CODEC_GZIP
		 : kind == PDX_KIND_XZ ? PDX_CODEC_XZ
				       : PDX_CODEC_ZSTD;
	return kind == PDX_KIND_GZIP || kind == PDX_KIND_XZ || kind == PDX_KIND_ZSTD;
}

enum pdx_status pdx_identify(const uint8_t *bytes, size_t size, enum pdx_file_kind *kind,
			     struct pdx_error *err)
{
	struct pdx_decompressor *decompressor;
	enum pdx_codec codec;
	uint8_t start[LOOK_SIZE];

	*kind = pdx_sniff(bytes, size);
	if (!pdx_kind_codec(*kind, &codec))
		return PDX_OK;
	PDX_TRY(pdx_decompressor_new(&decompressor, codec, err));
	pdx_decompressor_feed(decompressor, bytes, size);

	enum pdx_status status =
		pdx_decompressor_read(decompressor, start, sizeof(start), &size, err);

	pdx_decompressor_free(decompressor);
	if (size)
		*kind = pdx_sniff(start, size);
	return status == PDX_NO_MEMORY ? status : PDX_OK;
}

static enum pdx_status identify_file(const char *path, enum pdx_file_kind *kind,
				     struct pdx_error *err)
{
	PDX_CLEANUP(pdx_file_unmap) struct pdx_file file;
	struct pdx_error cause;
	enum pdx_status status = pdx_file_map(&file, path, &cause);

	if (status == PDX_OK)
		status = pdx_identify(file.bytes, file.size, kind, &cause);
	return status == PDX_NO_MEMORY ? pdx_fail_memory(err) : PDX_OK;
}

static bool has_entry(const char *directory, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	return access(path, F_OK) == 0;
}

enum pdx_status pdx_identify_path(const char *path, enum pdx_file_kind *kind, struct pdx_error *err)
{
	char header[PATH_MAX];
	struct stat status;

	*kind = PDX_KIND_UNKNOWN;
	if (pdx_equal(path, "-") || stat(path, &status))
		return PDX_OK;
	if (!S_ISDIR(status.st_mode))
		return identify_file(path, kind, err);
	snprintf(header, sizeof(header), "%s/data", path);
	PDX_TRY(identify_file(header, kind, err));
	if (*kind != PDX_KIND_CAPTURE)
		*kind = has_entry(path, "meta.txt") && (has_entry(path, "samples.bin") ||
							has_entry(path, "ornek.bin"))
				? PDX_KIND_PERFLOG
				: PDX_KIND_DIRECTORY;
	return PDX_OK;
}

enum pdx_status pdx_fail_kind(struct pdx_error *err, const char *path, enum pdx_file_kind kind,
			      const char *wanted)
{
	pdx_error_set(err, PDX_UNSUPPORTED, PDX_NO_OFFSET, "not %s: it looks like %s; %s", wanted,
		      descriptions[kind].looks, descriptions[kind].advice);
	return pdx_error_in_file(PDX_UNSUPPORTED, path, err);
}
