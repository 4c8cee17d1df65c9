#include "cli/html.h"

#include <unistd.h>

static size_t section_rows(const struct cli *cli)
{
	return cli->top_given ? cli->top : PDX_HTML_USUAL_ROWS;
}

enum pdx_status cli_html_check_output(const struct cli *cli, struct pdx_error *err)
{
	if (cli_format_is(cli, "html") && isatty(cli->out->fd))
		return pdx_fail(err, PDX_USAGE, "HTML is for a browser; add -o report.html");
	return PDX_OK;
}

enum pdx_status cli_html_write_profile(struct cli_view *view, struct cli *cli,
				       const struct pdx_overview_request *request,
				       struct pdx_error *err)
{
	PDX_CLEANUP(pdx_overview_fini) struct pdx_overview overview = { 0 };
	struct pdx_overview_request source = *request;
	struct pdx_html_request page = {
		.overview = &overview,
		.source = &source,
		.recording = view->recording,
		.filter = &cli->filter,
	};

	source.top = section_rows(cli);
	PDX_TRY(pdx_overview_build(&overview, &source, err));
	return pdx_html_write(&page, cli->out, err);
}

enum pdx_status cli_html_write_memory(struct cli *cli, enum pdx_memory_input kind,
				      struct pdx_error *err)
{
	PDX_CLEANUP(pdx_overview_fini) struct pdx_overview overview = { 0 };
	PDX_CLEANUP(pdx_plot_fini) struct pdx_plot plot = { 0 };
	struct pdx_memory_request request = {
		.input = cli->input,
		.kind = kind,
		.top = section_rows(cli),
		.diags = &cli->diags,
		.plot = &plot,
	};

	PDX_TRY(pdx_overview_of_memory(&overview, &request, err));
	return pdx_html_write(&(struct pdx_html_request){ .overview = &overview, .plot = &plot },
			      cli->out, err);
}
