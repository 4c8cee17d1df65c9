/* Fetching files by build id from the servers in DEBUGINFOD_URLS. pdx has no other network code. */
#ifndef PDX_LOCATE_DEBUGINFOD_H
#define PDX_LOCATE_DEBUGINFOD_H

#include "base/arena.h"

enum pdx_fetch { PDX_FETCH_BINARY, PDX_FETCH_DEBUG_FILE };

/* *path, in the arena, names the file in libdebuginfod's cache. Thread-safe. */
enum pdx_status pdx_debuginfod_fetch(enum pdx_fetch what, const char *build_id,
				     struct pdx_arena *arena, const char **path,
				     struct pdx_error *err);

#endif
