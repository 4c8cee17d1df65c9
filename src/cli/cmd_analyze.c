#include <unistd.h>

#include "cli/commands.h"
#include "cli/view.h"
#include "profile/gaps.h"
#include "report/overview.h"

enum { MOST_GAPS = 3 };

/*
 * The overview itself says what was lost. Where a person is reading it, saying it again on
 * standard error would push it off the screen.
 */
static enum pdx_status settle_notes(const struct cli_view *view, struct cli *cli, size_t most_gaps,
				    struct pdx_error *err)
{
	PDX_TRY(pdx_profile_note_gaps(&view->profile, pdx_overview_needs(&view->profile), most_gaps,
				      &cli->notes, err));
	if (cli_format_is(cli, "text") && !cli->verbose && isatty(cli->out->fd))
		cli->notes.list.count = 0;
	return PDX_OK;
}

static enum pdx_status write_overview(const struct pdx_overview_request *request, struct cli *cli,
				      struct pdx_error *err)
{
	PDX_CLEANUP(pdx_overview_fini) struct pdx_overview overview = { 0 };

	PDX_TRY(pdx_overview_build(&overview, request, err));
	if (cli_format_is(cli, "text"))
		return pdx_overview_write_text(&overview, cli->colour, cli->out, err);
	pdx_overview_write_json(&overview, &(struct pdx_json){ .out = cli->out });
	return PDX_OK;
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(cli_view_close) struct cli_view view = { .keep_quiet = true };
	bool text = cli_format_is(cli, "text");

	PDX_TRY(cli_view_open(&view, cli, cli->input, err));
	PDX_TRY(cli_view_count(&view, cli, PDX_OVERVIEW_DETAILS, err));

	struct pdx_overview_request request = {
		.input = cli->input,
		.profile = &view.profile,
		.recording = view.recording,
		.notes = &cli->notes,
		.filtered = cli_view_is_filtered(cli),
		.brief = text && !cli->top_given,
		.top = cli->top_given ? cli->top : 0,
		.most_gaps = text && !cli->verbose ? MOST_GAPS : SIZE_MAX,
	};

	PDX_TRY(write_overview(&request, cli, err));
	return settle_notes(&view, cli, cli->verbose ? SIZE_MAX : MOST_GAPS, err);
}

const struct cli_command cli_analyze = {
	.name = "analyze",
	.summary = "the overview: start here",
	.operands = "[FILE]",
	.description =
		"Says what was recorded and how far to trust it, then shows the top of every\n"
		"report that applies: the instruction mix, the x86-64 level, hot functions and\n"
		"lines, lifted code and context switches. FILE is a capture, a bundle, a saved\n"
		"profile, or the input of pdx bandwidth or pdx comm.\n",
	.examples = "perf record ./program && pdx analyze\n"
		    "pdx analyze run.data --symfs /mnt/target --comms worker\n"
		    "pdx analyze --format json -o overview.json\n",
	.groups = CLI_VIEW | CLI_SOURCES,
	.formats = "text,json",
	.run = run,
};
