/* Splitting a command line into options and operands, by the tables of one command. */
#ifndef PDX_CLI_ARGUMENTS_H
#define PDX_CLI_ARGUMENTS_H

#include "cli/cli.h"

struct cli_argument {
	const struct cli_option *option;
	PDX_VEC(const char *) values; /* one for each use; NULL for a use without a value */
};

struct cli_arguments {
	PDX_VEC(struct cli_argument) known; /* the command's own options, then the shared ones */
	PDX_VEC(const char *) operands;
	struct pdx_arena arena;
};

/* Lists the options that a command takes. `arguments` starts zeroed. */
enum pdx_status cli_arguments_init(struct cli_arguments *arguments,
				   const struct cli_command *command, struct pdx_error *err);

/* words ends with NULL, and is borrowed. */
enum pdx_status cli_arguments_parse(struct cli_arguments *arguments, char *const *words,
				    struct pdx_error *err);

/* The first option with this name or letter, or NULL. */
struct cli_argument *cli_arguments_named(const struct cli_arguments *arguments,
					 struct pdx_span name);
struct cli_argument *cli_arguments_lettered(const struct cli_arguments *arguments, char letter);

void cli_arguments_fini(struct cli_arguments *arguments);

#endif
