/* Tarballs given to --buildid-dir or --symfs, such as those of perf archive. */
#ifndef PDX_CLI_ARCHIVES_H
#define PDX_CLI_ARCHIVES_H

#include "bundle/bundle.h"
#include "cli/cli.h"

struct cli_archives {
	PDX_VEC(struct pdx_bundle *) unpacked;
	PDX_VEC(const char *) symfs;
};

/*
 * Points the search at the unpacked files instead, until cli_archives_fini() removes them. Fails if
 * -o names such a tarball, or the capture beside a tarball that is an input.
 */
enum pdx_status cli_archives_unpack(struct cli_archives *archives, struct cli *cli,
				    struct pdx_error *err);
void cli_archives_fini(struct cli_archives *archives);

#endif
