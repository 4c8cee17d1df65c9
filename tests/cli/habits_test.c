/* Short ways to ask: perf's names, parts of names, and the commands that the overview suggests. */
#include "output/diagnostics.h"
#include "support/run.h"
#include "support/small_run.h"

#define FRACTAL " --symfs test-data/samples/symfs test-data/samples/fractal.data"
#define RIPPLE " --symfs test-data/pt/symfs test-data/pt/ripple.data"

Test(habits, a_short_way_gives_what_the_long_one_does)
{
	static const char *const cases[][2] = {
		{ "report --stdio --no-children" FRACTAL, "mix --by comm,dso,symbol" FRACTAL },
		{ "report --sort=dso,sym" FRACTAL, "mix --by dso,symbol" FRACTAL },
		{ "mix -s sym --where sym=check*" FRACTAL,
		  "mix --by symbol --where symbol=checksum" FRACTAL },
		{ "annotate" FRACTAL, "annotate draw_row" FRACTAL },
		{ "annotate --comms summarise" FRACTAL,
		  "annotate checksum --comms summarise" FRACTAL },
		{ "annotate 'ch*m'" FRACTAL, "annotate checksum" FRACTAL },
		{ "annotate _ROW" FRACTAL, "annotate draw_row" FRACTAL },
		{ "calls hash_" FRACTAL, "calls hash_tree" FRACTAL },
		{ "calls --format json -q sort" RIPPLE
		  "| grep -v -e function_chosen -e diagnostics -e '^ *]'",
		  "calls --format json quicksort" RIPPLE "| grep -v -e diagnostics -e '^ *]'" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
		cr_expect_str_eq(run_ok("pdx %s", cases[i][0]), run_ok("pdx %s", cases[i][1]), "%s",
				 cases[i][0]);
}

Test(habits, a_choice_is_told_and_a_doubt_is_refused)
{
	struct run unclear = run("pdx annotate '*'" FRACTAL);

	cr_expect_eq(unclear.status, 1);
	expect_contains(unclear.err, "fits 2 functions; name one: draw_row, checksum");
	expect_contains(run("pdx calls sum" FRACTAL).err, "name one: checksum, summarise");
	expect_contains(run("pdx calls hash_" FRACTAL).err, "showing hash_tree");
	expect_contains(run("pdx annotate" FRACTAL).err, "showing draw_row");
}

#define IN_SCRATCH "cd $SCRATCH; pdx %s --symfs symfs %s"
#define SORTER(order) "Sorter<std::vector<long, std::allocator<long> >, std::" order "<long> >::run"

Test(habits, long_names_are_shortened_in_text_and_can_be_pasted)
{
	static const char *const tables[] = { "mix --by symbol", "report", "lines --by function",
					      "calls", "diff perf.data perf.data" };

	write_small_run("perf.data", (struct small_run){ .hot = 3,
							 .cold = 1,
							 .hot_name = SORTER("less"),
							 .cold_name = SORTER("greater") });
	for (size_t i = 0; i < PDX_COUNT(tables); i++) {
		expect_contains(run_ok(IN_SCRATCH, tables[i], ""), " Sorter<…less…>::run\n");
		expect_contains(run_ok(IN_SCRATCH, tables[i], "--top 1"), " Sorter<…>::run\n");
		expect_contains(run_ok(IN_SCRATCH, tables[i], "-v"), SORTER("less"));
		expect_contains(run_ok(IN_SCRATCH, tables[i], "--format csv"), SORTER("less"));
		expect_contains(run_ok(IN_SCRATCH, tables[i], "--format json"), "std::allocator");
	}
	expect_contains(run_ok(IN_SCRATCH, "analyze", ""), " Sorter<…greater…>::run ");
	expect_contains(run(IN_SCRATCH, "annotate", "'Sorter<…>::run'").err,
			"name one: Sorter<…less…>::run, Sorter<…greater…>::run");
	expect_contains(run_ok(IN_SCRATCH, "annotate", "'Sorter<…greater…>::run'"),
			SORTER("greater") " at");
}

Test(habits, suggested_commands_read_what_the_overview_did)
{
	const char *shown = run_ok("pdx analyze --comms summarise" FRACTAL
				   " | sed -n 's/.* · pdx/pdx/p' | bash -e");

	expect_contains(shown, "130 samples");
	expect_contains(shown, "checksum");
	expect_lacks(shown, "draw_row");
	run_ok("pdx analyze" RIPPLE " | sed -n 's/.* · pdx/pdx/p' | bash -e");
}

Test(habits, the_overview_says_each_thing_once)
{
	for (const char *const *how = (const char *const[]){ "", "-q", "-v", NULL }; *how; how++) {
		struct run result =
			run("pdx analyze %s --symfs $SCRATCH test-data/samples/fractal.data", *how);

		expect_contains(result.out, "are [unknown]");
		expect_lacks(result.err, "are [unknown]");
	}
}

Test(habits, small_problems_and_missing_sources_are_summed_up)
{
	struct pdx_diagnostics all = { 0 }, digest = { 0 };
	static const enum pdx_diagnostic_code expected[] = {
		PDX_DIAG_UNRESOLVED_BINARY, PDX_DIAG_UNRESOLVED_SMALL, PDX_DIAG_BUNDLE_LACKS_FILE,
		PDX_DIAG_BUNDLE_LACKS_FILE, PDX_DIAG_MORE_LIKE_THIS,
	};
	struct pdx_arena arena = { 0 };
	size_t at = 0;

	for (uint64_t amount = 10; amount >= 8; amount--)
		pdx_diagnose(&all, PDX_SEVERITY_LOSS, UNRESOLVED_BINARY,
			     .subject = "[kernel.kallsyms]", .amount = amount, .total = 10000,
			     .remedy = "give --kallsyms");
	pdx_diagnose(&all, PDX_SEVERITY_LOSS, BUNDLE_LACKS_FILE, .unit = "binary");
	for (uint64_t i = 0; i < 5; i++)
		pdx_diagnose(&all, PDX_SEVERITY_LOSS, BUNDLE_LACKS_FILE, .unit = "source",
			     .amount = i);
	pdx_diagnostics_digest(&all, (struct pdx_digest){ .end = all.set.count, .most_gaps = 4 },
			       &digest);
	cr_assert_eq(digest.set.count, PDX_COUNT(expected));
	pdx_diagnostics_each (item, &digest) {
		if (!at)
			expect_contains(pdx_diagnostic_words(item, PDX_WORD_REMEDY, &arena),
					"cycles:u");
		cr_expect_eq(item->code, expected[at++]);
	}
	pdx_arena_fini(&arena);
	pdx_diagnostics_fini(&digest);
	pdx_diagnostics_fini(&all);
}
