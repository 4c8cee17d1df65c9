#include <unistd.h>

#include "cli/commands.h"
#include "cli/query.h"
#include "export/html/html.h"
#include "output/diagnostics.h"

enum { MOST_GAPS_IN_HTML = 12 };

static size_t html_rows(const struct cli *cli)
{
	return cli->top_given ? cli->top : PDX_HTML_USUAL_ROWS;
}

static enum pdx_status find_arguments(const struct cli *cli, struct pdx_overview_arguments *found,
				      struct pdx_arena *arena, struct pdx_error *err)
{
	static const char *const of_threads[] = { "pid", "tid", "comms", "time", NULL };
	static const char *const of_views[] = { "cpu",	   "dsos",	 "symbols",    "where",
						"through", "source-dir", "source-map", "src",
						"lifter",  NULL };
	static const char *const of_event[] = { "event", NULL };
	static const char *const none[] = { NULL };
	const char *const *lists[] = { none, of_threads, of_views, of_event };
	const char **parts[] = { &found->input, &found->common, &found->of_views, &found->event };

	for (size_t i = 0; i < PDX_COUNT(parts); i++) {
		PDX_CLEANUP(pdx_out_fini) struct pdx_out out = pdx_out_to_memory();

		cli_repeat_options(cli, lists[i], &out);

		const char *text = lists[i] == none || lists[i] == of_threads
					   ? cli_input_arguments(cli, &out)
					   : pdx_out_text(&out);

		if (!text || !(*parts[i] = pdx_arena_string(arena, text)))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}

static enum pdx_status analyze_profile(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_query_fini) struct pdx_query query = { 0 };
	PDX_CLEANUP(pdx_overview_fini) struct pdx_overview overview = { 0 };
	PDX_CLEANUP(pdx_arena_fini) struct pdx_arena arena = { 0 };
	bool text = cli_format_is(cli, "text");

	PDX_TRY(cli_query(cli, NULL, &query, err));
	PDX_TRY(cli_open(cli, err));
	PDX_TRY(cli_open_sources(cli, PDX_LIFTED_SOURCES, err));

	struct pdx_overview_request request = {
		.input = &cli->opened,
		.query = &query,
		.sources = cli->sources,
		.brief = text && !cli->top_given,
		.top = cli->top,
		.most_gaps = text && !cli->verbose ? PDX_USUAL_GAPS : 0,
	};

	PDX_TRY(find_arguments(cli, &request.arguments, &arena, err));
	if (cli_format_is(cli, "html")) {
		request.top = html_rows(cli);
		request.most_gaps = MOST_GAPS_IN_HTML;
		return pdx_html_of_profile(&request, cli->out, err);
	}
	PDX_TRY(pdx_overview_count(&overview, &request, err));
	PDX_TRY(pdx_overview_build(&overview, &request, err));
	cli->diags_shown = text && cli->out->fd == STDOUT_FILENO;
	if (text)
		return pdx_overview_write_text(&overview, cli->colour, cli->out, err);
	pdx_overview_write_json(&overview, &cli->diags, &(struct pdx_json){ .out = cli->out });
	return PDX_OK;
}

/* Runs the command that reads this kind of input, with its defaults. */
static enum pdx_status hand_over(struct cli *cli, enum pdx_memory_input kind, struct pdx_error *err)
{
	const struct cli_command *command = kind == PDX_INPUT_COMM ? &cli_comm : &cli_bandwidth;
	struct pdx_memory_request page = {
		.input = cli->input, .kind = kind, .top = html_rows(cli), .diags = &cli->diags
	};
	bool takes_option = kind == PDX_INPUT_COMM && cli_given(cli, "input");

	if (pdx_filter_is_partial(&cli->filter) || cli->filter.events.count)
		return pdx_fail(err, PDX_USAGE, "filters are for captures; %s is input for pdx %s",
				cli->input, command->name);
	if (cli_format_is(cli, "html"))
		return pdx_html_of_memory(page, cli->out, err);
	cli->operands = (struct pdx_names){ &cli->input, takes_option ? 0 : 1 };
	return command->run(cli, err);
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	enum pdx_memory_input kind;

	if (cli_format_is(cli, "html") && isatty(cli->out->fd))
		return pdx_fail(err, PDX_USAGE, "HTML is for a browser; add -o report.html");
	PDX_TRY(pdx_memory_input_identify(cli->input, &kind, err));
	return kind == PDX_INPUT_OTHER ? analyze_profile(cli, err) : hand_over(cli, kind, err);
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
		    "pdx analyze -o report.html\n"
		    "pdx analyze -o overview.json\n",
	.groups = CLI_VIEW,
	.formats = "text,json,html",
	.run = run,
};
