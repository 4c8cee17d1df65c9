#include "jobs/directory.h"

#include <dirent.h>
#include <errno.h>

#include "base/text.h"

void pdx_directory_fini(struct pdx_directory *listing)
{
	pdx_vec_fini(&listing->paths);
	pdx_arena_fini(&listing->arena);
}

enum pdx_status pdx_directory_list(struct pdx_directory *listing, const char *directory,
				   struct pdx_error *err)
{
	const char *slash = pdx_ends_with(directory, "/") ? "" : "/";
	struct dirent **entries = NULL;
	int count = scandir(directory, &entries, NULL, alphasort);

	listing->error = count < 0 ? errno : 0;
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (!pdx_equal(name, ".") && !pdx_equal(name, "..")) {
			const char *path =
				pdx_arena_printf(&listing->arena, "%s%s%s", directory, slash, name);

			if (!path || !pdx_vec_push(&listing->paths, path))
				listing->error = ENOMEM;
		}
		free(entries[i]);
	}
	free((void *)entries);
	return listing->error == ENOMEM ? pdx_fail_memory(err) : PDX_OK;
}
