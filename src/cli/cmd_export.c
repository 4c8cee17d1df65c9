#include <math.h>
#include <unistd.h>

#include "base/number.h"
#include "cli/commands.h"
#include "cli/query.h"
#include "export/callgrind/callgrind.h"
#include "export/perfetto/perfetto.h"
#include "export/pprof/pprof.h"
#include "profile/query/flames.h"

static unsigned details_of(const struct cli *cli)
{
	if (cli_format_is(cli, "pprof"))
		return PDX_PPROF_DETAILS;
	if (cli_format_is(cli, "callgrind"))
		return PDX_CALLGRIND_DETAILS;
	return PDX_DETAIL_STACKS | PDX_DETAIL_COMM | PDX_DETAIL_SYMBOL |
	       (cli_given(cli, "inline") ? PDX_DETAIL_FRAMES : 0);
}

static enum pdx_status write_stacks(struct cli *cli, struct pdx_query *query, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_flame_fini) struct pdx_flame flame = { 0 };
	unsigned parts = PDX_FLAME_CALLERS | (cli_given(cli, "inline") ? PDX_FLAME_INLINES : 0);
	struct pdx_cost cost;

	query->details |= details_of(cli);
	PDX_TRY(pdx_input_query(&cli->opened, query, err));
	PDX_TRY(cli_cost(cli, query, &cost, err));
	PDX_TRY(pdx_cost_need_stacks(&cost, err));
	if (cli_format_is(cli, "pprof"))
		return pdx_write_pprof(cli->out, &query->profile, &cost, cli->opened.recording,
				       err);
	if (cli_format_is(cli, "callgrind"))
		return pdx_write_callgrind(cli->out, query, &cost, &cli->diags, err);
	PDX_TRY(pdx_flame_add_stacks(&flame, &query->profile, &cost, parts, err));
	return cli_write_flame(cli, query, &cost, &flame, "Call stacks", err);
}

static enum pdx_status check_options(const struct cli *cli, struct pdx_error *err)
{
	static const char *const of_profiles[] = { "inline", "metrics", "where", "through" };
	bool pprof = cli_format_is(cli, "pprof"), perfetto = cli_format_is(cli, "perfetto");

	if ((pprof || perfetto) && isatty(cli->out->fd))
		return pdx_fail(err, PDX_USAGE,
				"--format %s is binary, and is not written to a terminal; name a "
				"file, as in: -o %s",
				cli->format, pprof ? "profile.pb.gz" : "calls.pftrace");
	if ((pprof || perfetto || cli_format_is(cli, "callgrind")) && cli->top)
		return pdx_fail(err, PDX_USAGE,
				"--top does not go with --format %s; select with the filters",
				cli->format);
	for (size_t i = 0; perfetto && i < PDX_COUNT(of_profiles); i++)
		if (cli_given(cli, of_profiles[i]))
			return pdx_fail(
				err, PDX_USAGE,
				"--%s does not go with --format perfetto, which is a timeline",
				of_profiles[i]);
	if (!perfetto && cli_given(cli, "min-duration"))
		return pdx_fail(err, PDX_USAGE,
				"--min-duration needs --format perfetto, which draws single calls");
	return PDX_OK;
}

static enum pdx_status read_min_duration(const struct cli *cli, uint64_t *nanoseconds,
					 struct pdx_error *err)
{
	static const struct {
		const char *name;
		double nanoseconds;
	} units[] = { { "ns", 1 }, { "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 } };
	const char *text = cli_value(cli, "min-duration");
	char *unit;

	if (!text || pdx_parse_number(text, nanoseconds))
		return PDX_OK;

	double number = strtod(text, &unit);

	for (size_t i = 0; unit != text && i < PDX_COUNT(units); i++) {
		double value = number * units[i].nanoseconds;

		if (pdx_equal(unit, units[i].name) && value >= 0 && value < (double)INT64_MAX) {
			*nanoseconds = (uint64_t)llround(value);
			return PDX_OK;
		}
	}
	return pdx_fail(err, PDX_USAGE,
			"--min-duration needs a time such as 500ns, 20us, 1.5ms or 2s, not '%s'",
			text);
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_query_fini) struct pdx_query query = { 0 };
	bool perfetto = cli_format_is(cli, "perfetto");
	uint64_t min_duration = 0;

	PDX_TRY(check_options(cli, err));
	PDX_TRY(read_min_duration(cli, &min_duration, err));
	PDX_TRY(cli_query(cli, NULL, &query, err));
	if (query.details & PDX_DETAIL_GUEST_FRAMES && !cli_format_is(cli, "folded") &&
	    !cli_format_is(cli, "svg"))
		return pdx_fail(err, PDX_USAGE, "--by guest_function is for folded and svg, not %s",
				cli->format);
	PDX_TRY(cli_open_recording(cli, "pdx export",
				   perfetto ? "times and call stacks" : "call stacks", err));
	if (!perfetto)
		return write_stacks(cli, &query, err);
	cli->opened.recording->read_ahead = cli->threads > 1;
	return pdx_write_perfetto(cli->out, cli->opened.recording, &cli->filter, min_duration, err);
}

static const struct cli_option options[] = {
	CLI_FRAMES_OPTION,
	CLI_ONE_METRIC_OPTION,
	{ "inline", 0, NULL, "in folded and svg, show inlined functions as frames", 0 },
	{ "min-duration", 0, "TIME", "in perfetto, leave out calls shorter than this, such as 20us",
	  0 },
	{ 0 },
};

const struct cli_command cli_export = {
	.name = "export",
	.summary = "call stacks for flame graphs, pprof, KCachegrind and Perfetto",
	.operands = "[FILE]",
	.description =
		"Writes call stacks, from samples or rebuilt from Intel PT. Folded lines count\n"
		"samples or traced instructions, and a flame graph is drawn by their weight,\n"
		"unless --metrics says otherwise. FILE is a capture or a bundle.\n"
		"\n"
		"  folded     a line for each stack, as flame graph tools read it\n"
		"  svg        a flame graph\n"
		"  pprof      a gzipped profile, with lines and inlined functions\n"
		"  callgrind  costs and calls by line, for KCachegrind and callgrind_annotate\n"
		"  perfetto   each thread over time: its samples and context switches, and\n"
		"             from Intel PT its calls, ptwrite and power events\n"
		"\n"
		"Without --format, -o NAME.svg, NAME.pb.gz, callgrind.out.NAME or NAME.pftrace\n"
		"chooses the format.\n",
	.examples = "perf record -g ./prog && pdx export -o flame.svg\n"
		    "pdx export --inline --comms ffmpeg --top 10\n"
		    "pdx export --metrics weight --through parse\n"
		    "pdx export --metrics offcpu -o waits.svg\n"
		    "pdx export --format pprof -o profile.pb.gz\n"
		    "pdx export -o callgrind.out.1 && kcachegrind\n"
		    "pdx export --min-duration 20us -o calls.pftrace\n"
		    "pdx export --format perfetto --time 40%-45% -o calls.pftrace\n",
	.groups = CLI_CAPTURE | CLI_WHERE | CLI_TOP,
	.options = options,
	.formats = "folded,svg,pprof,perfetto,callgrind",
	.run = run,
};
