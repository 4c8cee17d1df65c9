/* The commands. Each is defined in cmd_NAME.c. */
#ifndef PDX_CLI_COMMANDS_H
#define PDX_CLI_COMMANDS_H

#include "cli/cli.h"

extern const struct cli_command cli_analyze, cli_info, cli_mix, cli_report, cli_lines, cli_annotate,
	cli_calls, cli_loops, cli_lifted, cli_pt, cli_events, cli_export, cli_pack, cli_batch,
	cli_merge, cli_diff, cli_bandwidth, cli_comm;

/* In the order of the help, and then NULL. */
extern const struct cli_command *const cli_commands[];

/* NULL if there is none of that name. */
const struct cli_command *cli_find_command(const char *name);

/* Runs pdx mix with other default keys, or with its own for NULL. */
enum pdx_status cli_run_mix(struct cli *cli, const char *default_keys, struct pdx_error *err);

#endif
