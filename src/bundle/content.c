#include "bundle/content.h"

#include "bundle/libarchive.h"
#include "bundle/manifest.h"

enum { CAPTURE_MAGIC_SIZE = 8, TAR_MAGIC_AT = 257 };

static bool has_magic(const void *bytes, size_t size, size_t at, const char *magic)
{
	return size >= at + strlen(magic) &&
	       !memcmp((const char *)bytes + at, magic, strlen(magic));
}

bool pdx_starts_like_capture(const void *bytes, size_t size)
{
	return has_magic(bytes, size, 0, "PERFILE2") || has_magic(bytes, size, 0, "2ELIFREP") ||
	       has_magic(bytes, size, 0, "PERFFILE");
}

static enum pdx_content first_entry(const struct pdx_libarchive *lib, struct archive *archive,
				    const struct pdx_file *file)
{
	struct archive_entry *entry;
	char start[CAPTURE_MAGIC_SIZE];

	lib->read_support_format_raw(archive);
	if (lib->read_open_memory(archive, file->bytes, file->size) != ARCHIVE_OK)
		return PDX_CONTENT_UNKNOWN;

	int result = lib->read_next_header(archive, &entry);

	if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
		return PDX_CONTENT_UNKNOWN;

	const char *name = lib->entry_pathname(entry);
	bool capture = lib->read_data(archive, start, sizeof(start)) == sizeof(start) &&
		       pdx_starts_like_capture(start, sizeof(start));

	if (lib->format(archive) == ARCHIVE_FORMAT_RAW)
		return capture ? PDX_CONTENT_CAPTURE : PDX_CONTENT_UNKNOWN;
	if (capture || (name && pdx_equal(name, PDX_MANIFEST_NAME)))
		return PDX_CONTENT_BUNDLE;
	return name && pdx_starts_with(name, ".build-id/") ? PDX_CONTENT_BUILD_IDS
							   : PDX_CONTENT_TARBALL;
}

static enum pdx_content look_inside(const struct pdx_file *file)
{
	struct pdx_libarchive lib;
	struct pdx_error ignored;
	struct archive *archive =
		pdx_libarchive_load(&lib, &ignored) == PDX_OK ? pdx_libarchive_reader(&lib) : NULL;

	if (!archive)
		return PDX_CONTENT_UNKNOWN;

	enum pdx_content content = first_entry(&lib, archive, file);

	lib.read_free(archive);
	return content;
}

enum pdx_content pdx_content_of(const struct pdx_file *file)
{
	const uint8_t *bytes = file->bytes;
	size_t size = file->size;

	if (pdx_starts_like_capture(bytes, size))
		return PDX_CONTENT_CAPTURE;
	if (has_magic(bytes, size, 0, "\x1f\x8b") ||
	    has_magic(bytes, size, 0, "\x28\xb5\x2f\xfd") ||
	    has_magic(bytes, size, 0, "\xfd\x37zXZ"))
		return look_inside(file);
	/* No capture comes in these forms, so unpacking may as well say what is wrong. */
	if (has_magic(bytes, size, TAR_MAGIC_AT, "ustar") || has_magic(bytes, size, 0, "BZh")) {
		enum pdx_content content = look_inside(file);

		return PDX_MAX(content, PDX_CONTENT_TARBALL);
	}
	return PDX_CONTENT_UNKNOWN;
}
