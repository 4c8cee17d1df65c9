/* Where a command's result goes: standard output, or the file of -o. */
#ifndef PDX_CLI_OUTPUT_H
#define PDX_CLI_OUTPUT_H

#include "cli/cli.h"

/* Runs the command with cli->out set up, and completes the output if it succeeds. */
enum pdx_status cli_run_with_output(struct cli *cli, struct pdx_error *err);

#endif
