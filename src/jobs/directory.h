/* The paths in a directory. fts would walk for us, but glibc's crashes when memory runs out. */
#ifndef PDX_JOBS_DIRECTORY_H
#define PDX_JOBS_DIRECTORY_H

#include "base/arena.h"
#include "base/vec.h"

/* Zeroed, it is empty. */
struct pdx_directory {
	PDX_VEC(const char *) paths; /* sorted */
	struct pdx_arena arena;
	int error; /* the errno of one that cannot be read */
};

/* Fails only with PDX_NO_MEMORY. */
enum pdx_status pdx_directory_list(struct pdx_directory *listing, const char *directory,
				   struct pdx_error *err);
void pdx_directory_fini(struct pdx_directory *listing);

#endif
