/* Traces written out packet by packet, whose counts follow from the SDM's rules. */
#include "base/error.h"
#include "support/blob.h"
#include "support/elf_writer.h"
#include "support/perf_writer.h"
#include "support/run.h"

/* clang-format off */
static const char code[] =
	"\x90"                 /* 1000: nop       */
	"\x74\x05"             /* 1001: je 1008   */
	"\xe8\x03\x00\x00\x00" /* 1003: call 100b */
	"\xff\xe0"             /* 1008: jmp rax   */
	"\x06"                 /* 100a: (invalid) */
	"\xc3"                 /* 100b: ret       */
	"\xeb\xfe"             /* 100c: jmp 100c  */
	"\x0f\x05"             /* 100e: syscall   */
	"\x40\x90"             /* 1010: nop; in 32-bit code, inc eax and nop */
	"\xcd\x80";            /* 1012: int 0x80  */
/* clang-format on */

/* /first is mapped at 0x401000, and after an exec /second at 0x501000. */
#define PSB "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"
#define PSBEND "\x02\x23"
#define START PSB "\x99\x01" PSBEND
#define AT(low) low "\x10\x40\x00"
#define PGE(low) "\x51" AT(low)
#define TIP(low) "\x4d" AT(low)
#define FUP(low) "\x5d" AT(low)
#define PGD "\x01"
#define TAKEN "\x06"
#define NOT_TAKEN "\x04"
#define TRACE(text) \
	{ \
		text, sizeof(text) - 1 \
	}

static void write_capture(struct perf_bytes trace)
{
	struct perf_writer *writer = perf_writer_open(scratch("perf.data"), NULL);
	struct perf_event_attr attr = perf_default_attr();
	struct perf_origin origin = { .pid = 7, .tid = 7 };
	static const char *const paths[] = { "/first", "/second" };

	attr.type = 8;
	attr.sample_type &= ~(PERF_SAMPLE_TIME | PERF_SAMPLE_CPU);
	perf_writer_event(writer, "intel_pt//u", &attr);
	perf_writer_words(writer, PERF_TOOL_AUXTRACE_INFO,
			  PERF_WORDS(1, 8, 0, 0, 0, 0, 1 << 10, 1 << 11, 0, 0, 0), NULL);
	for (size_t i = 0; i < PDX_COUNT(paths); i++) {
		const char *id = i ? "22222222" : "11111111";

		elf_write(scratch(paths[i]), &(struct elf_spec){ code, sizeof(code) - 1,
								 .shared = true, .build_id = id });
		perf_writer_comm(writer, origin, paths[i] + 1, true);
		perf_writer_mmap(writer, origin,
				 &(struct perf_mmap){ 0x401000 + 0x100000 * i, 0x1000,
						      ELF_CODE_PAGE, paths[i], .build_id = id });
	}
	perf_writer_auxtrace(writer, &(struct perf_auxtrace){ trace, .tid = 7, .cpu = -1 });
	perf_writer_close(writer);
}

static struct run mix(const char *options)
{
	return run("pdx mix --symfs $SCRATCH $SCRATCH/perf.data --format csv %s | tail -n +2 | "
		   "cut -d, -f1,2 | sort | tr '\\n' ' ' | sed s/0x10//g",
		   options);
}

Test(pt_count_damage, the_walker_resumes_at_the_next_address)
{
	static const struct {
		const char *name;
		struct perf_bytes trace;
		const char *counts, *warning;
	} cases[] = {
		{ "no damage", TRACE(START PGE("\x00") NOT_TAKEN TAKEN TIP("\x0e") PGD),
		  "00,1 01,1 03,1 08,1 0b,1 0e,1 ", NULL },
		{ "nothing after the last packet", TRACE(START PGE("\x00") TAKEN), "00,1 01,1 ",
		  NULL },
		{ "an interrupted instruction counts once",
		  TRACE(START PGE("\x00") FUP("\x01") PGD PGE("\x01") TAKEN), "00,1 01,1 ", NULL },
		{ "a TIP at a conditional branch", TRACE(START PGE("\x00") TIP("\x0e") PGD),
		  "00,1 01,1 0e,1 ", "a conditional branch meets a TIP" },
		{ "a return without a call",
		  TRACE(START PGE("\x0b") TAKEN TAKEN TAKEN TIP("\x0e") PGD), "0b,1 0e,1 ",
		  "a compressed return has no call" },
		{ "no instruction", TRACE(START PGE("\x0a") TAKEN TAKEN TIP("\x0e") PGD), "0e,1 ",
		  "cannot be decoded" },
		{ "no mapping", TRACE(START PGE("\x08") "\x4d\0\0\x70\0" TAKEN TIP("\x0e") PGD),
		  "08,1 0e,1 ", "no record maps code" },
		{ "an endless loop", TRACE(START PGE("\x0c") TAKEN TIP("\x0e") PGD), "0c,1 0e,1 ",
		  "loops without end" },
		{ "a bad byte, then a PSB",
		  TRACE(START PGE("\x00") "\x05" TIP("\x0b") TAKEN START PGE("\x0e") PGD), "0e,1 ",
		  "6 bytes of trace" },
		{ "an overflow", TRACE(START PGE("\x00") TAKEN "\x02\xf3" FUP("\x0e") PGD),
		  "00,1 01,1 0e,1 ", "overflowed 1 time" },
		{ "an overflow's claim on a FUP ends at a PSB",
		  TRACE(START "\x02\xf3" PSB FUP("\x00") PSBEND FUP("\x01") PGD), "00,1 ",
		  "overflowed 1 time" },
		{ "a branch ran, though its deferred TIP is lost", TRACE(START PGE("\x00") "\x0e"),
		  "00,1 01,1 08,1 ", NULL },
		{ "nothing runs after a TraceStop", TRACE(START PGE("\x00") "\x02\x83" TAKEN), "",
		  "while no code runs" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		write_capture(cases[i].trace);

		struct run got = mix("--by address");

		cr_expect_str_eq(got.out, cases[i].counts, "%s: %s", cases[i].name, got.out);
		if (cases[i].warning)
			expect_contains(got.err, cases[i].warning);
		else
			expect_lacks(got.err, "warning");
		cr_expect_eq(mix("--decoder libipt").status, 0, "%s: libipt ends", cases[i].name);
	}
}

Test(pt_count_damage, a_trace_without_times_follows_an_exec)
{
	write_capture((struct perf_bytes)TRACE(START PGE("\x00") TAKEN TIP("\x0e") PGD
					       "\x51\x0e\x10\x50\x00" PGD));
	cr_expect_str_eq(mix("--by dso").out, "/first,4 /second,1 ");
	cr_expect_str_eq(mix("--by comm --decoder libipt").out, "first,4 second,1 ");
}

/* Long enough to be cut into segments, were any of its later PSBs fit to start one. */
Test(pt_count_damage, the_mode_outlasts_a_psb_while_tracing_is_off)
{
	enum { ROUNDS = 30000 };
	static const char start[] = PSB "\x99\x02" PSBEND, round[] = PSB PSBEND PGE("\x10") PGD;
	struct blob trace = { 0 };

	blob_add(&trace, start, sizeof(start) - 1);
	for (int i = 0; i < ROUNDS; i++)
		blob_add(&trace, round, sizeof(round) - 1);
	write_capture((struct perf_bytes){ trace.data, trace.size });
	cr_expect_str_eq(mix("--by address").out, "10,30000 11,30000 12,30000 ");
	cr_expect_str_eq(mix("--by address --decoder libipt").out, "10,30000 11,30000 12,30000 ");
	blob_free(&trace);
}
