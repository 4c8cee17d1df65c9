/* Profiles of the bundled captures, against what perf and the generator's truth say of them. */
#include "profile/input.h"
#include "profile/query/flames.h"
#include "support/run.h"

#define FRACTAL "--symfs test-data/samples/symfs test-data/samples/fractal.data"
#define RIPPLE "--symfs test-data/pt/symfs test-data/pt/ripple.data"
#define RIPPLE_TRUTH \
	"awk 'NR > 1 { print $1 \",0x\" $6 \",\" $7 }' test-data/pt/ripple.counts.tsv | sort"
#define ROWS(columns) "--format csv | tail -n +2 | cut -d, -f" columns " | sort"

static void expect_same(const char *command, const char *oracle)
{
	const char *expected = run_ok("%s", oracle), *got = run_ok("%s", command);

	cr_assert_gt(strlen(expected), 0);
	cr_expect_str_eq(got, expected, "%s gives:\n%.600s", command, got);
}

Test(recorded, stacks_are_those_of_perf_script)
{
	const char *root = "test-data/samples/symfs";
	struct pdx_search search = { .symfs = { &root, 1 } };
	PDX_CLEANUP(pdx_query_fini)
	struct pdx_query query = { .details = PDX_DETAIL_STACKS | PDX_DETAIL_SYMBOL |
					      PDX_DETAIL_COMM };
	PDX_CLEANUP(pdx_diagnostics_fini) struct pdx_diagnostics diags = { 0 };
	PDX_CLEANUP(pdx_flame_fini) struct pdx_flame flame = { 0 };
	PDX_CLEANUP(pdx_out_fini) struct pdx_out out = pdx_out_to_memory();
	struct pdx_input input;
	struct pdx_error err;

	cr_assert_eq(
		pdx_input_init(&input, "test-data/samples/fractal.data", &search, &diags, &err),
		PDX_OK);
	cr_assert_eq(pdx_input_query(&input, &query, &err), PDX_OK);
	/* A profile does not need its input. */
	pdx_input_fini(&input);

	struct pdx_cost cost = pdx_cost_of_counts(&query.profile);

	cr_assert_eq(pdx_flame_add_stacks(&flame, &query.profile, &cost, PDX_FLAME_CALLERS, &err),
		     PDX_OK);
	cr_assert_eq(pdx_flame_write_folded(&flame, 0, &out, &err), PDX_OK);
	write_scratch_text("folded", pdx_out_text(&out));
	expect_same("LC_ALL=C sort $SCRATCH/folded", "cat test-data/samples/fractal.folded");
}

Test(recorded, children_count_recursion_once)
{
	expect_same("pdx mix --children " FRACTAL " " ROWS("1,2"),
		    "awk '{ split(\"\", seen); n = split($1, frames, \";\");"
		    "       for (i = 2; i <= n; i++) if (!seen[frames[i]]++) sum[frames[i]] += $2 }"
		    "     END { for (name in sum) print name \",\" sum[name] }'"
		    " test-data/samples/fractal.folded | sort");
}

Test(recorded, children_include_the_functions_inlined_into)
{
	const char *rows = run_ok("pdx mix --children --by inline " FRACTAL " " ROWS("1,2"));

	expect_contains(rows, "escape_steps,");
	expect_contains(
		rows,
		run_ok("awk '/draw_row/ { print \"draw_row,\" $2 }' test-data/samples/fractal.folded"));
}

Test(recorded, every_way_of_counting_a_trace_gives_the_truth)
{
	expect_same("pdx mix --by pid,address -j1 " RIPPLE " " ROWS("1-3"), RIPPLE_TRUTH);
	expect_same("pdx mix --by pid,address -j3 " RIPPLE " " ROWS("1-3"), RIPPLE_TRUTH);
	expect_same("pdx mix --by pid,address --decoder libipt " RIPPLE " " ROWS("1-3"),
		    RIPPLE_TRUTH);
	expect_same("pdx mix --by pid,address --time 0,999999 " RIPPLE " " ROWS("1-3"),
		    RIPPLE_TRUTH);
	expect_same("pdx mix --by pid,address --children " RIPPLE " " ROWS("1,2,6"), RIPPLE_TRUTH);
}

Test(recorded, the_parts_of_a_trace_add_up)
{
	const char *part = "pdx mix --by pid " RIPPLE " " ROWS("2") " | grep .";

	/* Each part must hold something. */
	expect_same(
		formatted(
			"for t in 0%%-30%% 30%%-60%% 60%%-100%%; do"
			"  pdx mix --time $t %s || echo 1; done | awk '{ s += $1 } END { print s }'",
			part + strlen("pdx mix ")),
		"awk 'NR == 2 { print $2 }' test-data/pt/ripple.truth.tsv");
}

Test(recorded, callers_in_a_trace_follow_the_source)
{
	/* start calls everything. quicksort calls only itself, and median only quicksort. */
	const char *rows =
		run_ok("pdx mix --children --where symbol=quicksort " RIPPLE " " ROWS("1,4"));

	cr_expect_str_eq(rows, "draw_frame,1\nmedian,1\nquicksort,1\nstart,1\n", "%s", rows);
	expect_same("pdx mix --children " RIPPLE " " ROWS("1,5"),
		    "pdx mix --by symbol " RIPPLE " " ROWS("1,2"));
}
