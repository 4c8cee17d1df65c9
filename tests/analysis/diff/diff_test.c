#include <math.h>

#include "analysis/diff/runs.h"
#include "support/run.h"
#include "support/small_run.h"

#define HERE "set -e -o pipefail; PT=$PWD/test-data/pt; cd $SCRATCH; "
#define DIFF "pdx diff --symfs symfs a b "

Test(diff, rows_match_across_a_rebuild)
{
	static const char expected[] =
		"symbol,count_a,count_b,weight_a,weight_b,share_a,share_b,change,impact,verdict\n"
		"hot,200,600,200000,600000,0.5,0.75,2,1,increase\n"
		"cold,200,200,200000,200000,0.5,0.25,0,0,unchanged\n";

	write_small_run("a", (struct small_run){ .hot = 200, .cold = 200 });
	write_small_run("b", (struct small_run){ .hot = 600, .cold = 200, .rebuilt = true });
	cr_expect_str_eq(run_ok(HERE DIFF "--format csv"), expected);
	cr_expect_str_eq(
		run_ok(HERE
		       "pdx batch -q a --symfs symfs -o out >&2; pdx diff --symfs symfs out/*.pdx b --format csv"),
		expected);
	expect_contains(run_ok(HERE DIFF), "Total: +100.00%.");
	expect_contains(run_ok(HERE DIFF "--by mnemonic --format json --top 1"), "\"addps\"");
	expect_lacks(run_ok(HERE DIFF "--by mnemonic --format json --top 1"), "\"ret\"");
	expect_contains(run(HERE DIFF "--by address").err, "/opt/demo/app was rebuilt");
}

/* The verdicts are those of the exact two-sided binomial test at 5%. */
Test(diff, changes_within_sampling_error_are_marked)
{
	static const struct {
		unsigned a, b;
		const char *verdict;
	} cases[] = {
		{ 0, 5, "within_error" },   { 0, 6, "increase" },
		{ 6, 0, "decrease" },	    { 40, 60, "within_error" },
		{ 39, 61, "increase" },	    { 1000, 1080, "within_error" },
		{ 1000, 1100, "increase" }, { 1000, 1000, "unchanged" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		write_small_run("a", (struct small_run){ .hot = cases[i].a, .cold = 10 });
		write_small_run("b", (struct small_run){ .hot = cases[i].b, .cold = 10 });
		cr_expect_str_eq(run_ok(HERE DIFF "--format csv | grep ^hot | cut -d, -f10"),
				 formatted("%s\n", cases[i].verdict), "%u to %u", cases[i].a,
				 cases[i].b);
	}
}

Test(diff, a_coarse_capture_may_miss_a_small_function)
{
	write_small_run("a", (struct small_run){ .hot = 1000, .cold = 20 });
	write_small_run("b", (struct small_run){ .hot = 10, .period = 100000 });
	cr_expect_str_eq(run_ok(HERE DIFF "--format csv | grep ^cold | cut -d, -f10"),
			 "within_error\n");
}

Test(diff, the_gate)
{
	static const struct {
		const char *name;
		struct small_run b;
		const char *options;
		int status;
	} cases[] = {
		{ "the same", { .hot = 1000, .cold = 1000 }, "0", 0 },
		{ "faster", { .hot = 100, .cold = 1000 }, "0", 0 },
		{ "noise", { .hot = 1050, .cold = 1000 }, "0", 0 },
		{ "slower", { .hot = 1400, .cold = 1000 }, "19.9", 3 },
		{ "with a per cent sign", { .hot = 1400, .cold = 1000 }, "19.9%", 3 },
		{ "at the limit", { .hot = 1400, .cold = 1000 }, "20", 0 },
		{ "spread over rows", { .hot = 1200, .cold = 1200 }, "15", 3 },
		{ "hidden by a gain", { .hot = 1400, .cold = 600 }, "15", 3 },
		{ "the total alone", { .hot = 1400, .cold = 600 }, "15 --by event", 0 },
		{ "sampled faster", { .hot = 2000, .cold = 2000, .period = 500 }, "0", 0 },
		{ "other modifiers", { .hot = 2000, .cold = 1000, .event = "cycles:u" }, "5", 3 },
		{ "other terms",
		  { .hot = 2000, .event = "cycles/freq=9,call-graph=fp/u" },
		  "5",
		  3 },
		{ "unknown terms", { .hot = 2000, .event = "cycles/config=9/" }, "5", 1 },
		{ "another event", { .hot = 1000, .event = "branches" }, "5", 1 },
		{ "nothing recorded", { .hot = 0 }, "5", 1 },
		{ "no number", { .hot = 1 }, "lots", 2 },
	};

	write_small_run("a", (struct small_run){ .hot = 1000, .cold = 1000 });
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		write_small_run("b", cases[i].b);

		struct run result = run(HERE DIFF "-o report --fail-above %s", cases[i].options);

		cr_expect_eq(result.status, cases[i].status, "%s: %s", cases[i].name, result.err);
		if (result.status == 3) {
			expect_contains(result.err, "regression above");
			run_ok(HERE "rm report");
		}
	}
}

Test(diff, different_events_compare_only_in_their_shares)
{
	write_small_run("a", (struct small_run){ .hot = 100, .cold = 100 });
	write_small_run("b", (struct small_run){ .hot = 30, .cold = 10, .event = "branches" });

	struct run result = run(HERE DIFF "--format csv");

	expect_contains(result.out, "cold,100,10,100000,10000,0.5,0.25,,-0.25,decrease");
	expect_contains(result.err, "only shares are compared");
	expect_contains(run_ok(HERE DIFF "--by event,symbol --format csv"), "branches,hot,0,30,");
}

Test(diff, the_same_trace_twice_is_one_mean)
{
	run_ok(HERE
	       "pdx batch $PT/ripple.data --symfs $PT/symfs -o out; pdx merge out out -o twice");

	const char *text = run_ok(HERE "pdx diff out/*.pdx twice");

	expect_contains(text, "twice, the mean of 2 runs");
	expect_contains(text, "Total: unchanged. Counts are exact.");
}

Test(diff, one_traced_instruction_counts)
{
	const char *rows =
		run_ok(HERE "pdx diff --symfs $PT/symfs --symfs $PT/../lifted/symfs --by address "
			    "--format csv $PT/ripple.data $PT/../lifted/game-pt.data");

	expect_contains(rows, ",1,0,1,0,");
	expect_lacks(rows, "within_error");
}

/* From a table of Student's t. Against a lone value, a pooled variance of 1 has the error below. */
Test(diff, students_t)
{
	static const double cases[][3] = {
		{ 1, 12.706, 0.05 }, { 2, 4.303, 0.05 },  { 3, 5.841, 0.01 },  { 4, 2.776, 0.05 },
		{ 7, 5.408, 0.001 }, { 10, 3.169, 0.01 }, { 30, 2.042, 0.05 },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		double freedom = cases[i][0], error = sqrt(1 + 1 / (freedom + 1));
		struct pdx_moments many = { freedom + 1, 0, freedom },
				   one = { 1, cases[i][1] * error, 0 };

		cr_expect_float_eq(pdx_chance_of_difference(many, one), cases[i][2],
				   cases[i][2] / 500, "%g degrees", freedom);
	}
}

static void write_runs(const char *folder, const unsigned hot[4], unsigned cold)
{
	for (size_t i = 0; i < 4 && hot[i]; i++)
		write_small_run(formatted("%s/%zu.data", folder, i),
				(struct small_run){ .hot = hot[i], .cold = cold });
}

Test(diff, several_runs_give_their_mean)
{
	static const char expected[] = "hot,1000,1300,1000000,1300000,1,1,0.3,0.3,increase\n";

	write_runs("a", (unsigned[4]){ 980, 1020, 990, 1010 }, 0);
	write_small_run("b", (struct small_run){ .hot = 1300 });
	run_ok(HERE "pdx batch a --symfs symfs -o saved; pdx merge saved -o merged; "
		    "pdx merge saved --drop capture -o blended");
	for (const char *const *a =
		     (const char *const[]){ "a", "saved", "merged", "blended", NULL };
	     *a; a++) {
		struct run result =
			run(HERE "pdx diff --symfs symfs %s b --fail-above 5 --format csv", *a);

		cr_expect_eq(result.status, 3, "%s: %s", *a, result.err);
		expect_contains(result.out, expected);
		cr_expect_eq(strstr(result.err, "noise between runs is unknown") != NULL,
			     **a == 'b', "%s", *a);
	}
	expect_contains(run_ok(HERE DIFF), "A: a, the mean of 4 runs, 1,000 samples");
	expect_contains(run_ok(HERE DIFF "--format json"), "\"runs_a\": 4");
	expect_contains(run_ok(HERE "pdx diff --symfs symfs b b"), "noise between runs is unknown");
	expect_contains(run_ok(HERE DIFF "--by capture"), "each row is of one run");
}

/* A's runs have a deviation of 129, and so have B's: t is the shift over 91.3, with 6 degrees. */
Test(diff, the_noise_is_that_between_runs)
{
	static const struct {
		const char *name, *options;
		unsigned shift, cold;
		int status;
	} cases[] = {
		{ "far beyond sampling error, but p is 0.07", "", 200, 0, 0 },
		{ "p is 0.017, and the row has all of the allowance", "", 300, 0, 3 },
		{ "p is 0.017, but a row of a fifth has only 0.005", "--shares", 300, 4600, 0 },
		{ "p is 0.0006", "--shares", 600, 4600, 3 },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		unsigned shift = cases[i].shift;

		write_runs("a", (unsigned[4]){ 850, 950, 1050, 1150 }, cases[i].cold);
		write_runs("b",
			   (unsigned[4]){ 850 + shift, 950 + shift, 1050 + shift, 1150 + shift },
			   cases[i].cold);
		cr_expect_eq(run(HERE DIFF "--fail-above 1 %s", cases[i].options).status,
			     cases[i].status, "%s", cases[i].name);
	}
}

Test(diff, a_run_without_a_row_has_none_of_it)
{
	write_runs("a", (unsigned[4]){ 100, 100, 100, 100 }, 0);
	write_runs("b", (unsigned[4]){ 100, 100, 100 }, 0);
	write_small_run("b/3.data", (struct small_run){ .hot = 100, .cold = 400 });
	cr_expect_str_eq(run_ok(HERE DIFF "--format csv | grep ^cold | cut -d, -f2,3,10"),
			 "0,100,within_error\n");
}

Test(diff, a_small_mean_is_not_nothing)
{
	write_runs("a", (unsigned[4]){ 100, 100, 100, 101 }, 0);
	write_runs("b", (unsigned[4]){ 100, 100, 100 }, 0);
	write_small_run("b/3.data", (struct small_run){ .hot = 100, .cold = 1 });
	cr_expect_str_eq(run_ok(HERE DIFF "| awk '/hot|cold/ { print $4, $5, $8 }' | sort"),
			 "0 0.25 cold\n100 100 hot\n");
	expect_contains(run_ok(HERE DIFF "--format csv"), "\ncold,0,1,0,250,");
}

/* The quotient is the period. A's deviate by 129 and so do B's: t is the shift over 91.3. */
Test(diff, quotients_of_several_runs)
{
	static const struct {
		unsigned shift, cold;
		const char *expected;
	} cases[] = {
		{ 200, 0, "hot,1000,1200,0.2,within_error\n" }, /* p is 0.07 */
		{ 300, 0, "hot,1000,1300,0.3,increase\n" },	/* p is 0.017 */
		{ 0, 1000, "cold,,1000,,increase\nhot,1000,1000,0,unchanged\n" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		for (unsigned n = 0; n < 4; n++) {
			struct small_run each = { .hot = 1000, .period = 850 + 100 * n };

			write_small_run(formatted("a/%u.data", n), each);
			each.period += cases[i].shift;
			each.cold = cases[i].cold;
			write_small_run(formatted("b/%u.data", n), each);
		}
		cr_expect_str_eq(run_ok(HERE DIFF
					"--metrics weight/count --format csv | tail -n +2 | "
					"cut -d, -f1-4,6 | sort"),
				 cases[i].expected);
	}
}

Test(diff, a_problem_of_several_runs_is_told_once)
{
	write_runs("a", (unsigned[4]){ 9, 9, 9, 9 }, 0);
	write_runs("b", (unsigned[4]){ 9, 9, 9 }, 0);
	write_small_run("b/3.data", (struct small_run){ .hot = 9, .rebuilt = true });
	run_ok(HERE "rm -r symfs/opt");

	const char *count = " 2>&1 >/dev/null | grep -c 'not found'";
	struct run result = run(HERE DIFF "--format json");

	cr_expect_str_eq(run_ok(HERE DIFF "%s", count), "2\n");
	cr_expect_str_eq(run_ok(HERE DIFF "-v %s", count), "8\n");
	expect_contains(result.err,
			"b/3.data: 100% of the samples are [unknown], in /opt/demo/new/app");
	expect_contains(result.err, "6 more such problems");
	expect_contains(result.out, "\"input\": \"b/2.data\"");
	cr_expect_eq(run(HERE DIFF "--strict").status, 1);
}

Test(diff, folders_that_are_refused)
{
	write_small_run("b", (struct small_run){ .hot = 1 });
	run_ok(HERE "mkdir a");
	expect_contains(run(HERE DIFF).err, "a: holds no capture");
	write_runs("a", (unsigned[4]){ 5 }, 0);
	expect_contains(run(HERE DIFF "-o a/0.data").err, "would overwrite an input");
	write_small_run("a/1.data", (struct small_run){ .hot = 1, .event = "branches" });
	expect_contains(run(HERE DIFF).err, "a/1.data: it counts branches");
	run_ok(HERE "pdx batch a --symfs symfs -o a");
	expect_contains(run(HERE DIFF).err, "both captures and saved profiles");
}

Test(diff, shares_alone_and_the_default_files)
{
	write_small_run("perf.data.old", (struct small_run){ .hot = 1000, .cold = 1000 });
	write_small_run("perf.data", (struct small_run){ .hot = 3000, .cold = 3000 });
	cr_expect_eq(run(HERE "pdx diff --symfs symfs --fail-above 199").status, 3);
	expect_contains(run_ok(HERE "pdx diff --symfs symfs --fail-above 0 --shares --format csv"),
			"0.5,0.5,,0,unchanged");
}

/* As in test-data/samples/fractal.folded. */
Test(diff, children)
{
	expect_contains(
		run_ok("cd test-data/samples; pdx diff --children --symfs symfs --format csv fractal.data fractal.data"),
		"\nhash_tree,130,130,");
}
