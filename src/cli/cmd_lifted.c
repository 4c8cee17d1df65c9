#include <limits.h>
#include <stdio.h>

#include "analysis/lifted/frames.h"
#include "analysis/lifted/lifted.h"
#include "cli/commands.h"
#include "cli/sources.h"
#include "cli/view.h"
#include "profile/query/gaps.h"

enum { MOST_GAPS = 4 };

struct job {
	struct pdx_lifter *lifter;
	struct pdx_pattern waits;
	struct pdx_frame_window window;
	struct pdx_ranges times;
	struct pdx_filter filter; /* a shallow copy */
	const char *event;
	PDX_VEC(const char *) directories;
	struct cli_view view;
	struct pdx_sources *sources;
	struct pdx_lifted lifted;
};

static void job_fini(struct job *job)
{
	pdx_lifted_fini(&job->lifted);
	pdx_sources_free(job->sources);
	cli_view_close(&job->view);
	pdx_vec_fini(&job->directories);
	pdx_ranges_fini(&job->times);
	pdx_pattern_fini(&job->waits);
	pdx_lifter_free(job->lifter);
}

static enum pdx_status read_options(struct job *job, struct cli *cli, struct pdx_error *err)
{
	const char *lifter = cli_value(cli, "lifter"), *waits = cli_value(cli, "wait");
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
	/* An empty expression leaves the pattern zeroed, so that nothing is a wait. */
	if (waits && *waits && pdx_pattern_compile(&job->waits, waits, "--wait", err) != PDX_OK)
		return err->status = err->status == PDX_MALFORMED ? PDX_USAGE : err->status;
	if (!lifter)
		return PDX_OK;
	PDX_TRY(pdx_lifter_open(&job->lifter, lifter, err));
	return pdx_equal(lifter, job->lifter->name) ? PDX_OK : cli_protect_input(cli, lifter, err);
}

static enum pdx_status refuse_perflog(const char *path, struct pdx_error *err)
{
	static const char *const names[] = { "samples.bin", "ornek.bin", "meta.txt" };
	char inside[PATH_MAX];
	struct stat status;

	if (snprintf(inside, sizeof(inside), "%s/data", path) < PATH_MAX &&
	    stat(inside, &status) == 0)
		return PDX_OK; /* a perf directory, whatever else it holds */
	for (size_t i = 0; i < PDX_COUNT(names); i++) {
		if (snprintf(inside, sizeof(inside), "%s/%s", path, names[i]) >= PATH_MAX ||
		    stat(inside, &status) != 0)
			continue;
		pdx_error_set(
			err, PDX_UNSUPPORTED, PDX_NO_OFFSET,
			"this is a macOS PERFLOG directory, which is out of scope: its lines are "
			"in a Mach-O executable. Build for Linux, and use perf record");
		return pdx_error_in_file(PDX_UNSUPPORTED, path, err);
	}
	return PDX_OK;
}

static enum pdx_status open_sources(struct job *job, struct cli *cli, struct pdx_error *err)
{
	struct pdx_source_search search = cli_source_search(cli, job->view.recording);
	const struct pdx_names lists[] = { cli_values(cli, "src"), search.directories };

	for (size_t i = 0; i < PDX_COUNT(lists); i++)
		for (size_t j = 0; j < lists[i].count; j++)
			if (!pdx_vec_push(&job->directories, lists[i].items[j]))
				return pdx_fail_memory(err);
	search.directories = (struct pdx_names){ job->directories.items, job->directories.count };
	search.fallback = PDX_LIFTED_SOURCES;
	return pdx_sources_new(&job->sources, &search, err);
}

static enum pdx_status select_frames(struct job *job, struct cli *cli, struct pdx_error *err)
{
	struct pdx_recording *recording = job->view.recording;

	PDX_TRY(cli_view_need_recording(&job->view, "--frame-marker", "times", err));
	PDX_TRY(pdx_recording_times(recording, &cli->filter, &job->times, err));
	PDX_TRY(pdx_frame_window_apply(&job->window, recording, &job->times, err));
	job->view.request.times = &job->times;

	/* The marker may be the first event, but it is not the one to count. */
	job->event = pdx_frame_window_other_event(&job->window, recording);
	if (job->event && !cli->filter.events.count &&
	    !(recording->trace.present && recording->trace.config.branches)) {
		job->filter = cli->filter;
		job->filter.events = (struct pdx_names){ &job->event, 1 };
		job->view.request.filter = &job->filter;
		pdx_note(&cli->diags, PDX_SEVERITY_INFO, "showing the event %s", job->event);
	}
	return PDX_OK;
}

static enum pdx_status write_result(const struct pdx_lifted *lifted, struct cli *cli,
				    struct pdx_error *err)
{
	struct pdx_table_style style = cli_table_style(cli, 0);
	struct pdx_json json = { .out = cli->out };

	if (cli_format_is(cli, "text"))
		return pdx_lifted_write_text(lifted, &style, !cli->top_given, cli->out, err);
	if (cli_format_is(cli, "csv"))
		return pdx_lifted_write_csv(lifted, style.top, cli->out, err);
	pdx_json_document(&json, "lifted");
	pdx_json_bool(&json, "partial", cli->diags.partial);
	pdx_lifted_write_json(lifted, style.top, &json);
	pdx_json_end_object(&json);
	return PDX_OK;
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(job_fini) struct job job = { .view.keep_quiet = true };
	struct cli_view *view = &job.view;

	PDX_TRY(read_options(&job, cli, err));
	PDX_TRY(refuse_perflog(cli->input, err));
	PDX_TRY(cli_view_open(view, cli, cli->input, err));
	PDX_TRY(open_sources(&job, cli, err));
	if (job.window.marker)
		PDX_TRY(select_frames(&job, cli, err));
	PDX_TRY(cli_view_count(view, cli, PDX_LIFTED_DETAILS, err));

	const struct pdx_lifted_request request = {
		.sources = job.sources,
		.lifter = job.lifter,
		.waits = cli_given(cli, "wait") ? &job.waits : NULL,
		.all_threads = cli->filter.tids.list.count || cli->filter.comms.count,
		.resolver = view->recording ? view->recording->resolver : NULL,
	};

	/* Code outside the lifted binary needs symbols, but no lines. */
	PDX_TRY(pdx_profile_note_gaps(&view->profile, PDX_DETAIL_SYMBOL,
				      cli->verbose ? SIZE_MAX : MOST_GAPS, &cli->diags, err));
	PDX_TRY(pdx_lifted_build(&job.lifted, &view->profile, &request, &cli->diags, err));
	if (job.lifted.recognised)
		pdx_note(&cli->diags, PDX_SEVERITY_DETAIL,
			 "read the sources as %s, and counted %zu %s", job.lifted.lifter->name,
			 job.lifted.threads, job.lifted.threads == 1 ? "thread" : "threads");
	PDX_TRY(cli_sources_protect(cli, job.sources, err));
	return write_result(&job.lifted, cli, err);
}

static const struct cli_option options[] = {
	{ "src", 0, "DIR",
	  "the generated sources (default: the paths in the debug information, then gen/prof)", 0 },
	{ "lifter", 0, "NAME|FILE",
	  "a preset of your own, or nfsu2, n64recomp, ps2recomp, xenonrecomp, rexglue, gbrecomp, "
	  "xboxrecomp or ps3recomp (default: detect it)",
	  0 },
	{ "wait", 0, "REGEX", "symbols that are waits, not work (default: those of Linux)", 0 },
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
		"for each execution of a guest instruction.\n",
	.examples = "pdx lifted\n"
		    "pdx lifted --src gen/prof --format json\n"
		    "pdx lifted --frame-marker probe_game:present --start 600 --end 900\n"
		    "pdx lifted --lifter mine.json\n",
	.groups = CLI_VIEW | CLI_SOURCES,
	.options = options,
	.formats = "text,csv,json",
	.run = run,
};
