#include "locate/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/no_memory.h"

/* Loaded on demand: linking it, with libcurl and TLS, takes start-up from 1.9 to 8.9 ms. */
#define LIBRARY "libdebuginfod.so.1"
#define FUNCTION(library, name) ((__typeof__(name) *)dlsym(library, #name))

static enum pdx_status ask(void *library, enum pdx_fetch what, const char *build_id, char **path,
			   struct pdx_error *err)
{
	__auto_type begin = FUNCTION(library, debuginfod_begin);
	__auto_type end = FUNCTION(library, debuginfod_end);
	__auto_type find = what == PDX_FETCH_BINARY ? FUNCTION(library, debuginfod_find_executable)
						    : FUNCTION(library, debuginfod_find_debuginfo);
	debuginfod_client *client = begin && end && find ? begin() : NULL;

	if (!client)
		return pdx_fail(err, PDX_UNSUPPORTED, "cannot start " LIBRARY);

	/* A size of 0 says that the id is in hex. */
	int fd = find(client, (const unsigned char *)build_id, 0, path);
	char text[128];

	end(client);
	if (fd == -ENOENT)
		return pdx_fail(err, PDX_NOT_FOUND, "no server has it");
	if (fd == -ENOMEM)
		return pdx_fail_memory(err);
	if (fd < 0)
		return pdx_fail(err, PDX_IO, "%s", strerror_r(-fd, text, sizeof(text)));
	close(fd);
	return PDX_OK;
}

enum pdx_status pdx_debuginfod_fetch(enum pdx_fetch what, const char *build_id,
				     struct pdx_arena *arena, const char **path,
				     struct pdx_error *err)
{
	const char *servers = getenv("DEBUGINFOD_URLS");

	if (!servers || !*servers)
		return pdx_fail(err, PDX_USAGE, "DEBUGINFOD_URLS names no server");
	errno = 0;

	void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_NODELETE);
	char *fetched = NULL;

	if (!library && pdx_dlopen_lacked_memory(dlerror()))
		return pdx_fail_memory(err);
	if (!library)
		return pdx_fail(err, PDX_UNSUPPORTED,
				"cannot load " LIBRARY "; install the package libdebuginfod1");

	enum pdx_status status = PDX_OR_NO_MEMORY(ask(library, what, build_id, &fetched, err), err);

	dlclose(library);
	if (status == PDX_OK) {
		*path = pdx_arena_string(arena, fetched);
		status = *path ? PDX_OK : pdx_fail_memory(err);
	}
	free(fetched);
	return status;
}
