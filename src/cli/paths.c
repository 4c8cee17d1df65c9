#include "cli/paths.h"

#include <dirent.h>

#include "profile/store/saved.h"

void cli_paths_fini(struct cli_paths *list)
{
	pdx_vec_fini(&list->paths);
	pdx_arena_fini(&list->arena);
}

enum pdx_status cli_paths_add(struct cli_paths *list, const char *path, struct pdx_error *err)
{
	return path && pdx_vec_push(&list->paths, path) ? PDX_OK : pdx_fail_memory(err);
}

static int has_saved_name(const struct dirent *entry)
{
	return pdx_ends_with(entry->d_name, PDX_SAVED_SUFFIX);
}

enum pdx_status cli_paths_add_saved(struct cli_paths *list, const char *path, struct pdx_error *err)
{
	struct dirent **entries;
	int count = scandir(path, &entries, has_saved_name, alphasort);
	enum pdx_status status = PDX_OK;

	if (count < 0)
		return pdx_fail_errno(err, path, "read");
	for (int i = 0; i < count; i++) {
		if (status == PDX_OK)
			status = cli_paths_add(list,
					       pdx_arena_printf(&list->arena, "%s%s%s", path,
								pdx_ends_with(path, "/") ? "" : "/",
								entries[i]->d_name),
					       err);
		free(entries[i]);
	}
	free((void *)entries);
	return pdx_error_in_file(status, path, err);
}
