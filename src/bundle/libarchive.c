#include "bundle/libarchive.h"

#include <dlfcn.h>

#include "base/no_memory.h"

/* The name of every 3.x release. */
#define LIBRARY "libarchive.so.13"

static bool find_functions(struct pdx_libarchive *lib, void *library)
{
	bool found = true;

#define FIND(name) \
	lib->name = dlsym(library, "archive_" #name); \
	found &= lib->name != NULL;
	PDX_LIBARCHIVE_FUNCTIONS(FIND)
#undef FIND
	return found;
}

enum pdx_status pdx_libarchive_load(struct pdx_libarchive *lib, struct pdx_error *err)
{
	errno = 0;

	void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
	const char *cause = library ? NULL : dlerror();

	if (!library && pdx_dlopen_lacked_memory(cause))
		return pdx_fail_memory(err);
	if (!library)
		return pdx_fail(err, PDX_NOT_FOUND, "bundles need libarchive; install it (%s)",
				cause);
	if (!find_functions(lib, library))
		return pdx_fail(err, PDX_UNSUPPORTED, "bundles need libarchive 3.3.3 or later");
	return PDX_OK;
}

struct archive *pdx_libarchive_reader(const struct pdx_libarchive *lib)
{
	struct archive *archive = lib->read_new();

	/* A warning says that a filter will run a program. */
	if (archive && (lib->read_support_format_tar(archive) < ARCHIVE_WARN ||
			lib->read_support_filter_bzip2(archive) < ARCHIVE_WARN ||
			lib->read_support_filter_gzip(archive) < ARCHIVE_WARN ||
			lib->read_support_filter_xz(archive) < ARCHIVE_WARN ||
			lib->read_support_filter_zstd(archive) < ARCHIVE_WARN)) {
		lib->read_free(archive);
		return NULL;
	}
	return archive;
}

const char *pdx_libarchive_cause(const struct pdx_libarchive *lib, struct archive *archive)
{
	const char *cause = lib->error_string(archive);

	return cause && *cause ? cause : "the archive is damaged";
}
