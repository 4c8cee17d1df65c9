#include <unistd.h>

#include "analysis/overview/memory.h"
#include "cli/commands.h"
#include "cli/html.h"
#include "cli/sources.h"
#include "cli/view.h"
#include "profile/query/gaps.h"

enum { MOST_GAPS = 3, MOST_GAPS_IN_HTML = 100 };

/*
 * The overview itself says what was lost. Where a person is reading it, saying it again on
 * standard error would push it off the screen.
 */
static enum pdx_status settle_notes(const struct cli_view *view, struct cli *cli, size_t most_gaps,
				    struct pdx_error *err)
{
	PDX_TRY(pdx_profile_note_gaps(&view->profile, pdx_overview_needs(&view->profile), most_gaps,
				      &cli->diags, err));
	if (cli_format_is(cli, "text") && !cli->verbose && isatty(cli->out->fd))
		cli->diags_shown = true;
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

static enum pdx_status add_to_schedule(void *schedule, const struct pdx_record *record,
				       struct pdx_error *err)
{
	return pdx_schedule_add(schedule, record, err);
}

/* One pass over the recording fills both the profile and the schedule. */
static enum pdx_status count(struct cli_view *view, struct cli *cli, struct pdx_schedule *schedule,
			     struct pdx_ranges *times, struct pdx_error *err)
{
	if (!view->recording)
		return cli_view_count(view, cli, PDX_OVERVIEW_DETAILS, err);
	PDX_TRY(pdx_recording_times(view->recording, &cli->filter, times, err));
	pdx_schedule_init(schedule, view->recording->capture);
	schedule->times = times;
	view->request.visit = add_to_schedule;
	view->request.visit_context = schedule;
	PDX_TRY(cli_view_count(view, cli, PDX_OVERVIEW_DETAILS, err));
	return pdx_schedule_finish(schedule, err);
}

static enum pdx_status analyze_profile(struct cli_view *view, struct cli *cli,
				       struct pdx_error *err)
{
	PDX_CLEANUP(pdx_ranges_fini) struct pdx_ranges times = { 0 };
	PDX_CLEANUP(pdx_schedule_fini) struct pdx_schedule schedule = { 0 };
	PDX_CLEANUP(cli_sources_close) struct pdx_sources *sources = NULL;
	struct pdx_source_search search = cli_source_search(cli, view->recording);
	bool text = cli_format_is(cli, "text"), html = cli_format_is(cli, "html");

	search.fallback = PDX_LIFTED_SOURCES;
	PDX_TRY(pdx_sources_new(&sources, &search, err));
	view->request.details |= html ? PDX_HTML_DETAILS : 0;
	PDX_TRY(count(view, cli, &schedule, &times, err));

	struct pdx_overview_request request = {
		.input = cli->input,
		.profile = &view->profile,
		.recording = view->recording,
		.diags = &cli->diags,
		.sources = sources,
		.schedule = view->recording ? &schedule : NULL,
		.filter = cli_view_is_filtered(cli) ? &cli->filter : NULL,
		.brief = text && !cli->top_given,
		.top = cli->top_given ? cli->top : 0,
		.most_gaps = text && !cli->verbose ? MOST_GAPS : SIZE_MAX,
	};

	if (html)
		request.most_gaps = MOST_GAPS_IN_HTML;
	PDX_TRY(html ? cli_html_write_profile(view, cli, &request, err)
		     : write_overview(&request, cli, err));
	PDX_TRY(cli_sources_protect(cli, sources, err));
	return settle_notes(view, cli, cli->verbose ? SIZE_MAX : MOST_GAPS, err);
}

/* Runs the command that reads this kind of input, with its defaults. */
static enum pdx_status hand_over(struct cli *cli, const struct cli_command *command,
				 struct pdx_error *err)
{
	bool takes_option = command == &cli_comm && cli_given(cli, "input");

	if (cli_view_is_filtered(cli) || cli->filter.events.count)
		return pdx_fail(err, PDX_USAGE, "filters are for captures; %s is input for pdx %s",
				cli->input, command->name);
	if (cli_format_is(cli, "html"))
		return cli_html_write_memory(
			cli, command == &cli_comm ? PDX_INPUT_COMM : PDX_INPUT_BANDWIDTH, err);
	cli->operands = (struct pdx_names){ &cli->input, takes_option ? 0 : 1 };
	return command->run(cli, err);
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(cli_view_close) struct cli_view view = { .keep_quiet = true };
	enum pdx_memory_input kind = pdx_memory_input_kind(cli->input);

	PDX_TRY(cli_html_check_output(cli, err));
	if (kind != PDX_INPUT_OTHER)
		return hand_over(cli, kind == PDX_INPUT_COMM ? &cli_comm : &cli_bandwidth, err);
	PDX_TRY(cli_view_open(&view, cli, cli->input, err));
	return analyze_profile(&view, cli, err);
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
		    "pdx analyze --format html -o report.html\n"
		    "pdx analyze --format json -o overview.json\n",
	.groups = CLI_VIEW | CLI_SOURCES,
	.formats = "text,json,html",
	.run = run,
};
