/* The questions that stacks answer, against the stacks that a program is known to have had. */
#include "base/error.h"
#include "export/fixture.h"
#include "export/true_stacks.h"
#include "support/elf_writer.h"
#include "support/perf_writer.h"

#define SORTED " | LC_ALL=C sort"
#define SAVED "test-data/profile/version-2.pdx"

/*
 * Runs awk on each true stack, whose frames are f[2] to f[n]. once() and sum[] add to the result.
 */
static const char *of_truth(const char *program)
{
	return run_ok("awk 'function once(key) { if (!seen[key]++) sum[key] += $2 } "
		      "{ split(\"\", seen); n = split($1, f, \";\"); %s } "
		      "END { for (key in sum) print key \",\" sum[key] }' $SCRATCH/truth" SORTED,
		      program);
}

static void expect_truth(const char *command, const char *fields, const char *program)
{
	expect_same_lines(run_ok("%s --format csv | sed 1d | %s" SORTED, command, fields),
			  of_truth(program), command);
}

/* Each row of a tree as its path from the root, with its count. */
#define PATHS "awk -F, '{ path[$1] = path[$1 - 1] \";\" $2; print path[$1] \",\" $3 }'"
#define STEP "{ if (f[i] != last) once(path = path \";\" f[i]); last = f[i] }"
#define CALLER_OF_I "(i > 2 ? f[i - 1] : \"[unknown]\")"

static void check_trees(const char *input)
{
	expect_truth(formatted("pdx calls --top 0 %s", input), PATHS,
		     "path = last = \"\"; for (i = 2; i <= n; i++) " STEP);
	expect_truth(formatted("pdx calls --top 0 --bottom-up %s", input), PATHS,
		     "path = last = \"\"; for (i = n; i >= 2; i--) " STEP);
}

static void check_tables(const char *input)
{
	expect_truth(formatted("pdx mix --by symbol,caller %s", input), "cut -d, -f1-3",
		     "i = n; once(f[i] \",\" " CALLER_OF_I ")");
	expect_truth(formatted("pdx mix --children --by symbol,caller %s", input), "cut -d, -f1-3",
		     "for (i = 2; i <= n; i++) once(f[i] \",\" " CALLER_OF_I ")");
}

static void check_function(const char *input, const char *name)
{
	const char *frames = formatted("for (i = 2; i <= n; i++) if (f[i] == \"%s\")", name);

	expect_truth(formatted("pdx calls %s %s", name, input), "cut -d, -f1-3 | grep -v ',0$'",
		     formatted("%s { once(\"function,\" f[i]); "
			       "once(i > 2 ? \"caller,\" f[i - 1] : \"outermost,\" f[i]); "
			       "once(i < n ? \"callee,\" f[i + 1] : \"self,\" f[i]) }",
			       frames));
	expect_truth(formatted("pdx mix --children --symbols %s %s", name, input), "cut -d, -f1,2",
		     formatted("%s once(f[i])", frames));
	expect_truth(formatted("pdx mix --by symbol --through %s %s", name, input), "cut -d, -f1,2",
		     formatted("%s once(f[n])", frames));
	expect_truth(formatted("pdx mix --by symbol --where caller=%s %s", name, input),
		     "cut -d, -f1,2",
		     formatted("i = n; if (" CALLER_OF_I " == \"%s\") once(f[n])", name));
}

static void check_input(const char *input)
{
	char *callers = (char *)run_ok(
		"awk -F';' 'NF > 2 { print $(NF - 1) }' $SCRATCH/truth | sort -u | sed -n 1,3p");

	cr_assert_str_not_empty(callers);
	check_tables(input);
	for (const char *name; (name = strsep(&callers, "\n")) && *name;)
		check_function(input, name);
}

Test(call_views, of_a_trace_follow_from_its_true_stacks)
{
	static const char *const scenarios[] = { "signals", "libraries" };

	for (size_t i = 0; i < PDX_COUNT(scenarios); i++) {
		struct synth_capture *capture = generate_scenario(scenarios[i]);

		write_scratch_text("truth", true_stacks_of(capture).folded);
		check_input(input_of(capture));
		/*
		 * Libraries have namesakes, and the truth cannot tell their calls from recursion.
		 */
		if (!i)
			check_trees(input_of(capture));
		synth_free(capture);
	}
}

Test(call_views, of_samples_follow_from_the_stacks_of_perf_script)
{
	run_ok("cp test-data/samples/fractal.folded $SCRATCH/truth");
	check_input(FRACTAL);
	check_trees(FRACTAL);
}

/* ripple draws 24 frames. Each prints two numbers, the second by a tail call. */
Test(call_views, calls_are_those_of_the_source_or_unknown)
{
	static const char *const cases[][2] = {
		{ "print_number " RIPPLE,
		  "function,print_number,48,24\ncaller,start,0,0\ncaller,draw_frame,48,24\n" },
		{ "median " RIPPLE,
		  "function,median,24,0\ncaller,draw_frame,24,0\ncallee,quicksort,24,0\n" },
		{ "median --symbols quicksort " RIPPLE,
		  "function,median,,\ncaller,draw_frame,,\ncallee,quicksort,24,0\n" },
		{ "median --through start " RIPPLE,
		  "function,median,24,0\ncaller,draw_frame,24,0\ncallee,quicksort,24,0\n" },
		{ "summarise " FRACTAL,
		  "function,summarise,,\ncaller,main,,\ncallee,hash_tree,,\n" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++)
		expect_same_lines(
			run_ok("pdx calls %s --format csv | grep '^[cf]' | cut -d, -f1,2,6,7",
			       cases[i][0]),
			cases[i][1], cases[i][0]);
	expect_contains(run("pdx calls median --symbols quicksort " RIPPLE).err,
			"calls are left out");
	expect_contains(run_ok("pdx mix --by symbol,caller --metrics calls --format csv " RIPPLE),
			"\nmedian,draw_frame,24\n");
	cr_expect_str_eq(run_ok("pdx mix --by symbol --where caller=median --metrics calls "
				"--format csv " RIPPLE),
			 "symbol,calls\nquicksort,24\n");
}

enum {
	MAIN = 0x401000,
	WALK = 0x401010,
	BURST = 0x401020,
	OTHER_BURST = 0x401030,
	TINY = 0x401040
};

/* Of the weight of 1000, burst(int) has 800 in one sample, and walk has 45 in nine. */
static const char *weighted_capture(void)
{
	static const char code[0x50];
	static const struct elf_symbol symbols[] = {
		{ "main", MAIN, .size = 16 },	    { "walk", WALK, .size = 16 },
		{ "_Z5bursti", BURST, .size = 16 }, { "_Z5burstd", OTHER_BURST, .size = 16 },
		{ "tiny", TINY, .size = 16 },
	};
	const uint64_t user = PERF_CONTEXT_USER;
	const struct perf_sample samples[] = {
		{ .ip = BURST, .period = 800, .callchain = PERF_WORDS(user, BURST, MAIN + 5) },
		{ .ip = OTHER_BURST,
		  .period = 150,
		  .callchain = PERF_WORDS(user, OTHER_BURST, WALK + 5, WALK + 5, MAIN + 5) },
		{ .ip = TINY, .period = 5, .callchain = PERF_WORDS(user, TINY, MAIN + 5) },
		{ .ip = WALK, .period = 5, .callchain = PERF_WORDS(user, WALK, MAIN + 5) },
	};
	struct perf_writer *writer = perf_writer_open(write_scratch_text("perf.data", ""), NULL);
	struct perf_event_attr attr = perf_default_attr();
	struct perf_origin at = { .pid = 7, .tid = 7, .time = 1000 };

	elf_write(scratch("symfs/app"), &(struct elf_spec){ code, sizeof(code), .symbols = symbols,
							    .symbol_count = PDX_COUNT(symbols) });
	attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	perf_writer_event(writer, "faults", &attr);
	perf_writer_comm(writer, at, "app", true);
	perf_writer_mmap(writer, at,
			 &(struct perf_mmap){ MAIN, 0x1000, ELF_CODE_PAGE, .path = "/app" });
	for (size_t i = 0; i < 12; i++)
		perf_writer_sample(writer, at, &samples[i < 3 ? i : 3]);
	perf_writer_close(writer);
	return "--symfs $SCRATCH/symfs $SCRATCH/perf.data";
}

Test(call_views, the_tree_is_drawn_by_weight_and_pruned)
{
	const char *input = weighted_capture();

	expect_same_lines(
		run_ok("pdx calls %s", input),
		"12 samples of faults\n\n"
		"  share                     self  count  symbol\n"
		"100.00% ████████████████             12  main\n"
		" 80.00% ████████████▉     80.00%      1  ├─ burst\n"
		" 19.50% ███▏               4.50%     10  └─ walk (recursive)\n"
		" 15.00% ██▌               15.00%      1     burst\n\n"
		"Small frames are left out; --min-share chooses, and --top 0 shows all.\n",
		"the tree");
	expect_contains(run_ok("pdx calls --top 1 %s", input), " 11  └─ ... 2 smaller\n");
	expect_contains(run_ok("pdx calls --min-share 0.5 %s", input), "└─ tiny\n");
	expect_contains(run_ok("pdx calls --metrics count %s", input), "10  ├─ walk");
	expect_contains(run_ok("pdx calls --metrics faults --format csv %s", input),
			"share,faults,self_count,self_weight,self_share\n0,main,12,1000,1,1000,");
}

Test(call_views, a_function_is_named_by_either_key)
{
	static const char *const cases[][2] = { { "burst", "950" },
						{ "burst(int)", "800" },
						{ "burst(double)", "150" } };
	const char *input = weighted_capture();

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		cr_expect_str_eq(run_ok("pdx calls '%s' --format csv %s | sed -n 2p | cut -d, -f4",
					cases[i][0], input),
				 formatted("%s\n", cases[i][1]));
		cr_expect_str_eq(
			run_ok("pdx mix --by comm --metrics weight --through '%s' --format csv %s",
			       cases[i][0], input),
			formatted("comm,weight\napp,%s\n", cases[i][1]));
	}
	expect_contains(run("pdx mix --through 'burst(' %s", input).err, "select nothing");
}

Test(call_views, chosen_rows_keep_their_share_of_the_whole)
{
	const char *input = weighted_capture();

	expect_contains(run_ok("pdx mix --children --symbols walk --format csv %s", input),
			"self_share\nwalk,10,195,0.195,9,45,0.045\n");
	expect_contains(run_ok("pdx mix --children --by comm --dsos app --symbols walk,burst "
			       "--format csv %s",
			       input),
			"\napp,11,995,0.995,11,995,0.995\n");
	expect_contains(run("pdx mix --children --dsos other %s", input).err, "select nothing");
}

Test(call_views, pictures_are_drawn_by_weight_and_folded_lines_warn)
{
	const char *input = weighted_capture();
	struct run counts = run("pdx export %s", input);
	struct run weights = run("pdx export --metrics weight %s", input);

	expect_contains(counts.out, "app;main;burst 1\n");
	expect_contains(counts.err, "burst has 8.3% of the samples, but 80.0% of the weight");
	expect_contains(weights.out, "app;main;burst 800\n");
	expect_lacks(weights.err, "periods vary");
	expect_lacks(run("pdx export --metrics count %s", input).err, "periods vary");
	expect_lacks(run("pdx export --symbols walk,tiny %s", input).err, "periods vary");
	expect_contains(run_ok("pdx export --format svg %s", input), "burst (800 events, 80.00%)");
	expect_contains(run_ok("pdx export --format svg --metrics count %s", input),
			"burst (1 sample, 8.33%)");
	expect_contains(run_ok("pdx analyze --format html %s", input),
			"\"total\":1000,\"unit\":\"event\"");
}

Test(call_views, one_operand_is_the_file_if_it_is_a_capture)
{
	static const char *const cases[][2] = {
		{ "", "├─ burst" },	     { "other", "├─ burst" },
		{ "- <other", "├─ burst" },  { "<(cat other)", "├─ burst" },
		{ "walk", "Callers" },	     { "main", "Callees" },
		{ "walk other", "Callers" }, { "-i other walk", "Callers" },
	};

	weighted_capture();
	run_ok("cd $SCRATCH && cp perf.data other && cp symfs/app main && mkdir walk");
	for (size_t i = 0; i < PDX_COUNT(cases); i++)
		expect_contains(run_ok("cd $SCRATCH && pdx calls --symfs symfs %s", cases[i][0]),
				cases[i][1]);
}

/* Stacks and times come from the walker that may count by function. */
Test(call_views, annotate_keeps_its_addresses)
{
	const char *whole = run_ok("pdx annotate median --format csv " RIPPLE);

	expect_same_lines(run_ok("pdx annotate median --through start --format csv " RIPPLE), whole,
			  "--through");
	expect_same_lines(run_ok("pdx annotate median --time 0%%-100%% --format csv " RIPPLE),
			  whole, "--time");
}

Test(call_views, what_cannot_be_done_is_refused_with_the_reason)
{
	static const struct {
		const char *arguments;
		int status;
		const char *message;
	} cases[] = {
		{ "calls nowhere " RIPPLE, 1, "no function called nowhere" },
		{ "calls main --comms nobody " FRACTAL, 1, "no function called main" },
		{ "calls median --bottom-up " RIPPLE, 2, "--bottom-up is for the tree" },
		{ "calls --metrics count,weight " RIPPLE, 2, "one metric" },
		{ "calls --metrics calls " RIPPLE, 2, "not kept by stack" },
		{ "export --metrics calls " RIPPLE, 2, "not kept by stack" },
		{ "export --metrics share --format pprof " RIPPLE, 2, "must add up" },
		{ "export --through median --format perfetto " RIPPLE, 2, "--through does not go" },
		{ "calls " SAVED, 1, "pdx calls needs call stacks" },
		{ "lines --children --through median " SAVED, 1, "--through needs call stacks" },
		{ "mix --by caller " SAVED, 1, "needs call stacks" },
		{ "diff --through median " SAVED " " SAVED, 1, "needs call stacks" },
		{ "pt --through median " RIPPLE, 2, "a view of a profile" },
		{ "events --through main " FRACTAL, 2, "a view of a profile" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct run got = run("pdx %s", cases[i].arguments);

		cr_expect_eq(got.status, cases[i].status, "%s", cases[i].arguments);
		cr_expect_eq(got.out_size, 0, "%s", cases[i].arguments);
		expect_contains(got.err, cases[i].message);
	}
}
