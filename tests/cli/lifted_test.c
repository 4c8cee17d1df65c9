#include <inttypes.h>

#include "base/error.h"
#include "support/marks.h"
#include "support/run.h"

enum { OTHER_TID = MARKED_PID + 1, MARKER = 0, CYCLES = 1 };

static const char shard[] = "#include \"cpu.h\"\n"
			    "void sub_00401000(CPU *c) {\n"
			    "    MARK(entry);\n"
			    "L_00401000:;\n"
			    "    /* 00401000  mov eax, dword ptr [esp + 4] */\n"
			    "    rd32();\n"
			    "    /* 00401004  inc eax */\n"
			    "    MARK(inc);\n"
			    "}\n";

/* Each frame starts at a multiple of a second. The first sample comes before them all. */
static void write_capture(void)
{
	static const struct {
		const char *mark; /* NULL for the marker */
		int tid, times;
	} script[] = {
		{ "entry", MARKED_PID, 1 }, { NULL, MARKED_PID, 1 }, { "load", MARKED_PID, 4 },
		{ "wait", MARKED_PID, 2 },  { NULL, MARKED_PID, 1 }, { "inc", MARKED_PID, 3 },
		{ "draw", OTHER_TID, 5 },   { NULL, MARKED_PID, 1 }, { "draw", MARKED_PID, 2 },
	};
	struct perf_writer *writer = perf_writer_open(scratch("perf.data"), NULL);
	uint64_t time = 1000, second = 1000000000;

	perf_writer_event(writer, "game:frame", NULL);
	perf_writer_event(writer, "cycles", NULL);
	marks_map(writer, scratch("game"));
	for (size_t i = 0; i < sizeof(script) / sizeof(script[0]); i++) {
		const char *mark = script[i].mark;
		struct perf_sample sample = {
			.ip = mark_address(scratch("game"), mark ? mark : "draw"), .period = 1
		};

		if (!mark)
			time = (time / second + 1) * second;
		for (int j = 0; j < script[i].times; j++)
			perf_writer_sample(writer,
					   (struct perf_origin){ .pid = MARKED_PID,
								 .tid = script[i].tid,
								 .time = time++,
								 .event = mark ? CYCLES : MARKER },
					   &sample);
	}
	perf_writer_close(writer);
}

static void build(const char *preparation, const char *flags)
{
	write_scratch_text("gen/shard_0000.c", shard);
	write_scratch_text(
		"gen/cpu.h", MARK_DEFINITION
		"typedef int CPU;\n"
		"static inline __attribute__((always_inline)) void rd32(void) { MARK(load); }\n");
	write_scratch_text("main.c", "#include \"gen/cpu.h\"\n"
				     "void futex_wait(void) { MARK(wait); }\n"
				     "void draw(void) { MARK(draw); }\n");
	run_ok("cd $SCRATCH; %s; gcc %s -nostdlib -static -no-pie -Wl,-e,draw -o game main.c gen/*.c",
	       preparation, flags);
	write_capture();
}

static struct run lifted(const char *options)
{
	return run("cd $SCRATCH; pdx lifted --event cycles %s", options);
}

/* "list,name,count" of the rows whose list matches. */
static const char *rows(const char *lists, const char *options)
{
	return run_ok(
		"cd $SCRATCH; set -o pipefail; pdx lifted --format csv %s | grep -E '^(%s),' | "
		"cut -d, -f2,3 | paste -sd' '",
		options, lists);
}

Test(lifted, the_report)
{
	build("true", "-g");

	struct run result = lifted("--strict | tr -s ' '");

	cr_expect_str_eq(result.out,
			 "12 samples, 10 work (excluding waits)\n"
			 "in lifted code: 8 samples (80.0% of work); outside 2\n"
			 "\n== x86 instruction kind (share within lifted code) ==\n"
			 " 50.0% mov memory\n 37.5% integer ALU\n 12.5% (function entry/block)\n"
			 "\n== most common instructions ==\n"
			 " 50.0% mov\n 37.5% inc\n 12.5% (function entry/block)\n"
			 "\n== inline helpers (cpu.h) ==\n 50.0% rd32\n"
			 "\n== outside lifted code (work samples) ==\n 20.0% (runtime) draw\n"
			 "\n== hottest x86 addresses ==\n"
			 " 50.00% 0x00401000 sub_00401000 mov eax, dword ptr [esp + 4]\n"
			 " 37.50% 0x00401004 sub_00401000 inc eax\n"
			 "\n== hottest shards ==\n 100.0% shard_0000.c\n"
			 "\n== hottest guest functions ==\n 100.0% sub_00401000\n"
			 "\n== parts of (function entry/block) ==\n 12.5% prologue\n",
			 "%s", result.out);
	expect_lacks(result.err, "warning");
	expect_contains(lifted("--format json").out, "\"name\": \"0x00401000\", \"count\": 4");
}

Test(lifted, threads_waits_and_frames)
{
	static const struct {
		const char *options, *totals;
	} cases[] = {
		{ "--event cycles --tid 7,8", "samples,17 work,15 lifted,8\n" },
		{ "--event cycles --tid 8", "samples,5 work,5 lifted,0\n" },
		{ "--event cycles --wait '^dr'", "samples,12 work,10 lifted,8\n" },
		{ "--event cycles --wait 'draw|futex'", "samples,12 work,8 lifted,8\n" },
		{ "--event cycles --wait ''", "samples,12 work,12 lifted,8\n" },
		{ "--event cycles --time 2,2.5", "samples,3 work,3 lifted,3\n" },
		{ "--frame-marker game:frame", "samples,11 work,9 lifted,7\n" },
		{ "--frame-marker game:frame --end 1", "samples,6 work,4 lifted,4\n" },
		{ "--frame-marker game:frame --start 1 --end 2", "samples,3 work,3 lifted,3\n" },
		{ "--frame-marker game:frame --start 1 --end 99", "samples,5 work,5 lifted,3\n" },
		{ "--frame-marker game:frame --start 1 --time 0,2.5",
		  "samples,3 work,3 lifted,3\n" },
	};

	build("true", "-g");
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		const char *got = rows("totals", cases[i].options);

		cr_expect_str_eq(got, cases[i].totals, "%s: %s", cases[i].options, got);
	}
}

Test(lifted, refusals)
{
	static const struct {
		const char *options;
		int status;
		const char *message;
	} cases[] = {
		{ "--start 1", 2, "--frame-marker" },
		{ "--frame-marker game:frame --start 2 --end 2", 2, "above --start" },
		{ "--frame-marker game:frame --start 3", 1, "past the last frame, which is 2" },
		{ "--frame-marker game:frame --end 1 --time 2,3", 1, "do not overlap" },
		{ "--frame-marker vsync", 1, "game:frame, cycles" },
		{ "--wait '('", 2, "--wait" },
		{ "--lifter nfsu3", 2, "xenonrecomp" },
		{ "--lifter main.c", 1, "main.c: line 1" },
		{ "--src nowhere", 1, "nowhere" },
		{ "-o gen/shard_0000.c", 2, "shard_0000.c" },
		{ "log", 1, "PERFLOG" },
	};

	build("mkdir log; touch log/samples.bin log/meta.txt", "-g");
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		struct run result = lifted(cases[i].options);

		cr_expect_eq(result.status, cases[i].status, "%s: %s", cases[i].options,
			     result.err);
		expect_contains(result.err, cases[i].message);
	}
}

Test(lifted, sources_that_moved)
{
	const char *addresses = "0x00401000,4 0x00401004,3\n";

	build("true", "-g");
	run_ok("cd $SCRATCH; mv gen moved");
	expect_contains(lifted("").err, "cannot read 1 generated source file,");
	cr_expect_eq(lifted("--strict").status, 1);
	cr_expect_str_eq(rows("kinds", "--event cycles"), "(source missing),8\n");
	cr_expect_str_eq(rows("addresses", "--event cycles --src moved"), addresses);
	run_ok("cd $SCRATCH; mkdir gen; mv moved gen/prof");
	cr_expect_str_eq(rows("addresses", "--event cycles"), addresses);
}

Test(lifted, says_what_is_missing_or_stale)
{
	static const struct {
		const char *before, *flags, *after, *message, *remedy;
	} cases[] = {
		{ "true", "", "true", "line tables are missing", "-gline-tables-only" },
		{ "sed -i '/[*] 004/d' gen/*.c", "-g", "true", "comments are missing",
		  "COMMENTS=1" },
		{ "true", "-g", "touch -d '1 hour' gen/*.c", "newer than the binary", "rebuild" },
		{ "true", "-g", "sed -i 7,9d gen/*.c", "past the end", "rebuild" },
		{ "true", "-g -gsplit-dwarf", "rm *.dwo", "inline chains are missing",
		  "-gsplit-dwarf" },
		{ "sed -i s/sub_/fn_/ gen/*.c", "-g", "true", "found no lifted code", "--lifter" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		build(cases[i].before, cases[i].flags);
		run_ok("cd $SCRATCH; %s", cases[i].after);

		struct run result = lifted("");

		cr_expect_eq(result.status, 0, "%s", result.err);
		expect_contains(result.err, cases[i].message);
		expect_contains(result.err, cases[i].remedy);
	}
}

/* Compiles a stand-in whose marks have the given lines of a source in a preset's shape. */
static void build_shape(const char *name, const char *body, const char *marks)
{
	run_ok("sed 's/ @.*//' test-data/lifted/shapes/%s.txt >$SCRATCH/out.c", name);
	write_scratch_text("a.c", formatted(MARK_DEFINITION "#line 1 \"out.c\"\n%s", body));
	run_ok("cd $SCRATCH; gcc -g -nostdlib -static -no-pie -Wl,-e,f -o game a.c");
	marks_capture(scratch("perf.data"), scratch("game"), marks);
}

Test(lifted, each_preset_is_detected)
{
	static const struct {
		const char *name;
		int line;
		const char *heading, *address;
	} cases[] = {
		{ "nfsu2", 6, "x86", "0x00401a20" },
		{ "n64recomp", 8, "MIPS", "0x80001004" },
		{ "ps2recomp", 16, "MIPS", "0x00101008" },
		{ "xenonrecomp", 10, "PowerPC", "0x82001008" },
		{ "rexglue", 7, "PowerPC", "0x82001004" },
		{ "gbrecomp", 5, "Game Boy", "0x00014000" },
		{ "xboxrecomp", 10, "x86", "0x00012008" },
		{ "ps3recomp", 4, "PowerPC", "0x00010210" },
		{ "pcrecomp", 5, "x86", "0x00401000" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		build_shape(cases[i].name,
			    formatted("#line %d\nvoid f(void) { MARK(a); }\n", cases[i].line), "a");

		struct run result = lifted("-v | tr -s ' '");

		expect_contains(result.err, formatted("as %s,", cases[i].name));
		expect_contains(result.out, formatted("== hottest %s addresses ==\n 100.00%% %s",
						      cases[i].heading, cases[i].address));
	}
}

Test(lifted, a_wrapper_gives_way_to_the_function_inlined_in_it)
{
	build_shape(
		"xenonrecomp",
		"#line 5\nstatic inline __attribute__((always_inline)) void g(void) { MARK(a); }\n"
		"#line 18\nvoid f(void) { MARK(b); g(); }\n",
		"a a b");
	cr_expect_str_eq(rows("mnemonics|functions", ""),
			 "li,2 (function entry/block),1 sub_82001000,3\n");
	expect_lacks(lifted("").err, "inlined");
}

Test(lifted, an_inlined_guest_function_keeps_its_instructions)
{
	build_shape(
		"xenonrecomp",
		"#line 24\nstatic inline __attribute__((always_inline)) void g(void) { MARK(a); }\n"
		"#line 10\nvoid f(void) { MARK(b); g(); }\n",
		"a a a b");
	cr_expect_str_eq(rows("mnemonics", ""), "stw,3 bl,1\n");
	expect_contains(lifted("").err, "75.0% of the lifted samples are in guest functions");
}

Test(lifted, overlays_keep_equal_addresses_apart)
{
	build_shape("n64recomp",
		    "#line 4\nvoid f(void) { MARK(a); }\n#line 32\nvoid g(void) { MARK(b); }\n",
		    "a a b");
	run_ok("cd $SCRATCH; sed s/draw_map/draw_menu/ out.c >more; cat more >>out.c");
	cr_expect_str_eq(rows("addresses|functions", ""),
			 "0x80001000,2 0x80001000,1 draw_map,2 draw_menu,1\n");
}

#define DEMO "--symfs test-data/lifted/symfs test-data/lifted/"

/* Two frames of guest.s move and draw 512 particles, and hash 1024 bytes. */
Test(lifted, expansion_on_a_trace)
{
	const char *csv = run_ok("pdx lifted --strict --format csv " DEMO "game-pt.data");
	const char *path = write_scratch_text("out.csv", csv);

	cr_expect_str_eq(
		run_ok("awk -F, '$1 == \"mnemonics\" && $2 ~ /^(call|cmp|fmul|imul|jne|rep)$/ "
		       "{ print $2, $7, ($8 - $3 / $7) ^ 2 < 1e-6 }' %s | sort",
		       path),
		"call 1032 1\ncmp 4096 1\nfmul 1024 1\nimul 2048 1\njne 4096 1\nrep 2 1\n");
	expect_contains(run_ok("pdx lifted " DEMO "game-pt.data"), "== expansion by address");
	expect_lacks(run_ok("pdx lifted " DEMO "game.data"), "expansion");
}

Test(lifted, annotation)
{
	build("true", "-g");

	const char *load = formatted("0x%" PRIx64, mark_address(scratch("game"), "load"));

	cr_expect_str_eq(
		lifted("--annotate --top 1 | tail -n +4 | tr -s ' '").out,
		formatted(
			"== 0x00401000 in sub_00401000: mov eax, dword ptr [esp + 4]; 50.00%% ==\n"
			" 50.00%% 4 %s nop rd32\n",
			load));
	expect_contains(
		lifted("--annotate --format json").out,
		formatted("\"address\": \"%s\", \"count\": 4, \"instruction\": \"nop\"", load));
	cr_expect_eq(lifted("--annotate --format csv").status, 2);
	expect_contains(
		run_ok("pdx lifted --annotate --top 0 " DEMO "game-pt.data | grep ': imul'"),
		"over 2,048 executions");
	/* No host instruction is listed twice. */
	cr_expect_str_empty(run_ok("pdx lifted --annotate --top 0 " DEMO
				   "game-pt.data | awk '/^ / && seen[$3]++'"));
}

Test(lifted, a_saved_profile_gives_the_same_report)
{
	run_ok("pdx batch -o $SCRATCH/saved " DEMO "game-pt.data");
	cr_expect_str_eq(run_ok("pdx lifted --symfs test-data/lifted/symfs $SCRATCH/saved/*.pdx"),
			 run_ok("pdx lifted " DEMO "game-pt.data"));
}

Test(lifted, any_line_ends_give_the_same_report)
{
	static const char *const conversions[] = { "sed 's/$/\\r/'", "tr '\\n' '\\r'" };

	for (size_t i = 0; i < PDX_COUNT(conversions); i++) {
		build(formatted("%s <gen/shard_0000.c >new; mv new gen/shard_0000.c",
				conversions[i]),
		      "-g");
		cr_expect_str_eq(rows("addresses", "--event cycles"),
				 "0x00401000,4 0x00401004,3\n");
	}
}

Test(lifted, an_emptied_shard_is_named)
{
	struct run result = run(": >$SCRATCH/shard_0001.c; pdx lifted --strict --src $SCRATCH " DEMO
				"game.data");

	cr_expect_eq(result.status, 1);
	expect_contains(result.err, "shard_0001.c is named like a generated source");
}

Test(lifted, sources_written_after_a_bundle_or_a_saved_profile_are_doubted)
{
	static const char *const inputs[] = { "run.tar", "saved/*.pdx" };

	build("true", "-g");
	run_ok("cd $SCRATCH; pdx pack -o run.tar; pdx batch perf.data -o saved");
	for (size_t i = 0; i < PDX_COUNT(inputs); i++) {
		run_ok("cd $SCRATCH; touch -r game gen/*.c");
		expect_lacks(lifted(inputs[i]).err, "newer");
		run_ok("cd $SCRATCH; touch -d '1 hour' gen/*.c");
		expect_contains(lifted(inputs[i]).err, "newer than the binary");
		expect_contains(run("cd $SCRATCH; pdx lines --event cycles %s", inputs[i]).err,
				"newer than its binary");
	}
}

Test(lifted, a_bundle_brings_its_sources)
{
	run_ok("pdx pack --sources -o $SCRATCH/bundle " DEMO "game.data");
	cr_expect_str_eq(run_ok("pdx lifted --strict $SCRATCH/bundle"),
			 run_ok("pdx lifted " DEMO "game.data"));
}

Test(lifted, a_pattern_that_runs_into_a_limit_is_named)
{
	const char *pattern = "^((.+)+#|.*)(mov)";

	build("true", "-g");
	write_scratch_text("own.json",
			   formatted("{\"schema\": \"pdx.lifter/1\", \"name\": \"own\", \"guest\": "
				     "\"x86\", \"instruction\": {\"pattern\": \"%s\"}}",
				     pattern));

	struct run result = lifted("--lifter own.json");

	cr_expect_eq(result.status, 1);
	cr_expect_str_empty(result.out);
	expect_contains(result.err, formatted("the pattern of \"instruction\", '%s'", pattern));
}

Test(lifted, diagnostics_are_data)
{
	build("true", "-g");
	run_ok("cd $SCRATCH; sed -i 7,9d gen/*.c");
	expect_contains(lifted("--format json").out,
			"\"code\": \"lifted_past_end\", \"severity\": \"loss\", \"subject\": null, "
			"\"amount\": 3,");
}
