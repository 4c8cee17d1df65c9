/* pdx export --format callgrind, read as formats/callgrind.md and Valgrind's manual describe it. */
#include "base/error.h"
#include "export/fixture.h"
#include "export/true_stacks.h"

#define SORTED " | LC_ALL=C sort"

/* Leaves "FUNCTION FILE LINE ADDRESS COST" in `costs`, and in `calls` also "CALLEE NUMBER". */
#define READER \
	"function named(kind,  id) { id = kind substr($1, index($1, \"(\")); " \
	"  if (NF > 1) names[id] = $2; if (!(id in names)) exit 1; return names[id] } " \
	"/^fn=/ { fn = named(\"fn\") } /^cfn=/ { callee = named(\"fn\") } " \
	"/^f[lie]=/ { file = named(\"fl\") } /^cfi=/ { named(\"fl\") } /^c?ob=/ { named(\"ob\") } " \
	"/^calls=/ { number = substr($1, 7) + 0; if (!number) exit 1 } " \
	"/^0x/ && !number { print fn, file, $2, $1, $3 >\"costs\"; total += $3 } " \
	"/^0x/ && number { print fn, file, $2, $1, $3, callee, number >\"calls\"; number = 0 } " \
	"/^summary:/ { summary = $2 } /^totals:/ { totals = $2 } " \
	"END { printf \"\" >>\"calls\"; if (!total || summary != total || totals != total) exit 1 }"

/* Returns the notes. */
static const char *export(const char *input, const char *options)
{
	struct run got =
		run("pdx export --format callgrind %s %s -o $SCRATCH/out && cd $SCRATCH && "
		    "rm -f calls && awk '%s' out",
		    input, options, READER);

	cr_assert_eq(got.status, 0, "%s %s: %s", input, options, got.err);
	return got.err;
}

static const char *sums(const char *program, const char *files)
{
	return run_ok("cd $SCRATCH && awk '%s END { for (key in sum) if (sum[key]) "
		      "printf \"%%s %%.0f\\n\", key, sum[key] }' %s" SORTED,
		      program, files);
}

/* As the viewers do: what the callers say, or else a function's own cost and that of its calls. */
static const char *inclusive_costs(void)
{
	return sums("{ own[$1] += $5 } NF > 5 { sum[$6] += $5 } "
		    "END { for (f in own) if (!(f in sum) && f != \"[no\") sum[f] = own[f] }",
		    "costs calls");
}

static void expect_costs_of(const char *folded, const char *what)
{
	write_scratch_text("folded", folded);
	expect_same_lines(sums("{ sum[$1] += $5 }", "costs"),
			  sums("{ n = split($1, f, \";\"); sum[f[n]] += $2 }", "folded"), what);
	expect_same_lines(inclusive_costs(),
			  sums("{ for (n = split($1, f, \";\"); n > 1; n--) "
			       "if (seen[f[n]] != NR) { seen[f[n]] = NR; sum[f[n]] += $2 } }",
			       "folded"),
			  what);
}

/* Each has one binary: the true stacks do not tell namesakes in several apart. */
Test(callgrind, costs_from_a_trace_are_those_of_the_true_stacks)
{
	static const char *const scenarios[] = { "plain", "signals", "threads", "transactions" };

	for (size_t i = 0; i < PDX_COUNT(scenarios); i++) {
		struct synth_capture *capture = generate_scenario(scenarios[i]);

		export(input_of(capture), "");
		expect_costs_of(true_stacks_of(capture).folded, scenarios[i]);
		synth_free(capture);
	}
}

Test(callgrind, costs_from_samples_are_those_of_perf_script)
{
	expect_contains(export(FRACTAL, ""), "is written as 1");
	expect_costs_of(run_ok("cat test-data/samples/fractal.folded"), "fractal");
}

/* Here a function is called on some stacks, and is the outermost on others. */
Test(callgrind, stacks_that_start_anywhere_keep_their_costs)
{
	static const char *const scenarios[] = { "overflow", "snapshots" };

	for (size_t i = 0; i < PDX_COUNT(scenarios); i++) {
		struct synth_capture *capture = generate_scenario(scenarios[i]);

		export(input_of(capture), "");
		expect_contains(read_whole(scratch("out"), NULL), ") [no caller]\n");
		expect_costs_of(run_ok("pdx export %s", input_of(capture)), scenarios[i]);
		synth_free(capture);
	}
}

Test(callgrind, filters_and_metrics_choose_the_costs)
{
	static const char *const options[] = { "--time 50%-60%", "--symbols quicksort",
					       "--through median", "--metrics flops" };

	for (size_t i = 0; i < PDX_COUNT(options); i++) {
		export(RIPPLE, options[i]);
		expect_costs_of(run_ok("pdx export " RIPPLE " %s", options[i]), options[i]);
	}
	expect_contains(read_whole(scratch("out"), NULL), "\nevents: flops\n");
	export(FRACTAL, "--metrics time");
	expect_contains(read_whole(scratch("out"), NULL),
			"\nevent: time : time in nanoseconds\nevents: time\n");
}

Test(callgrind, addresses_have_their_true_counts_and_their_lines)
{
	export(RIPPLE, "");
	expect_same_lines(
		sums("{ sum[$4] += $5 }", "costs"),
		run_ok("awk 'NR > 1 { print $1, $2 }' test-data/profile/version-1.tsv" SORTED),
		"counts");
	expect_same_lines(run_ok("awk '{ print $2 \":\" $3 }' $SCRATCH/costs"),
			  run_ok("awk '{ print $4 }' $SCRATCH/costs | "
				 "addr2line -e test-data/pt/symfs/opt/demo/ripple | sed 's/ .*//'"),
			  "lines");
}

/* No loop of ripple starts at a function's first instruction, which so runs once in each call. */
Test(callgrind, calls_and_tail_calls_are_the_true_ones_under_any_metric)
{
	static const char *const options[] = { "", "--metrics time", "--metrics offcpu" };
	const char *truth = run_ok(
		"nm test-data/pt/symfs/opt/demo/ripple | awk 'NR == FNR { runs[$1] = $2; next } "
		"{ sub(/^0*/, \"0x\") } $2 == \"t\" { print $3, runs[$1] }' "
		"test-data/profile/version-1.tsv -" SORTED);

	for (size_t i = 0; i < PDX_COUNT(options); i++) {
		expect_lacks(export(RIPPLE, options[i]), "is written as 1");
		expect_same_lines(sums("{ sum[$6] += $7 }", "calls"), truth, options[i]);
	}
	/* In each of 24 frames, draw_frame calls print_number, and then jumps to it. */
	cr_expect_str_eq(sums("$6 == \"print_number\" { sum[$1] += $7 }", "calls"),
			 "draw_frame 24\nstart 24\n");
}
