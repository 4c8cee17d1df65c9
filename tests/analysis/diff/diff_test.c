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

Test(diff, one_traced_instruction_counts)
{
	run_ok(HERE
	       "pdx batch $PT/ripple.data --symfs $PT/symfs -o out; pdx merge out out -o twice");

	const char *rows = run_ok(HERE "pdx diff out/*.pdx twice --by address --format csv");

	expect_contains(rows, ",1,2,1,2,");
	expect_lacks(rows, "within_error");
	expect_contains(run_ok(HERE "pdx diff out/*.pdx twice"),
			"Total: +100.00%. Counts are exact.");
}
