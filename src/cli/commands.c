#include "cli/commands.h"

const struct cli_command *const cli_commands[] = {
	&cli_analyze,  &cli_info,      &cli_mix,   &cli_report, &cli_lines,
	&cli_annotate, &cli_calls,     &cli_loops, &cli_lifted, &cli_pt,
	&cli_events,   &cli_export,    &cli_pack,  &cli_batch,	&cli_merge,
	&cli_diff,     &cli_bandwidth, &cli_comm,  NULL,
};

const struct cli_command *cli_find_command(const char *name)
{
	const struct cli_command *const *command = cli_commands;

	while (*command && !pdx_equal((*command)->name, name))
		command++;
	return *command;
}
