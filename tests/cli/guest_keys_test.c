/* The guest keys, and guest functions as frames. */
#include "api/helpers.h"
#include "cli/lifted_programs.h"

#define SYMFS "--symfs test-data/lifted/symfs "
#define TRACE SYMFS "test-data/lifted/game-pt.data"

/* sub_2000 is inlined into sub_1000, which a wrapper calls and which calls itself through that. */
#define GAME(first) \
	"void tick(void) { MARK(tick); }\n" INLINE "void sub_00002000(CPU *c) {\n" \
	"    /* 00002000  " first " */\n" \
	"    MARK(inner); load();\n" \
	"}\n" \
	"void sub_00001000_m(CPU *c) {\n" \
	"    MARK(entry);\n" \
	"    /* 00001000  call 0x2000 */\n" \
	"    sub_00002000(c);\n" \
	"    /* 00001005  call 0x1000 */\n" \
	"    MARK(again);\n" \
	"}\n" \
	"void sub_00001000(CPU *c) { MARK(wrapper); }\n"

static void expect_output(const char *command, const char *expected)
{
	cr_expect_str_eq(run_ok("cd $SCRATCH; pdx %s", command), expected, "%s:\n%s", command,
			 run_ok("cd $SCRATCH; pdx %s", command));
}

/* The first columns of the rows, on one line. */
static void expect_csv(const char *command, int columns, const char *expected)
{
	expect_output(formatted("%s --format csv | tail -n +2 | cut -d, -f1-%d | paste -sd' '",
				command, columns),
		      formatted("%s\n", expected));
}

static void build_with_stacks(void)
{
	static const char *const stacks[][5] = {
		{ "tick", "inner", "wrapper" },
		{ "tick", "inner", "wrapper" },
		{ "load", "wrapper" },
		{ "wrapper" },
		{ "entry", "wrapper", "again", "wrapper" },
	};

	build("shard_0000.c", GAME("inc eax"), "tick");
	write_stacks(stacks, PDX_COUNT(stacks));
}

Test(guest_keys, name_each_place)
{
	build("shard_0000.c", GAME("inc eax"),
	      "inner inner load again again entry tick tick tick tick");
	expect_csv("mix --by guest_function,guest_address,guest_mnemonic,guest_kind", 5,
		   "none,none,none,none,4 sub_00002000,0x00002000,inc,integer ALU,3 "
		   "sub_00001000,0x00001005,call,call,2 "
		   "sub_00001000,none,(function entry/block),(function entry/block),1");
	expect_csv("lines --by line --where guest_address=0x2000", 2, "4,2 6,1");
	expect_csv("mix --by symbol --where guest_kind='integer*'", 2, "sub_00001000_m,3");
	expect_output(
		"lifted --where guest_mnemonic=call --format csv | grep ^addr | cut -d, -f2,3",
		"0x00001005,2\n");
}

Test(guest_keys, are_unknown_without_lifted_code_and_say_why)
{
	struct run got = run("pdx mix --by guest_kind --format csv --strict --symfs " FRACTAL_SYMFS
			     " " FRACTAL);

	cr_expect_eq(got.status, 1);
	expect_contains(got.out, "[unknown],743,");
	expect_contains(got.err, "found no lifted code");
	expect_contains(
		run("pdx analyze --where guest_kind=call --symfs " FRACTAL_SYMFS " " FRACTAL).out,
		"found no lifted code");
	run_ok("pdx loops --strict --where guest_kind=branch " TRACE);
	build("shard_0000.c", GAME("inc eax"), "inner");
	run_ok("cd $SCRATCH; mkdir moved; mv shard_0000.c moved");
	expect_csv("mix --by guest_kind,guest_address", 3, "(source missing),[unknown],1");
	expect_contains(run("cd $SCRATCH; pdx mix --by guest_kind").err, "--src DIR");
	expect_csv("mix --by guest_kind --src moved", 2, "integer ALU,1");
	expect_csv("mix --by guest_kind --src moved --lifter gbrecomp", 2, "[unknown],1");
	expect_contains(
		run("cd $SCRATCH; pdx mix --by guest_kind --src moved -o moved/shard_0000.c").err,
		"would overwrite an input");
}

static void expect_agreement(const char *input)
{
	static const char *const pairs[][2] = { { "kinds", "guest_kind" },
						{ "mnemonics", "guest_mnemonic" },
						{ "addresses", "guest_address" },
						{ "functions", "guest_function" } };

	for (size_t i = 0; i < PDX_COUNT(pairs); i++) {
		const char *listed =
			run_ok("pdx lifted --format csv %s | grep ^%s, | cut -d, -f2,3 | "
			       "grep -v ',0$' | sort",
			       input, pairs[i][0]);

		cr_expect_gt(strlen(listed), 0);
		cr_expect_str_eq(run_ok("pdx mix --format csv --by %s %s | tail -n +2 | "
					"grep -v ^none, | cut -d, -f1,2 | sort",
					pairs[i][1], input),
				 listed, "%s of %s", pairs[i][1], input);
	}
}

Test(guest_keys, agree_with_the_lists_of_pdx_lifted)
{
	expect_agreement(SYMFS "test-data/lifted/game.data");
	expect_agreement(TRACE);
	expect_agreement(TRACE " --through sub_00401044");
	run_ok("pdx batch " TRACE " -o $SCRATCH/saved; pdx pack --sources " TRACE
	       " -o $SCRATCH/run.tar.zst");
	expect_agreement(SYMFS "$SCRATCH/saved/*.pdx");
	expect_agreement("$SCRATCH/run.tar.zst");
}

Test(guest_keys, a_condition_leaves_the_executions_as_they_are)
{
	/* guest.s calls it for each of 512 items, in two frames. */
	static const char *const conditions[] = { "guest_address=0x40104c", "mnemonic=call" };

	for (size_t i = 0; i < PDX_COUNT(conditions); i++)
		cr_expect_str_eq(run_ok("pdx lifted --format csv --where %s " TRACE
					" | grep ^addresses,0x0040104c | cut -d, -f7",
					conditions[i]),
				 "1024\n");
	expect_lacks(run_ok("pdx lifted --where guest_kind=call " TRACE), "jne");
	expect_lacks(run_ok("pdx lifted --where symbol=sub_00401061 " TRACE), "sub_00401044");
	expect_lacks(run_ok("pdx lifted --through sub_00401061 " TRACE), "expansion");
}

Test(guest_keys, children_include_what_was_inlined_and_the_runtime)
{
	build_with_stacks();
	expect_csv("mix --children --by guest_function", 2, "sub_00001000,5 sub_00002000,3 none,2");
	expect_csv("mix --children --by guest_address", 2,
		   "none,5 0x00001000,3 0x00002000,3 0x00001005,1");
}

Test(guest_keys, frames_are_guest_functions)
{
	build_with_stacks();
	expect_output("export --by guest_function --inline | sort",
		      "game;sub_00001000 1\n"
		      "game;sub_00001000;sub_00001000 1\n"
		      "game;sub_00001000;sub_00002000;load 1\n"
		      "game;sub_00001000;sub_00002000;tick 2\n");
	expect_output("export --by guest_function --through sub_00002000 | sort",
		      "game;sub_00001000;sub_00002000 1\n"
		      "game;sub_00001000;sub_00002000;tick 2\n");
	expect_csv("calls --by guest_function sub_00002000", 3,
		   "function,sub_00002000,3 self,sub_00002000,1 "
		   "caller,sub_00001000,3 callee,tick,2");
	cr_expect_eq(run("cd $SCRATCH; pdx calls --by guest_kind").status, 2);
	cr_expect_eq(run("cd $SCRATCH; pdx export --by guest_function -o a.pb.gz").status, 2);
}

Test(guest_keys, a_helper_that_bears_a_line_of_its_caller_is_no_recursion)
{
	build("shard_0000.c",
	      INLINE "void borrower(void);\n"
		     "void sub_00001000(CPU *c) {\n"
		     "    /* 00001000  inc eax */\n"
		     "    borrower();\n"
		     "}\n"
		     "#line 4\n" INLINE "void borrower(void) { MARK(a); }\n",
	      "a");
	expect_output("export --by guest_function", "game;sub_00001000 1\n");
}

Test(guest_keys, each_side_of_a_diff_has_its_own_sources)
{
	build("shard_0000.c", GAME("inc eax"), "inner");
	run_ok("cd $SCRATCH; pdx pack --sources perf.data -o old.tar.zst; "
	       "pdx batch perf.data -o saved; mkdir old; cp -p shard_0000.c old");
	build("shard_0000.c", GAME("push eax"), "inner inner");
	expect_csv("diff old.tar.zst perf.data --by guest_mnemonic", 3, "push,0,2 inc,1,0");
	expect_csv("diff saved/*.pdx perf.data --src-a old --by guest_mnemonic", 3,
		   "push,0,2 inc,1,0");
	expect_csv("diff perf.data saved/*.pdx --src-b old --by guest_mnemonic", 3,
		   "push,2,0 inc,0,1");
}

Test(guest_keys, sources_come_from_the_root_that_has_their_binary)
{
	run_ok("cp -r test-data/lifted/symfs $SCRATCH/other; cd $SCRATCH/other/opt/demo/lifted; "
	       "cp game game-short; sed -i 's/  jne /  loop /' gen/prof/*.c");
	expect_contains(run_ok("pdx mix --by guest_mnemonic --symfs $SCRATCH/other " TRACE), "jne");
}

Test(guest_keys, come_through_libpdx)
{
	struct pdx_input *input;
	struct pdx_profile *profile;
	struct pdx_rows *rows;

	build("shard_0000.c", GAME("inc eax"), "inner inner again tick");
	run_ok("cd $SCRATCH; mkdir moved; mv shard_0000.c moved");
	expect_failure(pdx_input_open(&input, scratch("perf.data"),
				      OPTIONS(pdx_input_options, .lifter = "nfsu3"), &err),
		       PDX_USAGE, "nfsu2");
	must(pdx_input_open(&input, scratch("perf.data"),
			    OPTIONS(pdx_input_options, .source_dirs = LIST(scratch("moved")),
				    .lifter = "nfsu2"),
			    &err));
	must(pdx_profile_new(
		&profile, input, "guest_address,guest_kind",
		OPTIONS(pdx_profile_options,
			.selection = OPTIONS(pdx_selection, .where = LIST("guest_function=sub*"))),
		&err));
	pdx_input_close(input);
	must(pdx_rows_new(&rows, profile, NULL, &err));
	cr_assert_eq(pdx_rows_count(rows), 2);
	cr_expect_str_eq(pdx_rows_at(rows, 0)->values[0], "0x00002000");
	cr_expect_str_eq(pdx_rows_at(rows, 0)->values[1], "integer ALU");
	cr_expect_eq(pdx_rows_at(rows, 0)->count, 2);
	pdx_rows_free(rows);
	pdx_profile_free(profile);
}
