/* The text of --help, made from the commands' tables. */
#ifndef PDX_CLI_HELP_H
#define PDX_CLI_HELP_H

#include "cli/cli.h"

void cli_write_overview(const struct cli_command *const *commands, size_t count,
			struct pdx_out *out);
void cli_write_help(const struct cli *cli, struct pdx_out *out);

#endif
