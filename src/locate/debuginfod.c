#include "locate/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/*
 * The library is loaded only when it is asked for: with libcurl and a TLS stack behind it, loading
 * it takes longer than analysing most captures. These are the types of <elfutils/debuginfod.h>.
 */
#define LIBRARY "libdebuginfod.so.1"
typedef void *begin_fn(void);
typedef int find_fn(void *client, const unsigned char *id, int id_size, char **path);
typedef void end_fn(void *client);

static enum pdx_status ask(void *library, enum pdx_fetch what, const char *build_id, char **path,
			   struct pdx_error *err)
{
	begin_fn *begin = (begin_fn *)dlsym(library, "debuginfod_begin");
	end_fn *end = (end_fn *)dlsym(library, "debuginfod_end");
	find_fn *find =
		(find_fn *)dlsym(library, what == PDX_FETCH_BINARY ? "debuginfod_find_executable"
								   : "debuginfod_find_debuginfo");
	void *client = begin && end && find ? begin() : NULL;

	if (!client)
		return pdx_fail(err, PDX_UNSUPPORTED, "cannot start " LIBRARY);

	/* A size of 0 says that the id is in hex. */
	int fd = find(client, (const unsigned char *)build_id, 0, path);
	char text[128];

	end(client);
	if (fd == -ENOENT)
		return pdx_fail(err, PDX_NOT_FOUND, "no server has it");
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

	void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_NODELETE);
	char *fetched = NULL;

	if (!library)
		return pdx_fail(err, PDX_UNSUPPORTED,
				"cannot load " LIBRARY "; install the package libdebuginfod1");

	enum pdx_status status = ask(library, what, build_id, &fetched, err);

	dlclose(library);
	if (status == PDX_OK) {
		*path = pdx_arena_string(arena, fetched);
		status = *path ? PDX_OK : pdx_fail_memory(err);
	}
	free(fetched);
	return status;
}
