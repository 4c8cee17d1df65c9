/* Traces as processors write them. The flows follow from the SDM and Intel's lists of errata. */
#include "base/error.h"
#include "support/elf_writer.h"
#include "support/pt_capture.h"

#define BROADWELL "GenuineIntel,6,61,4"
#define SKYLAKE "GenuineIntel,6,94,3"
#define GOLDMONT "GenuineIntel,6,92,9"
#define TREMONT "GenuineIntel,6,134,5"

#define TAKEN "06 "
#define NOT_TAKEN "04 "
#define PIP "0243 002000000000 "
#define ABORT "9922 "
#define TSC(low) "19 " low "0000000000 "
#define START_AT(time, at) PT_PSB TSC(time) PT_PSBEND "9901 " PT_PGE(at)
#define START(at) START_AT("0001", at)
/* Enough for the counting walker to take its fast path. */
#define PADS " 0000000000000000000000000000000000000000"
#define ELSEWHERE(opcode, at) opcode " " #at "1070000000 "

/* warning is NULL if nothing may be lost. */
static void expect_flow(const char *name, const char *addresses, const char *warning)
{
	struct pt_outcome got = pt_expect_flow(name, addresses);

	cr_expect_eq(got.counted.status, !!warning, "%s: %s", name, got.counted.err);
	cr_expect_eq(got.listed.status, !!warning, "%s: %s", name, got.listed.err);
	if (!warning)
		return;
	expect_contains(got.counted.err, warning);
	expect_contains(got.listed.err, warning);
	if (strcmp(warning, "damaged") != 0) {
		expect_lacks(got.counted.err, "damaged");
		expect_lacks(got.listed.err, "damaged");
	}
}

Test(pt_errata, both_walkers_follow_the_hardware)
{
	/* clang-format off */
	static const struct {
		const char *name;
		struct pt_setup setup;
		const char *packets, *addresses, *warning;
	} cases[] = {
		{ "SKL014: a call leaves a filter", { .filter = "filter 0x1000/0x20@/opt/program" },
		  START(00) PT_PGD, "00 01 ", NULL },
		{ "so does a jump, under a link's name", { .filter = "filter 0x1000/0x20@link" },
		  START(1b) PT_PGD, "1b ", NULL },
		{ "and a conditional branch", { .filter = "filter 0x1000/0x20@program" },
		  START(06) PT_PGD, "06 ", NULL },
		{ "but not into a second range",
		  { .filter = "filter 0x1000/0x20@/opt/program,filter 0x1020/0x2@/opt/program" },
		  START(00) PT_PGD, "00 01 20 21 ", NULL },
		{ "that of another file does not count",
		  { .filter = "filter 0x1000/0x40@/lib/other, filter 0x1000 / 32 @ /opt/program" },
		  START(00) PT_PGD, "00 01 ", NULL },
		{ "a call to where tracing stops", { .filter = "stop 0x1020/0x1@/opt/program" },
		  START(00) PT_PGD "0283", "00 01 ", NULL },
		{ "it stops elsewhere", { .filter = "stop 0x1020/0x1@/lib/other" },
		  START(00) PT_PGD, "00 01 20 21 ", NULL },

		{ "a MOV CR3 ends tracing", { 0 }, START(0a) PT_PGD, "0a ", NULL },
		{ "not one with a PIP", { 0 }, START(0a) PIP PT_PGD, "0a 0d 0e ", NULL },
		{ "nor two", { 0 }, START(0a) PIP PIP PT_PGD, "0a 0d 0e 11 ", NULL },
		{ "a PIP goes with the packets around it", { 0 },
		  START(0a) PIP PIP PT_TIP(0a) PIP PIP PT_TIP(0a) PIP PIP PT_TIP(0a) PT_PGD PADS,
		  "0a 0a 0a 0a 0d 0d 0d 0e 0e 0e 11 11 11 ", NULL },
		{ "an address rules it out", { 0 }, START(0e) PT_PGD_TO(30), "0e 11 ", NULL },

		{ "SKD010: no FUP, but a PSB", { .cpuid = SKYLAKE },
		  START(06) PT_OVF PT_PSB PT_FUP(18) PT_PSBEND PT_FUP(19) PT_PGD, "18 ",
		  "overflowed 1" },
		{ "or a TIP", { .cpuid = SKYLAKE }, START(06) PT_OVF PT_TIP(18) PT_PGD, "18 19 ",
		  "overflowed 1" },
		{ "APL11: or a TIP.PGD", { .cpuid = GOLDMONT },
		  START(06) PT_OVF PT_PGD PT_PGE(19) PT_PGD,
		  "19 ", "overflowed 1" },
		{ "SKD007: an OVF inside a CYC", { .cpuid = SKYLAKE },
		  START(06) NOT_TAKEN "f7 02f3 00 5901" PT_FUP(18) PT_PGD PADS, "06 18 19 ",
		  "overflowed 1" },
		{ "while tracing is off", { .cpuid = SKYLAKE },
		  START(19) PT_PGD "0f 02f3" PT_PGE(19) PT_PGD,
		  "19 19 ", "overflowed 1" },
		{ "the same bytes in other packets", { .cpuid = SKYLAKE },
		  START(18) "5907 02f3" PT_FUP(18) "0212 000702f3" PT_FUP(19) PT_PGD, "18 ",
		  "overflowed 1" },
		{ "on other processors they are cycles", { .cpuid = TREMONT },
		  START(18) "f7 02f3" PT_FUP(19) PT_PGD, "18 ", NULL },
		{ "SKD022: a VM entry with a FUP", { .cpuid = SKYLAKE },
		  START(13) PT_FUP(13) PT_PGD, "13 ", NULL },
		{ "elsewhere it was interrupted", { .cpuid = TREMONT }, START(13) PT_FUP(13) PT_PGD,
		  "", NULL },
		{ "Goldmont's FUP after a branch", { .cpuid = GOLDMONT },
		  START(16) PT_FUP(18) PT_PGD PT_PGE(18) PT_PGD, "16 18 19 ", NULL },
		{ "which is traced", { .cpuid = GOLDMONT }, START(16) PT_FUP(18) PT_TIP(19) PT_PGD,
		  "16 19 ", NULL },
		{ "elsewhere it is an error", { .cpuid = TREMONT }, START(16) PT_FUP(18) PT_PGD,
		  "16 ", "damaged" },
		{ "BDM64: a wrong outcome before an abort", { .cpuid = BROADWELL },
		  START(06) "9921" PT_FUP(06) NOT_TAKEN ABORT PT_FUP(20) PT_TIP(19) PT_PGD,
		  "06 19 ", NULL },
		{ "a right one", { .cpuid = BROADWELL },
		  START(06) "9921" PT_FUP(06) TAKEN ABORT PT_FUP(21) PT_TIP(19) PT_PGD, "06 19 20 ",
		  NULL },
		{ "SKZ84: a byte after a corrupt TMA", { 0 }, START(18) "0273 1234567890 05" PT_PGD,
		  "18 19 ", NULL },

		{ "a return into code that was missing", { 0 },
		  START(08) ELSEWHERE("6d", 00) PT_TIP(20) TAKEN PT_TIP(19) PT_PGD PADS,
		  "08 19 20 21 ", "no record maps code" },
		{ "a PSB ends that excuse", { 0 },
		  START(08) ELSEWHERE("6d", 00) TAKEN PT_PSB PT_FUP(20) PT_PSBEND TAKEN PT_PGD,
		  "08 20 21 ", "damaged" },
	};
	/* clang-format on */

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct perf_writer *writer = pt_capture_open(cases[i].setup);

		pt_capture_add(writer, 0, cases[i].packets);
		perf_writer_close(writer);
		expect_flow(cases[i].name, cases[i].addresses, cases[i].warning);
	}
}

static struct run list(struct pt_setup setup, const char *packets)
{
	struct perf_writer *writer = pt_capture_open(setup);

	pt_capture_add(writer, 0, packets);
	perf_writer_close(writer);
	return run("pdx pt --itrace=b --symfs $SCRATCH $SCRATCH/perf.data");
}

Test(pt_errata, branches_show_what_the_packets_leave_out)
{
	const char *false_fup = START(18) PT_OVF PT_FUP(20) PT_PGE(19);

	expect_contains(
		list((struct pt_setup){ .filter = "filter 0x1000/0x20@program" }, START(00) PT_PGD)
			.out,
		"=> 401020");
	expect_lacks(list((struct pt_setup){ .cpuid = GOLDMONT }, false_fup).out, "401020");
	expect_contains(list((struct pt_setup){ .cpuid = TREMONT }, false_fup).out, "401020");
	expect_contains(list((struct pt_setup){ .filter = "filter main" }, START(00) PT_PGD).err,
			"address filters cannot be read");
}

Test(pt_errata, without_mtc_code_is_mapped_between_two_times)
{
	static const struct {
		const char *name;
		bool mtc, exec;
		uint64_t mapped;
		const char *addresses, *warning;
	} cases[] = {
		{ "before the next PSB", false, false, 0x180, "08 18 19 19 ", NULL },
		{ "by an exec", false, true, 0x180, "08 18 19 19 ", NULL },
		{ "after it", false, false, 0x280, "08 19 ", "no record maps code" },
		{ "MTC packets would have told", true, false, 0x180, "08 19 ",
		  "no record maps code" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct perf_writer *writer =
			pt_capture_open((struct pt_setup){ .mtc = cases[i].mtc });

		if (cases[i].exec) {
			perf_writer_comm(writer, (struct perf_origin){ 7, 7, .time = 0x170 },
					 "next", true);
			pt_capture_map(writer, 0x401000, 0x171);
		}
		pt_capture_map(writer, 0x701000, cases[i].mapped);
		pt_capture_add(writer, 0,
			       START(08) ELSEWHERE("6d", 18) PT_PGD START_AT("0002", 19) PT_PGD);
		perf_writer_close(writer);
		expect_flow(cases[i].name, cases[i].addresses, cases[i].warning);
	}
}

Test(pt_errata, without_mtc_a_listing_names_code_from_when_it_was_mapped)
{
	struct perf_writer *writer = pt_capture_open((struct pt_setup){ 0 });

	pt_capture_map(writer, 0x701000, 0x180);
	pt_capture_add(writer, 0, START(08) ELSEWHERE("6d", 18) PT_PGD START_AT("0002", 19) PT_PGD);
	perf_writer_close(writer);
	cr_expect_str_eq(run_ok("pdx pt --itrace=i1i --symfs $SCRATCH $SCRATCH/perf.data | "
				"awk '$5 ~ /^7010/ { print $4, $5, $NF }'"),
			 "0.000000384 701018 (/opt/program)\n0.000000384 701019 (/opt/program)\n");
}

Test(pt_errata, a_bare_trace_runs_the_files_that_it_is_given)
{
	const char *of_guest = PT_PSB "0243 012000000000" PT_PSBEND "9901" PT_PGE(50) PT_PGD;

	expect_contains(pt_run_bare(of_guest, "--insn-trace").out, "restorer+0x0");
	expect_contains(run_ok("touch -d 2001-01-01 $SCRATCH/trace; pdx pt --insn-trace --strict "
			       "--raw $SCRATCH/trace --elf $SCRATCH/program"),
			"restorer+0x0");
}

Test(pt_errata, errors_in_a_kernel_file_advise_kcore)
{
	static const uint64_t text = 0xffffffff81000000;
	static const char *const commands[] = { "mix", "pt" };
	struct elf_symbol symbol = { "_text", text, .size = 2 };

	elf_write(scratch("vmlinux"),
		  &(struct elf_spec){ "\x74\x00", 2, text, &symbol, 1, .build_id = "aabbccdd" });
	for (int in_kernel = 0; in_kernel < 2; in_kernel++) {
		struct perf_writer *writer = pt_capture_open((struct pt_setup){ 0 });

		perf_writer_mmap(writer, (struct perf_origin){ .pid = -1 },
				 &(struct perf_mmap){ text, 0x1000, text, "[kernel.kallsyms]_text",
						      .build_id = "aabbccdd" });
		pt_capture_add(writer, 0,
			       in_kernel ? START(19) "6d 00000081ffff" PT_TIP(19)
					 : START(06) PT_TIP(19));
		perf_writer_close(writer);
		for (size_t i = 0; i < PDX_COUNT(commands); i++) {
			struct run got = run("pdx %s --symfs $SCRATCH --vmlinux $SCRATCH/vmlinux "
					     "$SCRATCH/perf.data",
					     commands[i]);

			expect_contains(got.err, "1 trace error");
			expect_text(got.err, "patches its own code", in_kernel, __FILE__, __LINE__);
		}
	}
}
