/* What gcc and binutils can make. tests/peers/lines.py has clang, Rust and dwz. */
#include "image/dwarf/dwarf.h"

#include "support/marks.h"
#include "support/run.h"

#define INLINE "static inline __attribute__((always_inline))"

/* The discarded function is long enough for its addresses, from 0, to reach the real ones. */
static const char program[] = MARK_DEFINITION /* line 1 */
	"#include \"inc/leaf.h\"\n" INLINE " void middle(void) {\n"
	"	leaf();\n"
	"}\n"
	"void discarded(void) {\n"
	"	__asm__ volatile(\".skip 0x401002, 0x90\");\n"
	"	__asm__ volatile(\"nop\");\n"
	"	__asm__ volatile(\".skip 0x1000, 0x90\");\n"
	"}\n"
	"__attribute__((used)) void start(void) {\n"
	"	MARK(own);\n"
	"	middle();\n"
	"}\n";

static void build(const char *command)
{
	write_scratch_text("a.c", program);
	write_scratch_text("inc/leaf.h", "\n" INLINE " void leaf(void) { MARK(leaf); }\n");
	run_ok("cd $SCRATCH; rm -f a a.debug a.dwp *.dwo; cc() { gcc -O1 -nostdlib -static -no-pie "
	       "-ffunction-sections -Wl,--gc-sections,-e,start -o a a.c "
	       "\"$@\"; }; %s",
	       command);
	marks_capture(scratch("perf.data"), scratch("a"), "leaf own");
}

static struct run chains(void)
{
	return run("cd $SCRATCH; pdx lines --chains --format csv --strict >out; status=$?; "
		   "sed \"1d; s/.*,//; s|$PWD/||g\" out | tr -d '\\r'; exit $status");
}

#define WHOLE_CHAINS "start at a.c:12\nleaf at inc/leaf.h:2 <- middle at a.c:4 <- start at a.c:13\n"

static void check_whole(const char *command)
{
	build(command);

	struct run result = chains();

	cr_expect_str_eq(result.out, WHOLE_CHAINS, "%s:\n%s%s", command, result.out, result.err);
	cr_expect_eq(result.status, 0, "%s: %s", command, result.err);
}

Test(dwarf, versions)
{
	static const char *const commands[] = {
		"cc -gdwarf-2",
		"cc -gdwarf-4",
		"cc -gdwarf-5",
		"cc -g1",
		"cc -g -gdwarf64",
		"cc -g -flto",
		"cc -g; objcopy -R .debug_aranges a",
	};

	for (size_t i = 0; i < PDX_COUNT(commands); i++)
		check_whole(commands[i]);
}

Test(dwarf, packagings)
{
	static const char *const commands[] = {
		"cc -g -gz=zlib",
		"cc -g; objcopy --compress-debug-sections=zlib-gnu a",
		"cc -gdwarf-4 -gsplit-dwarf",
		"cc -gdwarf-5 -gsplit-dwarf",
		"cc -gdwarf-5 -gsplit-dwarf -gz",
		"echo 'int b;' >b.c; cc -gdwarf-4 -gsplit-dwarf b.c; dwp -o a.dwp $(ls -r *.dwo); rm *.dwo",
		"cc -g; objcopy --only-keep-debug a a.debug; objcopy -g --add-gnu-debuglink a.debug a",
	};

	for (size_t i = 0; i < PDX_COUNT(commands); i++)
		check_whole(commands[i]);
}

Test(dwarf, zstd_sections)
{
	if (run("objcopy --help | grep zstd").status != 0)
		cr_skip_test("this objcopy cannot write zstd");
	check_whole("cc -g; objcopy --compress-debug-sections=zstd a; readelf -t a | grep ZSTD");
}

Test(dwarf, what_is_missing_is_named)
{
	static const struct {
		const char *command, *chains, *message;
	} cases[] = {
		{ "cc", "[unknown]\n[unknown]\n", "-g" },
		{ "cc -g -gsplit-dwarf; rm *.dwo", "inc/leaf.h:2\n", ".dwo was not found" },
		{ "cc -g -gsplit-dwarf; mv *.dwo a.dwp", "inc/leaf.h:2\n", ".dwp package" },
		{ "cc -g -gsplit-dwarf -Dmiddle=other; name=$(echo *.dwo); mv $name old; "
		  "cc -g -gsplit-dwarf; mv old $name",
		  "inc/leaf.h:2\n", "from another build" },
		{ "cc -g; printf 12345678 >junk; objcopy --update-section .debug_line=junk a",
		  "start at [unknown]:0", "cannot read .debug_line" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		build(cases[i].command);

		struct run result = chains();

		expect_contains(result.out, cases[i].chains);
		expect_contains(result.err, cases[i].message);
	}
}

Test(dwarf, cxx_names_are_demangled)
{
	write_scratch_text("a.cpp", MARK_DEFINITION
			   "namespace geo { template <class T> struct Box {\n"
			   "	__attribute__((always_inline)) T area() { MARK(area); return 1; }\n"
			   "}; }\n"
			   "int main() { return geo::Box<int>().area(); }\n");
	run_ok("cd $SCRATCH; g++ -g -O1 -no-pie -o a a.cpp");
	marks_capture(scratch("perf.data"), scratch("a"), "area");
	cr_expect_str_eq(chains().out, "geo::Box<int>::area at a.cpp:3 <- main at a.cpp:5\n");
}

/* gcc describes these inside the function that they were written in, far from its code. */
Test(dwarf, nested_functions)
{
	write_scratch_text("a.cpp", MARK_DEFINITION INLINE
			   " void leaf() { MARK(leaf); }\n"
			   "int main() {\n"
			   "	struct Local { __attribute__((noinline)) static void run() {\n"
			   "		leaf();\n"
			   "	} };\n"
			   "	MARK(own);\n"
			   "	Local::run();\n"
			   "}\n");
	run_ok("cd $SCRATCH; g++ -g -O1 -no-pie -o a a.cpp");
	marks_capture(scratch("perf.data"), scratch("a"), "leaf own own");
	cr_expect_str_eq(chains().out, "main at a.cpp:7\nleaf at a.cpp:2 <- run at a.cpp:5\n");
}

/* Six units with enough entries between them for several threads. Unit N has its call on line N. */
static void build_units(const char *then)
{
	write_scratch_text("leaf.h", MARK_DEFINITION INLINE " void leaf(void) { MARK_HERE; }\n");
	run_ok("cd $SCRATCH; for n in 4 5 6 7 8 9; do {"
	       " echo \"#define MARK_HERE MARK(m$n)\"; echo '#include \"leaf.h\"';"
	       " echo \"enum { $(seq -s, -f \"e${n}_%%.0f\" 20000) } ballast$n;\";"
	       " echo \"#line $n\"; echo \"void f$n(void) { leaf(); }\"; } >u$n.c; done;"
	       "echo 'int main() {}' >main.c; gcc -g -O1 -c u?.c main.c; %s; gcc -no-pie -o a *.o",
	       then);
	marks_capture(scratch("perf.data"), scratch("a"), "m4 m5 m6 m7 m8 m9");
}

static struct run chains_on(unsigned threads)
{
	return run("cd $SCRATCH; pdx lines --chains --format csv -j%u | "
		   "sed \"1d; s/.*,//; s|$PWD/||g\" | tr -d '\\r' | sort",
		   threads);
}

#define CHAIN(n) "leaf at leaf.h:2 <- f" #n " at u" #n ".c:" #n "\n"

Test(dwarf, units_are_read_on_any_number_of_threads)
{
	build_units(":");
	for (unsigned threads = 1; threads <= 4; threads += 3)
		cr_expect_str_eq(chains_on(threads).out,
				 CHAIN(4) CHAIN(5) CHAIN(6) CHAIN(7) CHAIN(8) CHAIN(9));
}

Test(dwarf, the_first_problem_is_named_on_any_number_of_threads)
{
	build_units("gcc -g -gsplit-dwarf -O1 -c u5.c u8.c; rm u5.dwo u8.dwo");
	for (unsigned threads = 1; threads <= 4; threads += 3) {
		struct run result = chains_on(threads);

		expect_contains(result.out, CHAIN(4) CHAIN(6) CHAIN(7) CHAIN(9));
		expect_contains(result.err, "u5.dwo was not found");
	}
}
