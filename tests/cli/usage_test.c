/* The command line's frame: help, wrong usage and exit statuses. */
#include "base/error.h"
#include "support/run.h"

#define SAMPLED "--symfs test-data/samples/symfs test-data/samples/fractal.data"

static const char *const commands[] = { "analyze", "info",  "mix",    "lines",	   "annotate",
					"lifted",  "pt",    "events", "export",	   "pack",
					"batch",   "merge", "diff",   "bandwidth", "comm",
					"calls",   "loops", "report" };

Test(usage, every_command_has_help_with_examples_and_a_page)
{
	const char *overview = run_ok("pdx --help");

	for (size_t i = 0; i < PDX_COUNT(commands); i++) {
		const char *name = commands[i], *help = run_ok("pdx %s --help", name);
		const char *examples = strstr(help, "\nExamples:\n");

		expect_contains(overview, formatted("\n  %s ", name));
		cr_assert_not_null(examples, "%s", name);
		expect_contains(examples, formatted("pdx %s", name));
		cr_expect_str_eq(run_ok("pdx help %s", name), help);
		cr_expect_str_eq(run_ok("head -n 1 docs/%s.md", name),
				 formatted("# pdx %s\n", name));
	}
	cr_expect_str_eq(run_ok("pdx --version"), "pdx " PDX_VERSION "\n");
}

Test(usage, wrong_usage_exits_with_2_and_names_the_fault)
{
	static const struct {
		const char *arguments, *message;
	} cases[] = {
		{ "", "usage: pdx COMMAND" },		{ "mixx", "no command 'mixx'" },
		{ "Makefile", "pdx analyze Makefile" }, { "mix --comm x", "did you mean --comms?" },
		{ "mix -Z", "unknown option -Z" },	{ "mix --by", "--by needs a value" },
		{ "mix --strict=1", "takes no value" }, { "mix --format yaml", "not 'yaml'" },
		{ "mix -j0", "from 1 to 1024" },	{ "mix --top few", "whole number" },
		{ "mix --pid 1,x", "--pid" },		{ "mix --comms a,,b", "empty item" },
		{ "mix a b", "too many arguments" },	{ "mix -i a b", "too many arguments" },
		{ "diff a", "too few arguments" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct run got = run("pdx %s", cases[i].arguments);

		cr_expect_eq(got.status, 2, "pdx %s", cases[i].arguments);
		cr_expect_str_empty(got.out, "pdx %s", cases[i].arguments);
		expect_contains(got.err, cases[i].message);
	}
}

Test(usage, the_file_can_be_given_in_every_way)
{
	static const char *const ways[] = {
		"pdx mix --symfs $S -i $F",
		"pdx mix $F --symfs=$S",
		"pdx mix --symfs $S -j1 -- $F",
		"pdx mix --symfs $S - <$F",
		"cat $F | pdx mix --symfs $S -",
		"pdx mix --symfs $S <(cat $F)",
		"cp $F $SCRATCH/perf.data; cd $SCRATCH; pdx mix --symfs $S",
	};
	const char *usual = run_ok("pdx mix " SAMPLED);

	expect_contains(usual, "vmovapd");
	for (size_t i = 0; i < PDX_COUNT(ways); i++)
		cr_expect_str_eq(
			run_ok("S=$PWD/test-data/samples/symfs F=test-data/samples/fractal.data; %s",
			       ways[i]),
			usual, "%s", ways[i]);
}

Test(usage, a_partial_result_fails_only_under_strict)
{
	const char *command = "pdx mix --symfs $SCRATCH test-data/samples/fractal.data";
	struct run lenient = run("%s -q", command), strict = run("%s --strict", command);

	cr_expect_eq(lenient.status, 0);
	expect_contains(lenient.out, "[unknown]");
	expect_contains(lenient.err, "/opt/demo/fractal");
	cr_expect_eq(strict.status, 1);
	cr_expect_eq(run("pdx mix --strict " SAMPLED).status, 0);
}

Test(usage, colour_is_for_terminals)
{
	const char *on_terminal = "TERM=xterm %s script -qec 'pdx analyze " SAMPLED "' /dev/null";

	expect_lacks(run_ok("TERM=xterm pdx analyze " SAMPLED " 2>&1"), "\033");
	expect_contains(run_ok(on_terminal, "NO_COLOR="), "\033[");
	expect_lacks(run_ok(on_terminal, "NO_COLOR=1"), "\033[1");
}

Test(usage, the_wrong_kind_of_file_is_named_with_its_reader)
{
	static const struct {
		const char *file, *message, *readers;
	} kinds[] = {
		{ "test-data/pt/symfs/opt/demo/ripple", "an ELF binary; record it", "" },
		{ "test-data/fuzz/pincomm/every-record.gz", "`pdx comm` reads it", "comm" },
		{ "test-data/profile/version-1.pdx", "`pdx mix`", "mix merge" },
		{ "$SCRATCH/bare.pt", "`pdx pt --raw", "" },
	};
	static const char *const tried[] = { "mix", "pt", "merge", "bandwidth", "comm" };

	write_scratch_text("bare.pt", "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82");
	for (size_t i = 0; i < PDX_COUNT(kinds) * PDX_COUNT(tried); i++) {
		const char *command = tried[i % PDX_COUNT(tried)];
		size_t kind = i / PDX_COUNT(tried);

		if (strstr(kinds[kind].readers, command))
			continue;

		struct run result = run("pdx %s %s -o $SCRATCH/out.pdx", command, kinds[kind].file);

		cr_expect_eq(result.status, 1, "%s %s", command, kinds[kind].file);
		expect_contains(result.err, kinds[kind].message);
	}
}
