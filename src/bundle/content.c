#include "bundle/content.h"

#include <errno.h>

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
	struct pdx_error err;

	if (pdx_libarchive_load(&lib, &err) != PDX_OK)
		return PDX_CONTENT_TARBALL; /* unpacking it will say what is wrong */

	struct archive *archive = pdx_libarchive_reader(&lib);

	if (!archive)
		return PDX_CONTENT_TARBALL;

	enum pdx_content content = first_entry(&lib, archive, file);

	lib.read_free(archive);
	return content;
}

enum pdx_status pdx_content_read(const struct pdx_file *file, enum pdx_content *content,
				 struct pdx_error *err)
{
	enum pdx_file_kind kind;

	PDX_TRY(pdx_identify(file->bytes, file->size, &kind, err));
	*content = kind == PDX_KIND_CAPTURE ? PDX_CONTENT_CAPTURE : PDX_CONTENT_OTHER;
	/* No capture comes as bzip2, so unpacking may as well say what is wrong with it. */
	if (kind != PDX_KIND_TAR && kind != PDX_KIND_BZIP2)
		return PDX_OK;
	errno = 0;
	*content = look_inside(file);
	return *content == PDX_CONTENT_TARBALL && errno == ENOMEM ? pdx_fail_memory(err) : PDX_OK;
}
