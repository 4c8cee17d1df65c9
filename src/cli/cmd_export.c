#include <unistd.h>

#include "cli/commands.h"
#include "cli/view.h"
#include "export/perfetto/perfetto.h"
#include "export/pprof/pprof.h"
#include "profile/query/flames.h"

/* Without --format, the name given to -o may tell it. */
static const char *format_of(const struct cli *cli)
{
	static const struct {
		const char *ending, *format;
	} endings[] = {
		{ ".svg", "svg" },	     { ".pprof", "pprof" },
		{ ".pb.gz", "pprof" },	     { ".pftrace", "perfetto" },
		{ ".perfetto", "perfetto" }, { ".perfetto-trace", "perfetto" },
	};
	const char *path = cli_given(cli, "format") ? NULL : cli_value(cli, "output");

	for (size_t i = 0; path && i < PDX_COUNT(endings); i++)
		if (pdx_ends_with(path, endings[i].ending))
			return endings[i].format;
	return cli->format;
}

static enum pdx_status write_flame(struct cli_view *view, struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_flame_fini) struct pdx_flame flame = { 0 };
	bool inlines = cli_given(cli, "inline");
	unsigned details = PDX_DETAIL_STACKS | PDX_DETAIL_COMM | PDX_DETAIL_SYMBOL;

	PDX_TRY(cli_view_count(view, cli, details | (inlines ? PDX_DETAIL_FRAMES : 0), err));
	PDX_TRY(pdx_flame_add_stacks(&flame, &view->profile, inlines, err));
	return cli_view_write_flame(view, cli, &flame, "Call stacks", err);
}

static enum pdx_status check_binary_output(const struct cli *cli, struct pdx_error *err)
{
	if (isatty(cli->out->fd))
		return pdx_fail(err, PDX_USAGE,
				"--format %s is binary, and is not written to a terminal; name a "
				"file, as in: -o %s",
				cli->format,
				cli_format_is(cli, "pprof") ? "profile.pb.gz" : "calls.pftrace");
	if (cli->top)
		return pdx_fail(err, PDX_USAGE,
				"--top does not go with --format %s; select with the filters",
				cli->format);
	return PDX_OK;
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(cli_view_close) struct cli_view view = { 0 };

	cli->format = format_of(cli);

	bool pprof = cli_format_is(cli, "pprof"), perfetto = cli_format_is(cli, "perfetto");

	if (pprof || perfetto)
		PDX_TRY(check_binary_output(cli, err));
	if (perfetto && cli_given(cli, "inline"))
		return pdx_fail(err, PDX_USAGE,
				"--inline does not go with --format perfetto, which shows calls");
	PDX_TRY(cli_view_open(&view, cli, cli->input, err));
	PDX_TRY(cli_view_need_recording(&view, "pdx export",
					perfetto ? "times and call stacks" : "call stacks", err));
	if (perfetto)
		return pdx_write_perfetto(cli->out, view.recording, &cli->filter, err);
	if (!pprof)
		return write_flame(&view, cli, err);
	PDX_TRY(cli_view_count(&view, cli, PDX_PPROF_DETAILS, err));
	return pdx_write_pprof(cli->out, &view.profile, view.recording, err);
}

static const struct cli_option options[] = {
	{ "inline", 0, NULL, "in folded and svg, show inlined functions as frames", 0 },
	{ 0 },
};

const struct cli_command cli_export = {
	.name = "export",
	.summary = "call stacks for flame graphs, pprof and Perfetto",
	.operands = "[FILE]",
	.description =
		"Writes call stacks, from recorded call chains or rebuilt from Intel PT. Counts\n"
		"are samples, or traced instructions. FILE is a capture or a bundle.\n"
		"\n"
		"  folded    a line for each stack, as flame graph tools read it\n"
		"  svg       a flame graph\n"
		"  pprof     a gzipped profile, with lines and inlined functions\n"
		"  perfetto  each thread's calls over time, from Intel PT, with context\n"
		"            switches, ptwrite and power events\n"
		"\n"
		"Without --format, -o NAME.svg, NAME.pb.gz or NAME.pftrace chooses the format.\n",
	.examples = "perf record -g ./prog && pdx export -o flame.svg\n"
		    "pdx export --inline --comms ffmpeg --top 10\n"
		    "pdx export --format pprof -o profile.pb.gz\n"
		    "pdx export --format perfetto --time 40%-45% -o calls.pftrace\n",
	.groups = CLI_CAPTURE | CLI_TOP,
	.options = options,
	.formats = "folded,svg,pprof,perfetto",
	.run = run,
};
