#include "cli/commands.h"
#include "cli/query.h"
#include "listing/events/events.h"

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	struct pdx_events_request request = {
		.filter = &cli->filter,
		.jsonl = cli_format_is(cli, "jsonl"),
		.callchain = cli_given(cli, "callchain"),
		.branches = cli_given(cli, "branches"),
		.threads = cli->threads,
	};

	PDX_TRY(cli_open_recording(cli, "pdx events", "times", err));
	return pdx_events_write(cli->opened.recording, &request, cli->out, err);
}

static const struct cli_option options[] = {
	{ "callchain", 'g', NULL, "add each sample's call stack", 0 },
	{ "branches", 'b', NULL, "add each sample's branch records", 0 },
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
