#include "bundle/write.h"

#include <zlib.h>

#include "base/file.h"
#include "base/no_memory.h"
#include "bundle/libarchive.h"
#include "bundle/unpack.h"

enum { STEP_SIZE = 1 << 20 };

struct writer {
	struct pdx_libarchive lib;
	struct archive *archive;
	struct pdx_out *out;
	const struct pdx_progress *progress;
	uint64_t done, total; /* of the files' bytes */
	uint64_t written;
	bool abandoned; /* the archive must not be freed */
};

enum pdx_compression pdx_compression_for(const char *path)
{
	static const struct {
		const char *suffix;
		enum pdx_compression compression;
	} suffixes[] = {
		{ ".gz", PDX_GZIP },   { ".tgz", PDX_GZIP },	     { ".xz", PDX_XZ },
		{ ".bz2", PDX_BZIP2 }, { ".tar", PDX_UNCOMPRESSED },
	};

	for (size_t i = 0; i < PDX_COUNT(suffixes); i++)
		if (pdx_ends_with(path, suffixes[i].suffix))
			return suffixes[i].compression;
	return PDX_ZSTD;
}

static int compare_files(const void *left, const void *right)
{
	const struct pdx_bundle_file *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	return order ? order : strcmp(a->subject, b->subject);
}

static int compare_gaps(const void *left, const void *right)
{
	const struct pdx_bundle_gap *a = left, *b = right;
	int order = strcmp(a->role, b->role);

	order = order ? order : strcmp(a->subject, b->subject);
	return order ? order : strcmp(a->problem, b->problem);
}

/* Returns how many distinct items there are. */
static size_t drop_repeats(void *items, size_t count, size_t size,
			   int (*compare)(const void *, const void *))
{
	char *bytes = items;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		if (!kept || compare(bytes + (kept - 1) * size, bytes + i * size))
			memmove(bytes + kept++ * size, bytes + i * size, size);
	return kept;
}

static int compare_names(const void *left, const void *right)
{
	const struct pdx_bundle_file *a = left, *b = right;

	return strcmp(a->name, b->name);
}

static void put_in_order(struct pdx_manifest *manifest)
{
	pdx_vec_sort(&manifest->files, compare_files);
	manifest->files.count = drop_repeats(manifest->files.items, manifest->files.count,
					     sizeof(*manifest->files.items), compare_names);
	pdx_vec_sort(&manifest->missing, compare_gaps);
	manifest->missing.count = drop_repeats(manifest->missing.items, manifest->missing.count,
					       sizeof(*manifest->missing.items), compare_gaps);
}

static enum pdx_status measure(struct pdx_bundle_file *file, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_file_unmap) struct pdx_file mapped = { 0 };

	if (file->path) {
		PDX_TRY(pdx_file_map(&mapped, file->path, err));
		file->size = mapped.size;
	}
	file->crc32 = (uint32_t)crc32_z(0, file->path ? mapped.bytes : file->bytes, file->size);
	return PDX_OK;
}

static la_ssize_t write_block(struct archive *archive, void *context, const void *bytes,
			      size_t size)
{
	struct writer *writer = context;

	(void)archive;
	pdx_out_bytes(writer->out, bytes, size);
	writer->written += size;
	return writer->out->failure ? -1 : (la_ssize_t)size;
}

static enum pdx_status fail_to_write(const struct writer *writer, struct pdx_error *err)
{
	PDX_TRY(pdx_out_flush(writer->out, err));
	return pdx_fail(err, PDX_IO, "cannot write the bundle: %s",
			pdx_libarchive_cause(&writer->lib, writer->archive));
}

static int add_filter(const struct writer *writer, enum pdx_compression compression)
{
	const struct pdx_libarchive *lib = &writer->lib;

	switch (compression) {
	case PDX_ZSTD:
		return lib->write_add_filter_zstd(writer->archive);
	case PDX_GZIP:
		return lib->write_add_filter_gzip(writer->archive) ||
		       lib->write_set_filter_option(writer->archive, "gzip", "timestamp", NULL);
	case PDX_XZ:
		return lib->write_add_filter_xz(writer->archive);
	case PDX_BZIP2:
		return lib->write_add_filter_bzip2(writer->archive);
	default:
		return ARCHIVE_OK;
	}
}

/* No owner and no time. GNU's format stores long names as bytes, whatever the locale. */
static enum pdx_status write_header(const struct writer *writer, const struct pdx_bundle_file *file,
				    struct pdx_error *err)
{
	const struct pdx_libarchive *lib = &writer->lib;
	struct archive_entry *entry = lib->entry_new();

	if (!entry)
		return pdx_fail_memory(err);
	lib->entry_copy_pathname(entry, file->name);
	lib->entry_set_mode(entry, AE_IFREG | 0644);
	lib->entry_set_size(entry, (la_int64_t)file->size);

	int result = lib->write_header(writer->archive, entry);

	lib->entry_free(entry);
	return result < ARCHIVE_WARN ? fail_to_write(writer, err) : PDX_OK;
}

static enum pdx_status fail_changed(const struct pdx_bundle_file *file, struct pdx_error *err)
{
	pdx_error_set(err, PDX_IO, PDX_NO_OFFSET, "changed while it was being packed; try again");
	return pdx_error_in_file(PDX_IO, file->path, err);
}

/* A file that has only grown, like the map of a running JIT, is packed as it was measured. */
static enum pdx_status write_file(struct writer *writer, const struct pdx_bundle_file *file,
				  struct pdx_error *err)
{
	PDX_CLEANUP(pdx_file_unmap) struct pdx_file mapped = { 0 };
	const uint8_t *bytes = file->bytes;
	uLong crc = 0;

	if (file->path) {
		PDX_TRY(pdx_file_map(&mapped, file->path, err));
		if (mapped.size < file->size)
			return fail_changed(file, err);
		bytes = mapped.bytes;
	}
	PDX_TRY(write_header(writer, file, err));
	for (size_t at = 0, size; at < file->size; at += size) {
		size = PDX_MIN(file->size - at, STEP_SIZE);
		crc = crc32_z(crc, bytes + at, size);
		if (writer->lib.write_data(writer->archive, bytes + at, size) != (la_ssize_t)size)
			return fail_to_write(writer, err);
		writer->done += size;
		pdx_progress(writer->progress, "packing", writer->done, writer->total);
	}
	return crc == file->crc32 ? PDX_OK : fail_changed(file, err);
}

static enum pdx_status write_manifest(struct writer *writer, const struct pdx_manifest *manifest,
				      struct pdx_error *err)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out text = pdx_out_to_memory();

	pdx_manifest_write(manifest, &text);
	PDX_TRY(pdx_out_flush(&text, err));

	struct pdx_bundle_file file = { .name = PDX_MANIFEST_NAME,
					.bytes = (const uint8_t *)text.bytes,
					.size = text.used };

	PDX_TRY(measure(&file, err));
	writer->total += file.size;
	return write_file(writer, &file, err);
}

static enum pdx_status write_all(struct writer *writer, const struct pdx_manifest *manifest,
				 enum pdx_compression compression, struct pdx_error *err)
{
	const struct pdx_libarchive *lib = &writer->lib;

	if (add_filter(writer, compression)) {
		/* Without memory, the zstd filter frees its state, and would free it again. */
		writer->abandoned = errno == ENOMEM;
		return fail_to_write(writer, err);
	}
	if (lib->write_set_format_gnutar(writer->archive) ||
	    lib->write_set_bytes_in_last_block(writer->archive, 1) ||
	    lib->write_open(writer->archive, writer, NULL, write_block, NULL))
		return fail_to_write(writer, err);
	PDX_TRY(write_manifest(writer, manifest, err));
	pdx_vec_each (file, &manifest->files)
		PDX_TRY(write_file(writer, file, err));
	if (lib->write_close(writer->archive))
		return fail_to_write(writer, err);
	if (writer->total > pdx_most_unpacked(writer->written))
		return pdx_fail(
			err, PDX_TOO_LARGE,
			"the bundle would shrink more than %d times, so pdx would refuse to "
			"unpack it; give it a name that ends in .tar.gz or .tar",
			PDX_BUNDLE_MOST_RATIO);
	return PDX_OK;
}

enum pdx_status pdx_bundle_write(struct pdx_manifest *manifest, enum pdx_compression compression,
				 const struct pdx_progress *progress, struct pdx_out *out,
				 struct pdx_error *err)
{
	struct writer writer = { .out = out, .progress = progress };

	PDX_TRY(pdx_libarchive_load(&writer.lib, err));
	put_in_order(manifest);
	pdx_vec_each (file, &manifest->files) {
		PDX_TRY(measure(file, err));
		writer.total += file->size;
	}
	writer.archive = writer.lib.write_new();
	if (!writer.archive)
		return pdx_fail_memory(err);

	enum pdx_status status =
		PDX_OR_NO_MEMORY(write_all(&writer, manifest, compression, err), err);

	/* Otherwise freeing would pad and end the archive, and make it look whole. */
	if (status != PDX_OK)
		writer.lib.write_fail(writer.archive);
	if (!writer.abandoned)
		writer.lib.write_free(writer.archive);
	return status;
}
