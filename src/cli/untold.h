/* Which diagnostics would tell a reader of standard error something new. */
#ifndef PDX_CLI_UNTOLD_H
#define PDX_CLI_UNTOLD_H

#include "cli/cli.h"

/*
 * Fills an empty list with those not yet printed, but for what the result has shown, and what
 * another run has more of. False if memory ran out.
 */
bool cli_choose_untold(const struct cli *cli, struct pdx_diagnostics *untold);

#endif
