/* The options that several commands take. */
#ifndef PDX_CLI_SHARED_OPTIONS_H
#define PDX_CLI_SHARED_OPTIONS_H

#include "cli/cli.h"

struct cli_shared_option {
	unsigned group; /* an enum cli_group; 0 for every command */
	struct cli_option option;
};

/* Ends with a zeroed one. */
extern const struct cli_shared_option cli_shared_options[];

bool cli_command_takes(const struct cli_command *command, const struct cli_shared_option *shared);

#endif
