#include "analysis/lifted/query.h"
#include "cli/commands.h"
#include "cli/query.h"
#include "output/diagnostics.h"

enum { USUAL_ANNOTATIONS = 15 };

struct job {
	struct pdx_pattern waits;
	struct pdx_frame_window window;
	struct pdx_query query;
	struct pdx_lifted lifted;
};

static void job_fini(struct job *job)
{
	pdx_lifted_fini(&job->lifted);
	pdx_query_fini(&job->query);
	pdx_pattern_fini(&job->waits);
}

static enum pdx_status read_options(struct job *job, struct cli *cli, struct pdx_error *err)
{
	const char *waits = cli_value(cli, "wait");
	struct pdx_frame_window *window = &job->window;

	*window = (struct pdx_frame_window){ cli_value(cli, "frame-marker"), 0, UINT64_MAX };
	PDX_TRY(cli_number(cli, "start", 0, UINT64_MAX, &window->start, err));
	PDX_TRY(cli_number(cli, "end", 0, UINT64_MAX, &window->end, err));
	if (!window->marker && (cli_given(cli, "start") || cli_given(cli, "end")))
		return pdx_fail(
			err, PDX_USAGE,
			"--start and --end count frames, so they need --frame-marker EVENT; "
			"without such an event, use --time");
	if (window->start >= window->end)
		return pdx_fail(err, PDX_USAGE,
				"--end is the first frame left out, so it must be above --start");
	if (cli_given(cli, "annotate") && cli_format_is(cli, "csv"))
		return pdx_fail(err, PDX_USAGE,
				"--annotate is written as text or JSON, not as CSV");
	/* An empty expression leaves the pattern zeroed, so that nothing is a wait. */
	if (waits && *waits && pdx_pattern_compile(&job->waits, waits, "--wait", err) != PDX_OK)
		return err->status = err->status == PDX_MALFORMED ? PDX_USAGE : err->status;
	return PDX_OK;
}

static enum pdx_status write_result(const struct pdx_lifted *lifted, struct cli *cli,
				    struct pdx_error *err)
{
	struct pdx_table_style style = cli_table_style(cli, 0);
	struct pdx_json json = { .out = cli->out };

	if (cli_format_is(cli, "text") && cli_given(cli, "annotate"))
		return pdx_lifted_write_annotation(lifted,
						   cli->top_given ? style.top : USUAL_ANNOTATIONS,
						   style.colour, cli->out, err);
	if (cli_format_is(cli, "text"))
		return pdx_lifted_write_text(lifted, &style, !cli->top_given, cli->out, err);
	if (cli_format_is(cli, "csv"))
		return pdx_lifted_write_csv(lifted, style.top, cli_given(cli, "entry-parts"),
					    cli->out, err);
	pdx_json_document(&json, "lifted");
	pdx_json_bool(&json, "partial", cli->diags.partial);
	pdx_lifted_write_json(lifted, style.top, &json);
	pdx_json_diagnostics(&json, &cli->diags);
	pdx_json_end_object(&json);
	return PDX_OK;
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(job_fini) struct job job = { 0 };

	PDX_TRY(read_options(&job, cli, err));
	PDX_TRY(cli_query(cli, NULL, &job.query, err));
	PDX_TRY(cli_open(cli, err));

	const struct pdx_lifted_request request = {
		.waits = cli_given(cli, "wait") ? &job.waits : NULL,
		.annotate = cli_given(cli, "annotate"),
		.without_runtime = cli_given(cli, "no-runtime"),
	};

	PDX_TRY(pdx_lifted_query(&job.lifted, &cli->opened, &job.query, &job.window, request, err));
	return write_result(&job.lifted, cli, err);
}

static const struct cli_option options[] = {
	{ "src", 0, "DIR",
	  "the generated sources (default: the paths in the debug information, then gen/prof)", 0 },
	{ "lifter", 0, "NAME|FILE",
	  "a preset of your own, or nfsu2, n64recomp, ps2recomp, xenonrecomp, rexglue, gbrecomp, "
	  "xboxrecomp, ps3recomp or pcrecomp (default: detect it)",
	  0 },
	{ "wait", 0, "REGEX", "symbols that are waits, not work (default: those of Linux)", 0 },
	{ "annotate", 0, NULL, "list the host instructions of the hottest guest instructions", 0 },
	{ "no-runtime", 0, NULL,
	  "do not charge the runtime to its callers, which is slow on a trace", 0 },
	{ "entry-parts", 0, NULL, "split (function entry/block) in CSV too", 0 },
	{ "frame-marker", 0, "EVENT", "the recorded event that starts each frame", 0 },
	{ "start", 0, "N", "the first frame to count, from 0", 0 },
	{ "end", 0, "N", "the first frame to leave out", 0 },
	{ 0 },
};

const struct cli_command cli_lifted = {
	.name = "lifted",
	.summary = "cost by guest instruction in statically recompiled code",
	.operands = "[FILE]",
	.description =
		"Maps each sample to a line of generated C, and that line to the guest instruction\n"
		"in the comment above it. Build the generated sources with their comments and with\n"
		"line tables (-g). Only threads that ran lifted code are counted, unless --tid or\n"
		"--comms is given. An Intel PT trace also gives the expansion: host instructions\n"
		"for each execution of a guest instruction. With call stacks, further lists charge\n"
		"the runtime to the guest instructions that called it.\n",
	.examples = "pdx lifted\n"
		    "pdx lifted --src gen/prof --format json\n"
		    "pdx lifted --frame-marker probe_game:present --start 600 --end 900\n"
		    "pdx lifted --annotate --top 5\n"
		    "pdx lifted --lifter mine.json\n",
	.groups = CLI_VIEW,
	.options = options,
	.formats = "text,csv,json",
	.run = run,
};
