/* The metrics of a trace, against the generator's counts and the program's disassembly. */
#include "base/error.h"
#include "support/run.h"

#define PROGRAM "test-data/pt/symfs/opt/demo/ripple"
#define RIPPLE "--symfs test-data/pt/symfs test-data/pt/ripple.data"
#define SAVED "test-data/profile/version-2.pdx"
#define TRUTH "test-data/profile/version-1.tsv"

/*
 * No loop of ripple starts at a function's first instruction, so that one runs once for each call.
 */
static const char *true_calls(const char *symbols, int times)
{
	return run_ok(
		"nm " PROGRAM " | awk 'NR == FNR { runs[$1] = $2; next } { sub(/^0*/, \"0x\") } "
		"$2 == \"t\" && $3 ~ /%s/ { print $3 \",\" %d * runs[$1] }' " TRUTH " - | sort",
		symbols, times);
}

Test(calls, every_walker_and_input_counts_calls_and_tail_calls)
{
	static const struct {
		const char *arguments, *symbols;
		int times;
	} cases[] = {
		{ RIPPLE, ".", 1 },
		{ RIPPLE " -j1", ".", 1 },
		{ RIPPLE " --time 0%-100%", ".", 1 },
		{ RIPPLE " --through start", ".", 1 },
		{ RIPPLE " --through median", "median|quicksort", 1 },
		{ SAVED, ".", 1 },
		{ "$SCRATCH/twice.pdx", ".", 2 },
		{ RIPPLE " --symbols print_number,quicksort", "print_number|quicksort", 1 },
		{ RIPPLE " --symbols median --time 0%-100%", "median", 1 },
		{ RIPPLE " --where 'symbol=s*'", "^s", 1 },
		{ SAVED " --symbols draw_frame", "draw_frame", 1 },
	};

	run_ok("cp " SAVED " $SCRATCH/copy.pdx; pdx merge " SAVED
	       " $SCRATCH/copy.pdx -o $SCRATCH/twice.pdx");
	expect_contains(true_calls(".", 1),
			"print_number,48\n"); /* 24 frames: a call and a tail call */
	for (size_t i = 0; i < PDX_COUNT(cases); i++)
		cr_expect_str_eq(run_ok("pdx mix %s --by symbol --metrics calls --format csv | "
					"awk -F, 'NR > 1 && $2 { print $1 \",\" $2 }' | sort",
					cases[i].arguments),
				 true_calls(cases[i].symbols, cases[i].times), "%s",
				 cases[i].arguments);
}

/* median calls nothing but quicksort, and nothing else calls that. */
Test(calls, children_add_the_calls_of_callees_once)
{
	const char *own = true_calls("median|quicksort", 1);
	long median = atol(strchr(own, ',') + 1), quicksort = atol(strrchr(own, ',') + 1);

	cr_expect_str_eq(
		run_ok("pdx mix " RIPPLE
		       " --children --symbols median,quicksort --by symbol --metrics calls --format csv"),
		formatted("symbol,calls,self_calls\nmedian,%ld,%ld\nquicksort,%ld,%ld\n",
			  median + quicksort, median, quicksort, quicksort));
}

Test(calls, executed_is_the_true_count_beside_calls)
{
	cr_expect_str_eq(run_ok("pdx mix " RIPPLE
				" --by address --metrics calls,executed --format csv | "
				"awk -F, 'NR > 1 { print $1 \"\\t\" $3 }' | sort"),
			 run_ok("tail -n +2 " TRUTH " | sort"));
}

Test(calls, differently_recorded_traces_are_not_chosen_from_silently)
{
	run_ok("LC_ALL=C sed 's,intel_pt//u,intel_pt//k,' test-data/pt/ripple.data >$SCRATCH/other && "
	       "pdx batch $SCRATCH/other --symfs test-data/pt/symfs -o $SCRATCH/out && "
	       "pdx merge " SAVED " $SCRATCH/out -o $SCRATCH/all.pdx");
	expect_contains(run("pdx mix $SCRATCH/all.pdx --metrics executed").err,
			"choose with --event");
	cr_expect_str_eq(
		run_ok("pdx mix $SCRATCH/all.pdx --by event --metrics executed "
		       "--event intel_pt//k --format csv | tail -n +2"),
		run_ok("awk 'NR > 1 { print \"intel_pt//k,\" $2 }' test-data/pt/ripple.truth.tsv"));
}
