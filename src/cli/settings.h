/* What the shared options set in struct cli. */
#ifndef PDX_CLI_SETTINGS_H
#define PDX_CLI_SETTINGS_H

#include "cli/cli.h"

enum pdx_status cli_apply_shared_options(struct cli *cli, struct pdx_error *err);

#endif
