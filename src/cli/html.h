/* pdx analyze --format html. */
#ifndef PDX_CLI_HTML_H
#define PDX_CLI_HTML_H

#include "analysis/overview/memory.h"
#include "cli/view.h"
#include "export/html/html.h"

/* Fails with PDX_USAGE if the page would go to a terminal. */
enum pdx_status cli_html_check_output(const struct cli *cli, struct pdx_error *err);

/* The view was counted with PDX_HTML_DETAILS. */
enum pdx_status cli_html_write_profile(struct cli_view *view, struct cli *cli,
				       const struct pdx_overview_request *request,
				       struct pdx_error *err);

enum pdx_status cli_html_write_memory(struct cli *cli, enum pdx_memory_input kind,
				      struct pdx_error *err);

#endif
