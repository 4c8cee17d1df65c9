/* pdx lifted on code that is inlined, that lies beside guest functions, or that they call. */
#include "cli/lifted_programs.h"

/* "name,count" of the rows of the lists that match. */
static void expect_rows(const char *lists, const char *options, const char *expected)
{
	const char *got = run_ok("cd $SCRATCH; pdx lifted --format csv %s | grep -E '^(%s),' | "
				 "cut -d, -f2,3 | paste -sd' ' | tr -d '\\n'",
				 options, lists);

	cr_expect_str_eq(got, expected, "%s: %s", lists, got);
}

static const char *notes(const char *options)
{
	return run("cd $SCRATCH; pdx lifted %s", options).err;
}

Test(lifted_attribution, a_body_inlined_into_a_wrapper_on_one_line)
{
	build("shard_0000.c",
	      INLINE "void sub_00401000_m(CPU *c) {\n"
		     "    /* 00401000  inc eax */\n"
		     "    MARK(a);\n"
		     "    /* 00401001  ret  */\n"
		     "    return;\n"
		     "}\n"
		     "void sub_00401000(CPU *c) { MARK(b); sub_00401000_m(c); }\n",
	      "a a b");
	expect_rows("mnemonics|functions", "", "inc,2 (function entry/block),1 sub_00401000,3");
	expect_lacks(notes(""), "inlined");
}

Test(lifted_attribution, helpers_are_found_anywhere_and_are_no_guest_functions)
{
	build("ppu_recomp.c",
	      INLINE "void before(void) { MARK(before); }\n"
		     "void func_00010100(ppu_context* ctx) {\n"
		     "}\n" INLINE "void between(void) {\n"
		     "    MARK(between);\n"
		     "}\n"
		     "void func_00010200(ppu_context* ctx) {\n"
		     "    before(); between(); shuffle(); load();\n"
		     "}\n",
	      "before between between intrinsic intrinsic intrinsic load");
	expect_rows("helpers|addresses", "", "shuffle,3 between,2 before,1 load,1 0x00010200,7");
	expect_lacks(notes(""), "inlined");
}

Test(lifted_attribution, a_lambda_is_part_of_its_instruction_and_a_lacking_mnemonic_is_noted)
{
	build("step_0x100000.cpp",
	      "void step_0x100000(uint8_t* rdram, R5900Context* ctx, PS2Runtime *runtime) {\n"
	      "    // 0x100000: 0x8c820000\n"
	      "    [&]() __attribute__((always_inline)) { MARK(a); }();\n"
	      "}\n",
	      "a");
	expect_rows("helpers|addresses", "", "0x00100000,1");
	expect_lacks(notes(""), "inlined");
	expect_contains(notes(""), "100% of the lifted samples are under comments without a mnem");
}

Test(lifted_attribution, the_entry_is_split_and_a_dispatcher_is_runtime)
{
	build("demo.c",
	      GB_HEADER("func_0150") "    MARK(prologue);\n"
				     "    switch (*ctx) { case 1: MARK(dispatch); }\n"
				     "loc_0150:\n"
				     "    MARK(stray);\n"
				     "    /* 0150 */     /* RET Z */\n"
				     "    if (*ctx) return;\n"
				     "    /* 0151 */     /* RET */\n"
				     "    return;\n"
				     "}\n"
				     "void gb_dispatch(GBContext* ctx, int addr) {\n"
				     "    MARK(dispatcher); func_0150(ctx);\n"
				     "}\n"
				     "#line 10\n"
				     "void closing(void) { MARK(epilogue); }\n",
	      "prologue prologue dispatch dispatch dispatch stray epilogue dispatcher");
	expect_rows("entry", "--entry-parts", "dispatch,3 prologue,2 epilogue,1 no comment,1");
	expect_rows("entry|outside|addresses|functions", "", "(runtime) gb_dispatch,1 func_0150,7");
}

Test(lifted_attribution, a_preset_that_misses_the_addresses_says_so)
{
	build("demo.c",
	      GB_HEADER("body") "    /* INC B */\n"
				"    /* 4100 */ MARK(a);\n"
				"    /* DEC C */\n"
				"    /* 4101 */ MARK(b);\n"
				"}\n"
				"void *entry = body;\n",
	      "a a b");
	expect_rows("addresses", "", "0x00004100,2 0x00004101,1");
	expect_lacks(notes(""), "badly");
	run_ok("sed '/address_line/d; s/^  },$/  },\"reach\": 9/; 0,/,\"reach\": 9/s//,/' "
	       "formats/lifters/gbrecomp.json >$SCRATCH/old.json");
	expect_rows("addresses|mnemonics", "--lifter old.json", "INC,2 DEC,1");
	expect_contains(notes("--lifter old.json"), "gbrecomp fits these sources badly");
}

Test(lifted_attribution, the_runtime_goes_to_the_innermost_guest_instruction_that_called_it)
{
	static const char *const stacks[][5] = {
		{ "tick", "inc", "call" }, { "draw", "tick", "inc", "call" },
		{ "draw", "call" },	   { "inc", "call" },
		{ "wait", "inc" },	   { "draw", "tick" },
	};

	build("shard_0000.c",
	      "void tick(void) { MARK(tick); }\n"
	      "void draw(void) { MARK(draw); }\n"
	      "void futex_wait(void) { MARK(wait); }\n"
	      "void sub_00401000(CPU *c) {\n"
	      "    /* 00401000  inc eax */\n"
	      "    MARK(inc);\n"
	      "    /* 00401001  call 0x401000 */\n"
	      "    MARK(call);\n"
	      "}\n",
	      "inc");
	write_stacks(stacks, PDX_COUNT(stacks));
	expect_rows("totals|addresses", "", "samples,6 work,5 lifted,1 runtime,3 0x00401000,1");
	expect_rows(".*_with_runtime", "",
		    "integer ALU,3 call,1 inc,3 call,1 0x00401000,3 0x00401001,1 sub_00401000,4");
	cr_expect_str_eq(run_ok("cd $SCRATCH; pdx lifted | tr -s ' ' | tail -n 3"),
			 "== calls of the runtime ==\n"
			 " 40.00% 0x00401000 sub_00401000 inc eax tick\n"
			 " 20.00% 0x00401001 sub_00401000 call 0x401000 draw\n");
	expect_contains(run_ok("cd $SCRATCH; pdx analyze --format json"),
			"Another 60.0% of the work is in the runtime");
	expect_rows("totals|[a-z_]*runtime[a-z_]*", "--no-runtime", "samples,6 work,5 lifted,1");
	write_stacks(stacks, 1);
	expect_rows("totals|runtime_calls", "", "samples,1 work,1 lifted,0 runtime,1 0x00401000,1");
}
