/* The files that some operands stand for. */
#ifndef PDX_CLI_PATHS_H
#define PDX_CLI_PATHS_H

#include "cli/cli.h"

/* Zeroed, the list is empty. */
struct cli_paths {
	PDX_VEC(const char *) paths;
	struct pdx_arena arena;
};

/* Borrows the path. NULL stands for one that could not be allocated. */
enum pdx_status cli_paths_add(struct cli_paths *list, const char *path, struct pdx_error *err);

/* Adds the *.pdx files directly in a directory, in the order of their names. */
enum pdx_status cli_paths_add_saved(struct cli_paths *list, const char *path,
				    struct pdx_error *err);
void cli_paths_fini(struct cli_paths *list);

#endif
