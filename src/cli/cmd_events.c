#include "cli/commands.h"
#include "cli/view.h"
#include "listing/events/events.h"

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(cli_view_close) struct cli_view view = { 0 };
	struct pdx_events_request request = {
		.filter = &cli->filter,
		.jsonl = cli_format_is(cli, "jsonl"),
		.callchain = cli_given(cli, "callchain"),
	};

	PDX_TRY(cli_view_open(&view, cli, cli->input, err));
	PDX_TRY(cli_view_need_recording(&view, "pdx events", "times", err));

	/* A progress bar would be drawn among the lines. */
	view.recording->progress = (struct pdx_progress){ 0 };
	return pdx_events_write(view.recording, &request, cli->out, err);
}

static const struct cli_option options[] = {
	{ "callchain", 'g', NULL, "add each sample's call stack", 0 },
	{ 0 },
};

const struct cli_command cli_events = {
	.name = "events",
	.summary = "list samples, tracepoints and context switches",
	.operands = "[FILE]",
	.description =
		"Lists samples, tracepoints and context switches in time order, one a line.\n"
		"For --event, context switches are called \"switch\".\n",
	.examples = "pdx events\n"
		    "pdx events --callchain --comms make --time 10%/2\n"
		    "pdx events --event sched:sched_switch --format jsonl | jq .fields.next_comm\n",
	.groups = CLI_CAPTURE,
	.options = options,
	.formats = "text,jsonl",
	.run = run,
};
