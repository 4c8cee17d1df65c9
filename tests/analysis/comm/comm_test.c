#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "support/blob.h"
#include "support/run.h"

/* Words are items: numbers, strings, brackets, and ; for the end of a record. */
static void add_records(struct blob *trace, const char *listing)
{
	while (*(listing += strspn(listing, " "))) {
		size_t length = strcspn(listing, " ();");
		uint64_t number = strtoull(listing, NULL, 10);

		if (!length) {
			blob_int(trace, *listing == ';' ? '\n' : *listing, length = 1);
		} else if (isdigit(*listing)) {
			blob_int(trace, number >> 32 ? 'l' : 'i', 1);
			blob_int(trace, number, number >> 32 ? 8 : 4);
		} else if (length == 1) {
			blob_printf(trace, "c%c", *listing);
		} else {
			blob_int(trace, 's', 1);
			blob_int(trace, length + 1, 4);
			blob_add(trace, listing, length);
			blob_int(trace, 0, 1);
		}
		listing += length;
	}
}

static void save(struct blob *trace)
{
	write_scratch("t.pcs", trace->data, trace->size);
	blob_free(trace);
}

static void write_trace(const char *listing)
{
	struct blob trace = { 0 };

	add_records(&trace,
		    "F 1 p a s 1; F 2 p b s 2; F 3 p c s 3; F 4 /lib/l x s 0; F 5 /lib/l y s 0;");
	add_records(&trace, formatted("START; %s STOP; END;", listing));
	save(&trace);
}

#define A "p:a:s:1"
#define B "p:b:s:2"
#define C "p:c:s:3"

/* a calls b for 50 instructions, then c for 500. Each reads a's bytes, and c reads b's. */
#define SIBLINGS \
	"E 0 1 1 0 0; E 0 2 2 0 100; C 0 1 2 (0 0 1 10); X 0 150 0;" \
	"E 0 3 3 0 200; C 0 2 3 (0 1 2 30)(0 0 1 5)(0 2 3 99); X 0 700 0; C 0 0 1; X 0 800 0;"
#define LIBRARY \
	"E 0 1 1 0 0; E 0 4 2 0 1; E 0 5 3 0 2; C 0 0 3 (0 0 1 8); X 0 5 0; X 0 6 0; X 0 7 0;"
#define LATE "C 0 0 1 (300 0 7 6000000000); E 300 2 7 0 2500; E 0 1 1 0 10; C 0 0 1 (300 0 7 10);"

Test(comm, flows_follow_the_rules)
{
	static const struct {
		const char *name, *trace, *options, *rows;
	} cases[] = {
		{ "calls", SIBLINGS, "",
		  "0:" A ":1,0:" B ":2,10\r\n0:" A ":1,0:" C ":3,5\r\n0:" B ":2,0:" C ":3,30\r\n" },
		{ "short call", SIBLINGS, "--minlen 51", "0:" A ":1,0:" C ":3,35\r\n" },
		{ "just long enough", SIBLINGS, "--minlen 50 --top 1",
		  "0:" B ":2,0:" C ":3,30\r\n" },
		{ "a folded writer is the caller", SIBLINGS, "--mincomm 1", "" },
		{ "reads enough",
		  "E 0 1 1 0 0; E 0 2 2 0 0; E 0 3 3 0 0; C 0 0 3 (1 0 0 4); X 0 1 0; C 0 0 2 (1 0 0 4); X 0 2 0;",
		  "--mincomm 8", "1:??:??::0:0,0:" B ":2,8\r\n" },
		{ "regions", SIBLINGS, "--groupby r", "0,1,10\r\n0,2,5\r\n1,2,30\r\n" },
		{ "merged regions", SIBLINGS, "--groupby tr --regionmerge r/2", "0:0,0:1,35\r\n" },
		{ "negative regions", SIBLINGS, "--groupby r --regionmerge='-(r/2)'",
		  "0,-1,35\r\n" },
		{ "library", LIBRARY, "", "0:" A ":1,0:/lib/l:x:s:0:2,8\r\n" },
		{ "inside it", LIBRARY, "--insidelibs", "0:" A ":1,0:/lib/l:y:s:0:3,8\r\n" },
		{ "no library", LIBRARY, "--ignorelibs /lib/", "0:" A ":1,0:/lib/l:y:s:0:3,8\r\n" },
		{ "late entry", LATE, "--groupby s", B "," A ",6000000010\r\n" },
		{ "late, by thread", LATE, "--groupby ts", "300:" B ",0:" A ",6000000010\r\n" },
		{ "late, by slice", LATE, "--groupby tt:1000", "300:2,0:0,6000000010\r\n" },
		{ "threads", LATE, "--groupby t", "300,0,6000000010\r\n" },
		{ "open at the start",
		  "S 0 (1 0)(2 0); C 0 0 9 (0 0 4 7); X 0 5 0; C 0 0 4; X 0 6 0;", "",
		  "0:" A ":4,0:" B ":9,7\r\n" },
		{ "jumps",
		  "E 0 1 1 0 0; E 0 2 2 0 0; E 0 3 3 0 0; C 0 0 3 (0 0 1 2); J 0 4 5; J 0 1 9;",
		  "--minlen 9", "0:" A ":1,0:" C ":3,2\r\n" },
		{ "never ended", "E 0 1 1 0 0; E 0 2 2 0 0; C 0 0 2 (0 0 1 2);", "", "" },
		{ "quoting", "F 1 p f<i,\"> s 1;" LATE, "--groupby s",
		  B ",\"p:f<i,\"\">:s:1\",6000000010\r\n" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		write_trace(cases[i].trace);
		cr_expect_str_eq(run_ok("gzip <$SCRATCH/t.pcs | pdx comm --strict -i - %s",
					cases[i].options),
				 cases[i].rows, "%s", cases[i].name);
	}
}

/* Enough pairs that folds are followed several times before the end. */
Test(comm, many_folds_lose_no_bytes)
{
	struct blob trace = { 0 };
	char records[160];

	add_records(&trace, "E 0 1 1 0 0;");
	for (int call = 2; call < 100002; call++) {
		snprintf(records, sizeof(records),
			 "E 0 2 %d 0 0; C 0 0 %d (1 0 1 3)(0 0 %d 1); X 0 1 0;", call, call,
			 call - 1);
		add_records(&trace, records);
	}
	save(&trace);
	cr_expect_str_eq(run_ok("pdx comm $SCRATCH/t.pcs --mincomm 4"),
			 "1:??:??::0:1,0:??:??::0:1,300000\r\n");
}

Test(comm, allocations_are_credited_to_their_owner)
{
	write_trace("E 0 1 1 0 0; G 0 2 0; M 0 0 0 100 40; M 0 0 0 200 0; M 0 7 0 300 5; G 0 3 0;"
		    "N 0 100; M 0 0 0 400 8; M 0 0 0 400 9; N 0 0; N 0 999;");

	const char *command = "pdx comm $SCRATCH/t.pcs --allocations --groupby r";
	struct run result = run("%s | tr -d '\\r'", command);

	cr_expect_str_eq(result.out, "group,allocations,releases,bytes,peak_bytes,live_bytes\n"
				     "2,2,1,40,40,0\n3,2,1,17,9,9\nobject:7,1,0,5,5,5\n");
	expect_contains(result.err, "1 release had no allocation");
	expect_contains(run_ok("%s --mallocmerge r/2", command), "\n1,4,2,57,40,9");
}

Test(comm, a_cut_gives_the_whole_records)
{
	write_trace("C 0 0 1 (1 0 1 5); C 0 0 1 (1 0 1 7)(1 0 1 9);");

	/* STOP and END take 21 bytes, and the last C takes 62. */
	static const int cuts[] = { 22, 40, 80, 21 + 18 + 2 * 22 };

	for (size_t i = 0; i < PDX_COUNT(cuts); i++) {
		struct run result =
			run("head -c -%d $SCRATCH/t.pcs | pdx comm - --groupby t", cuts[i]);

		cr_expect_eq(result.status, 0);
		cr_expect_str_eq(result.out, "1,0,5\r\n", "without %d bytes", cuts[i]);
		expect_contains(result.err, "cut short");
	}
	cr_expect_eq(run("head -c -22 $SCRATCH/t.pcs | pdx comm - --strict").status, 1);
}

Test(comm, compressed_traces)
{
	static const char *const tools[] = { "gzip", "zstd", "xz" };
	static const struct {
		const char *change, *code;
	} cases[] = {
		{ "head -c -2", "comm_checksum_missing" },
		{ "(cat; echo junk)", "comm_trailing_bytes" },
	};

	write_trace("C 0 0 1 (1 0 1 5);");
	for (size_t i = 0; i < PDX_COUNT(tools); i++) {
		struct run result =
			run("cd $SCRATCH; (head -c 9 t.pcs | %s; tail -c +10 t.pcs | %s) | "
			    "pdx comm - --groupby t",
			    tools[i], tools[i]);

		cr_expect_str_eq(result.out, "1,0,5\r\n", "%s", tools[i]);
		cr_expect_str_empty(result.err, "%s", tools[i]);
		for (size_t k = 0; k < PDX_COUNT(cases); k++) {
			const char *document = run_ok(
				"%s <$SCRATCH/t.pcs | %s | pdx comm - --groupby t --format json",
				tools[i], cases[k].change);

			expect_contains(document, "\"total\": 5");
			expect_contains(document, cases[k].code);
		}
	}
}

Test(comm, bad_input_is_named)
{
	static const struct {
		const char *trace, *command;
		int status;
		const char *message;
	} cases[] = {
		{ "", "pdx comm - </dev/null", 0, "empty" },
		{ "", "echo hello | pdx comm -", 1, "not a PinComm trace" },
		{ "", "echo '# started on ' >log; pdx comm log", 1, "pdx bandwidth" },
		{ "", "pdx comm", 1, "pincommtrace.pcs" },
		{ "", "pdx comm t.pcs --groupby tt", 2, "tt:1000000" },
		{ "", "pdx comm -i t.pcs -o t.pcs", 2, "t.pcs" },
		{ "", "(gzip <t.pcs | head -c -8; printf 12345678) | pdx comm -", 1,
		  "gzip stream is damaged" },
		{ "Q 1;", "pdx comm t.pcs", 1, "unknown record type 'Q'" },
		{ "X 0 1;", "pdx comm t.pcs", 1, "where a number should" },
		{ "I 2000000 1;", "pdx comm t.pcs", 1, "thread 2000000" },
		{ "C 0 0 1 (0 0 2 18446744073709551615);", "pdx comm t.pcs", 1, "negative" },
		{ "I 0 1; I 1 1;", "pdx comm t.pcs --minlen 5", 0, "several threads" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		write_trace(cases[i].trace);

		struct run result = run("cd $SCRATCH && %s", cases[i].command);

		cr_expect_eq(result.status, cases[i].status, "%s", cases[i].command);
		expect_contains(result.err, cases[i].message);
	}
}

Test(comm, every_form_puts_the_largest_flow_first)
{
	write_trace(SIBLINGS);
	expect_contains(run_ok("pdx comm $SCRATCH/t.pcs --format text"), "45 of the 144 bytes");
	expect_contains(run_ok("pdx comm $SCRATCH/t.pcs --format json --top 1"), "\"bytes\": 30");
	expect_contains(run_ok("pdx comm $SCRATCH/t.pcs --format dot --top 1"),
			"g1 -> g2 [label=\"30 B\"");
	expect_contains(run_ok("pdx analyze $SCRATCH/t.pcs"), "45 of the 144 bytes");
}
