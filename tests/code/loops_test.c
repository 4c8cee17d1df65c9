/* Loops in functions written for the purpose. Every byte of each gets one sample. */
#include "base/error.h"
#include "support/elf_writer.h"
#include "support/perf_writer.h"
#include "support/run.h"

enum { START = 0x401000 };

/*
 * The last byte of the code becomes the function abort. Returns "header,parent,bytes" of each loop.
 */
static const char *loops_of(const char *assembly)
{
	struct perf_writer *writer = perf_writer_open(scratch("perf.data"), NULL);
	struct perf_origin at = { .pid = 7, .tid = 7, .time = 1000 };
	size_t size;

	write_scratch_text("f.s", formatted(".intel_syntax noprefix\n%s\nabort: ret\n", assembly));
	run_ok("cd $SCRATCH && as f.s -o f.o && ld -e 0 -Ttext=%x --oformat binary f.o -o f.bin",
	       START);

	const uint8_t *code = (const uint8_t *)read_whole(scratch("f.bin"), &size);
	const struct elf_symbol symbols[] = { { "f", START, .size = size - 1 },
					      { "abort", START + size - 1, .size = 1 } };

	elf_write(scratch("symfs/app"),
		  &(struct elf_spec){ code, size, .symbols = symbols, .symbol_count = 2,
				      .build_id = "aa11" });
	perf_writer_event(writer, "cycles", NULL);
	perf_writer_mmap(
		writer, at,
		&(struct perf_mmap){ START, 0x1000, ELF_CODE_PAGE, "/app", .build_id = "aa11" });
	for (size_t i = 0; at.time++, i < size; i++)
		perf_writer_sample(writer, at,
				   &(struct perf_sample){ .ip = START + i, .period = 1 });
	perf_writer_close(writer);
	return run_ok("cd $SCRATCH && pdx loops --symfs symfs --format csv | cut -d, -f3,4,11 | "
		      "tail -n +2 | sed s/0x4010//g | sort | paste -sd' '");
}

Test(loops, are_those_of_the_control_flow)
{
	/* nop and ret take one byte, a jump two, and a call five. */
	static const struct {
		const char *name, *assembly, *loops;
	} cases[] = {
		{ "none", "jz 1f; nop; 1: ret", "" },
		{ "a backward jump that is no cycle", "jmp 2f; 1: ret; 2: jmp 1b", "" },
		{ "at the entry", "1: nop; jz 1b; ret", "00,,3" },
		{ "entered at its test", "jmp 2f; 1: nop; 2: jz 1b; ret", "03,,3" },
		{ "two ways back", "1: nop; jz 1b; nop; jc 1b; ret", "00,,6" },
		{ "nested", "1: nop; 2: nop; jz 2b; jc 1b; ret", "00,,6 01,00,3" },
		{ "side by side", "1: jz 1b; 2: jc 2b; ret", "00,,2 02,,2" },
		{ "an exit in the middle", "1: jz 2f; ret; 2: jmp 1b", "00,,4" },
		{ "two entries", "jz 2f; 1: nop; 2: jc 1b; ret", "" },
		{ "a handler that rejoins it", "1: nop; 2: jz 1b; ret; nop; jmp 2b", "00,,3" },
		{ "a loop in a handler", "ret; 1: jz 1b; ret", "01,,2" },
		{ "abort before its second half", "jz 3f; 1: jc 2f; ret; 3: call abort; 2: jmp 1b",
		  "02,,4" },
		{ "a trap before its second half", "jz 3f; 1: jc 2f; ret; 3: ud2; 2: jmp 1b",
		  "02,,4" },
		{ "a table of unchecked length",
		  "1: jmp [4f + 8 * rax]; 2: jmp 1b; 3: nop; jmp 1b; ret; 4: .quad 2b, 3b, 0",
		  "00,,12" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		const char *got = loops_of(cases[i].assembly);

		cr_expect_str_eq(got, formatted("%s\n", cases[i].loops), "%s: %s", cases[i].name,
				 got);
	}
}

Test(loops, need_the_code_and_old_profiles_say_what_they_lack)
{
	struct run loops = run("pdx loops test-data/profile/version-1.pdx");
	struct run simd = run("pdx mix --by simd test-data/profile/version-1.pdx");

	cr_expect_eq(loops.status, 1);
	expect_contains(loops.err, "needs the code");
	cr_expect_eq(simd.status, 1);
	expect_contains(simd.err, "pdx batch --force");
}
