/* Code without symbols, in the key `function`, the overview and pdx annotate. */
#include <inttypes.h>

#include "support/marks.h"
#include "support/run.h"

static const char program[] = MARK_DEFINITION
	"void hot(void) { MARK(first); MARK(second); }\n"
	"void cool(void) { MARK(third); }\n"
	"__asm__(\"bare: nop; .pushsection .mark_bare, \\\"R\\\"; .quad bare; .popsection\");\n";

/* Each function starts at its first mark. */
static void build(void)
{
	write_scratch_text("a.c", program);
	run_ok("cd $SCRATCH; gcc -O1 -fcf-protection=none -fno-toplevel-reorder -nostdlib -static "
	       "-no-pie -Wl,-e,hot -s -o a a.c");
	marks_capture(scratch("perf.data"), scratch("a"), "first second second third third bare");
}

static const char *name_at(const char *mark)
{
	return formatted("a+0x%" PRIx64, mark_address(scratch("a"), mark));
}

static const char *pdx(const char *words)
{
	return run_ok("cd $SCRATCH; pdx %s | tr -d '\\r'", words);
}

Test(nameless, functions_are_told_apart, .init = build)
{
	cr_expect_str_eq(pdx("mix --by symbol,function --metrics count --format csv"),
			 formatted("symbol,function,count\n[unknown],%s,3\n[unknown],%s,2\n"
				   "[unknown],[unknown],1\n",
				   name_at("first"), name_at("third")));
}

Test(nameless, the_overview_splits_them_and_keeps_its_symbols, .init = build)
{
	expect_contains(pdx("analyze"), name_at("third"));
	expect_contains(pdx("analyze --format json"), "\"symbol\": \"[unknown]\"");
	expect_contains(pdx("analyze --format json"),
			formatted("\"function\": \"%s\"", name_at("first")));
}

Test(nameless, annotate_lists_the_whole_function, .init = build)
{
	const char *words = formatted("annotate %s --metrics count", name_at("first"));

	cr_expect_str_eq(pdx(formatted("%s --format csv | cut -d, -f4,8", words)),
			 "insn,count\nnop,1\nnop,2\nret,0\n");
	expect_contains(pdx(words), formatted("%s at 0x", name_at("first")));
	expect_lacks(pdx(words), "shares below");
	expect_contains(pdx(formatted("%s,share", words)), "shares below");
}

Test(nameless, a_missing_binary_has_file_offsets, .init = build)
{
	const char *name = formatted("a (file offset 0x%" PRIx64 ")",
				     mark_address(scratch("a"), "second") - 0x400000);

	run_ok("rm $SCRATCH/a");
	expect_contains(pdx("mix --by function --metrics count --format csv"),
			formatted("\n%s,2\n", name));
	expect_contains(pdx("analyze"), name);
	expect_contains(run("cd $SCRATCH; pdx annotate '%s'", name).err, "cannot be shown");
}

Test(nameless, annotate_takes_any_spelling_of_a_function)
{
	write_scratch_text("a.cpp", MARK_DEFINITION "void f(int) { MARK(whole); }\n"
						    "void f(float) { MARK(real); }\n");
	run_ok("cd $SCRATCH; g++ -O1 -fcf-protection=none -nostdlib -static -no-pie -Wl,-e0 -o a "
	       "a.cpp");
	marks_capture(scratch("perf.data"), scratch("a"), "whole real real");

	const char *start = name_at("whole");
	const char *names[] = { "f(int)", formatted("f(int) (%s)", start), start, scratch(start) };

	for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++)
		cr_expect_str_eq(
			pdx(formatted("annotate '%s' | grep -o '^[0-9]* sample'", names[i])),
			"1 sample\n", "%s", names[i]);
	cr_expect_str_eq(pdx("annotate f | grep -o '^[0-9]* sample'"), "2 sample\n1 sample\n");
	cr_expect_neq(run("cd $SCRATCH; pdx annotate 'f(int) (%s)'", name_at("real")).status, 0);
}
