/* The commands. Each is defined in cmd_NAME.c. */
#ifndef PDX_CLI_COMMANDS_H
#define PDX_CLI_COMMANDS_H

#include "cli/cli.h"

__attribute__((weak)) extern const struct cli_command cli_analyze, cli_info, cli_mix, cli_lines,
	cli_annotate, cli_lifted, cli_pt, cli_events, cli_export, cli_pack, cli_batch, cli_merge,
	cli_diff, cli_bandwidth, cli_comm;

#endif
