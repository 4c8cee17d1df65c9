/* The source files of a command in the group CLI_SOURCES. */
#ifndef PDX_CLI_SOURCES_H
#define PDX_CLI_SOURCES_H

#include "cli/cli.h"
#include "locate/source.h"
#include "recording/recording.h"

/* From --source-dir, --source-map and --symfs. recording, for its bundle, may be NULL. */
struct pdx_source_search cli_source_search(const struct cli *cli,
					   const struct pdx_recording *recording);

/* The caller frees *sources. */
enum pdx_status cli_sources_open(const struct cli *cli, const struct pdx_recording *recording,
				 struct pdx_sources **sources, struct pdx_error *err);

/* For PDX_CLEANUP. */
static inline void cli_sources_close(struct pdx_sources **sources)
{
	pdx_sources_free(*sources);
}

/* Fails if -o names one of the sources that were read. */
enum pdx_status cli_sources_protect(const struct cli *cli, const struct pdx_sources *sources,
				    struct pdx_error *err);

#endif
