/* What goes to standard error: diagnostics, errors and the progress bar. */
#ifndef PDX_CLI_CONSOLE_H
#define PDX_CLI_CONSOLE_H

#include "cli/cli.h"

struct cli_console {
	struct pdx_out out;
	bool colour;
	size_t printed, omissions_printed;
	uint64_t next_draw; /* in milliseconds */
	bool bar_shown;
};

void cli_console_init(struct cli_console *console);
void cli_console_fini(struct cli_console *console);

/* A bar if standard error is a terminal; else nothing. */
struct pdx_progress cli_progress_bar(struct cli_console *console);
void cli_clear_progress(struct cli_console *console);

/* Whether fd is a terminal, and neither NO_COLOR nor TERM speaks against colour. */
bool cli_wants_colour(int fd);

#endif
