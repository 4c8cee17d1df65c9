#include "bundle/content.h"

#include "bundle/libarchive.h"
#include "bundle/manifest.h"
#include "capture/sniff.h"

enum { CAPTURE_MAGIC_SIZE = 8 };

static enum pdx_content first_entry(const struct pdx_libarchive *lib, struct archive *archive,
				    const struct pdx_file *file)
{
	struct archive_entry *entry;
	uint8_t start[CAPTURE_MAGIC_SIZE];

	if (lib->read_open_memory(archive, file->bytes, file->size) != ARCHIVE_OK)
		return PDX_CONTENT_TARBALL;

	int result = lib->read_next_header(archive, &entry);

	if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
		return PDX_CONTENT_TARBALL;

	const char *name = lib->entry_pathname(entry);
	bool capture = lib->read_data(archive, start, sizeof(start)) == sizeof(start) &&
		       pdx_sniff(start, sizeof(start)) == PDX_KIND_CAPTURE;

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
		return PDX_CONTENT_TARBALL;

	enum pdx_content content = first_entry(&lib, archive, file);

	lib.read_free(archive);
	return content;
}

enum pdx_content pdx_content_of(const struct pdx_file *file)
{
	enum pdx_file_kind kind = pdx_sniff_inside(file->bytes, file->size);

	/* No capture comes as bzip2, so unpacking may as well say what is wrong with it. */
	if (kind == PDX_KIND_TAR || kind == PDX_KIND_BZIP2)
		return look_inside(file);
	return kind == PDX_KIND_CAPTURE ? PDX_CONTENT_CAPTURE : PDX_CONTENT_OTHER;
}
