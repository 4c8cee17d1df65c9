/* The text of --help, made from the commands' tables. The man pages share its parts. */
#ifndef PDX_CLI_HELP_H
#define PDX_CLI_HELP_H

#include "cli/arguments.h"

#define CLI_SYNOPSIS "COMMAND [options] [FILE]"
#define CLI_DESCRIPTION \
	"Explains what perf recorded, on this host or another. FILE defaults to\n" \
	"perf.data, and may be - for standard input.\n"
#define CLI_EXAMPLES \
	"perf record ./prog && pdx analyze\n" \
	"pdx mix --by isa,mnemonic perf.data\n"

void cli_write_overview(struct pdx_out *out);
void cli_write_help(const struct cli *cli, struct pdx_out *out);

/* "text (default), csv" for a command's formats. */
void cli_write_formats(struct pdx_out *out, const char *formats);

/* False if the option has no letter, or if one of the command's own options has taken it. */
bool cli_owns_letter(const struct cli_arguments *arguments, const struct cli_argument *argument);

/* The names that follow an option's help, each after a space; or "". */
const char *cli_listed_names(const struct cli_option *option);

#endif
