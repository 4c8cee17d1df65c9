#include "support/marks.h"
#include "support/run.h"

static void build(void)
{
	write_scratch_text("src/a.c", MARK_DEFINITION
			   "static inline __attribute__((always_inline)) void leaf(void) {\n"
			   "\tMARK(leaf); /* hot */\n"
			   "}\n"
			   "void start(void) {\n"
			   "\tMARK(own);\n"
			   "\tleaf();\n"
			   "}\n");
	run_ok("cd $SCRATCH; gcc -g -O1 -fcf-protection=none -nostdlib -static -no-pie -Wl,-e,start "
	       "-o a src/a.c");
	marks_capture(scratch("perf.data"), scratch("a"), "leaf leaf leaf own");
}

static struct run pdx(const char *arguments)
{
	return run(
		"cd $SCRATCH; set -o pipefail; pdx %s | sed \"s|$PWD||g\" | tr -s ' ' | tr -d '\\r'",
		arguments);
}

Test(lines, hot_lines_with_their_text, .init = build)
{
	expect_contains(pdx("lines").out, " 3 src/a.c 3 MARK(leaf); /* hot */\n");
	expect_contains(pdx("lines --format json").out, "\"source\": \"MARK(own);\"");
	cr_expect_str_eq(pdx("lines --format csv").out, "file,line,count,weight,share\n"
							"/src/a.c,3,3,3,0.75\n"
							"/src/a.c,6,1,1,0.25\n");
	expect_contains(pdx("lines --children --format csv").out, "/src/a.c,7,3,");
}

Test(lines, sources_that_moved, .init = build)
{
	run_ok("cd $SCRATCH; mv src moved");
	expect_contains(pdx("lines").err, "--source-map");
	expect_lacks(pdx("lines").out, "hot");
	expect_contains(pdx("lines --source-dir moved").out, "hot");
	expect_contains(pdx("lines --source-map $PWD/src=moved").out, "hot");
	cr_expect_eq(pdx("lines --source-map moved").status, 2);
	run_ok("cd $SCRATCH; touch -d '1 hour' moved/a.c");
	expect_contains(pdx("lines --source-dir moved").err, "newer than its binary");
}

Test(annotate, source_and_instructions, .init = build)
{
	const char *text = pdx("annotate start").out;
	unsigned long long own = mark_address(scratch("a"), "own");

	expect_contains(text, "/src/a.c\n 25.00% 1 6 MARK(own);\n 75.00% 3 7 leaf();\n 8 }\n");
	expect_contains(text, formatted(" a.c:6 MARK(own);\n 25.00%% 1 %#llx nop\n"
					" a.c:7 > a.c:3 (leaf) MARK(leaf); /* hot */\n"
					" 75.00%% 3 %#llx nop\n a.c:8 }\n %#llx ret\n",
					own, own + 1, own + 2));
	expect_lacks(pdx("annotate --context 0 start").out, "ret");
	expect_contains(pdx("annotate --context 1 start").out, "ret");
	expect_contains(pdx("annotate --format csv start").out,
			formatted("/a,start,%#llx,nop,/src/a.c,3,leaf,3,3,0.75\n", own + 1));
}

Test(annotate, a_trace_gives_exact_counts)
{
	const char *got =
		run_ok("pdx annotate --symfs test-data/pt/symfs --format csv checksum "
		       "test-data/pt/ripple.data | awk -F, 'NR > 1 { print $3, $(NF - 2) }'");
	const char *truth = run_ok(
		"eval $(nm -S test-data/pt/symfs/opt/demo/ripple | "
		"awk '$4 == \"checksum\" { print \"start=0x\" $1, \"size=0x\" $2 }'); "
		"sed 1d test-data/pt/ripple.counts.tsv | while read -r _ _ _ _ _ at count; do "
		"at=0x${at#0x}; if ((at >= start && at < start + size)); then echo $at $count; fi; done");

	cr_expect_gt(strlen(truth), 0);
	cr_expect_str_eq(got, truth);
}
