/* The commands on arm64 functions written for the purpose. Each word of one gets a sample. */
#include <elf.h>

#include "base/error.h"
#include "support/elf_writer.h"
#include "support/perf_writer.h"
#include "support/run.h"

enum { START = 0x401000 };

/* The function f ends at the label g, which is another. `strays` are samples between words. */
static void write_capture(const char *assembly, size_t strays)
{
	struct perf_writer *writer =
		perf_writer_open(scratch("perf.data"),
				 &(struct perf_writer_options){ .cpus = 1, .arch = "aarch64" });
	struct perf_origin at = { .pid = 7, .tid = 7, .time = 1000 };
	struct perf_event_attr attr = perf_default_attr();
	size_t size;

	write_scratch_text("f.s", formatted("%s\n.balign 4\ng: ret\n", assembly));
	run_ok("cd $SCRATCH && aarch64-linux-gnu-as f.s -o f.o && "
	       "aarch64-linux-gnu-ld -e 0 -Ttext=%x f.o -o f && "
	       "aarch64-linux-gnu-objcopy -O binary -j .text f f.bin",
	       START);

	const uint8_t *code = (const uint8_t *)read_whole(scratch("f.bin"), &size);
	const struct elf_symbol symbols[] = { { "f", START, .size = size - 4 },
					      { "g", START + size - 4, .size = 4 } };
	/* g is called from the first instruction of f. */
	const uint64_t chain[] = { PERF_CONTEXT_USER, START + size - 4, START + 4 };

	elf_write(scratch("symfs/app"),
		  &(struct elf_spec){ code, size, .symbols = symbols, .symbol_count = 2,
				      .build_id = "aa11", .machine = EM_AARCH64 });
	attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	perf_writer_event(writer, "cycles", &attr);
	perf_writer_mmap(
		writer, at,
		&(struct perf_mmap){ START, 0x1000, ELF_CODE_PAGE, "/app", .build_id = "aa11" });
	for (size_t i = 0; at.time++, i < size - 4; i++)
		if (i % 4 == 0 || i <= strays)
			perf_writer_sample(writer, at,
					   &(struct perf_sample){ .ip = START + i, .period = 1 });
	perf_writer_sample(writer, at,
			   &(struct perf_sample){ .ip = chain[1],
						  .period = 1,
						  .callchain = { chain, PDX_COUNT(chain) } });
	perf_writer_close(writer);
}

static const char *output_of(const char *command, const char *filter)
{
	return run_ok("cd $SCRATCH && pdx %s --symfs symfs --format csv | tail -n +2 | %s | "
		      "sed s/0x4010//g | sort | paste -sd' '",
		      command, filter);
}

/*
 * Each has a loop of two instructions at 0, which is lost if a byte past the table is taken for an
 * entry, and a loop around the switch, which is found only through the table.
 */
#define BEFORE "7: nop; 8: cbz x9, 7b; 1:"
#define TABLE "adrp x1, 5f; add x1, x1, :lo12:5f;"
#define GCC_JUMP "ldrb w2, [x1, w0, uxtw]; adr x3, 2f; add x2, x3, w2, sxtb 2; br x2;"
#define CASES "2: b 1b; 3: b 1b; 4: ret; 5:"
#define BYTES ".byte (3b - 2b) / 4, 0, (8b - 2b) / 4"

Test(arm64_commands, loops_go_through_every_form_of_switch)
{
	static const struct {
		const char *name, *assembly;
		int words; /* of the loop around the switch */
	} cases[] = {
		{ "checked by b.hi", "cmp w0, 1; b.hi 4f;" TABLE GCC_JUMP CASES BYTES, 10 },
		{ "checked by b.hs", "cmp w0, 2; b.hs 4f;" TABLE GCC_JUMP CASES BYTES, 10 },
		{ "checked by b.ls", "cmp w0, 1; b.ls 6f; ret; 6:" TABLE GCC_JUMP CASES BYTES, 10 },
		{ "checked further down",
		  "b 9f; 6:" TABLE GCC_JUMP "9: cmp w0, 1; b.ls 6b; ret;" CASES BYTES, 11 },
		{ "unchecked", TABLE GCC_JUMP CASES BYTES, 8 },
		{ "its address on the stack",
		  "adrp x4, 5f; add x4, x4, :lo12:5f; str x4, [sp, 8]; ldr x1, [sp, 8];" GCC_JUMP
			  CASES BYTES,
		  10 },
		{ "signed entries",
		  "cbz x8, 6f; b 9f; 3: b 1b; 6: cmp w0, 0; b.hi 9f;" TABLE GCC_JUMP
		  "2: nop; 9: ret; 5: .byte (3b - 2b) / 4",
		  10 },
		{ "clang's",
		  TABLE "adr x3, 2f; ldrh w2, [x1, x0, lsl 1]; add x3, x3, x2, lsl 2; br x3;" CASES
			".hword (3b - 2b) / 4, 0, 999",
		  8 },
		{ "counted from the table",
		  TABLE "ldrsw x2, [x1, x0, lsl 2]; add x2, x2, x1; br x2;" CASES
			".word 3b - 5b, 2b - 5b, 999",
		  7 },
		{ "Go's", TABLE "ldr x27, [x1, x0, lsl 3]; br x27;" CASES ".quad 3b, 2b, 0", 6 },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		write_capture(formatted(BEFORE "%s", cases[i].assembly), 0);

		const char *got = output_of("loops", "cut -d, -f3,4,11");

		cr_expect_str_eq(got, formatted("00,,2 08,,%d\n", cases[i].words), "%s: %s",
				 cases[i].name, got);
	}
}

Test(arm64_commands, a_caller_is_charged_at_its_call)
{
	write_capture("bl g; ret", 0);
	cr_expect_str_eq(output_of("mix --children --by address,mnemonic", "cut -d, -f1-3"),
			 "00,bl,2 04,ret,1 08,ret,1\n");
}

Test(arm64_commands, what_is_no_instruction_is_unknown)
{
	write_capture("nop; .inst 0xffffffff; ret", 1);
	cr_expect_str_eq(output_of("mix --by address,mnemonic", "cut -d, -f1,2"),
			 "00,nop 01,[unknown] 04,[unknown] 08,ret 0c,ret\n");
	cr_expect_str_eq(output_of("annotate f", "cut -d, -f3,4"),
			 "00,nop 01,[unknown] 04,[unknown] 08,ret\n");
}

Test(arm64_commands, annotate_draws_jumps_and_names_callees)
{
	write_capture("1: bl g; cbnz x0, 1b; b g", 0);

	const char *text = run_ok("cd $SCRATCH && pdx annotate --symfs symfs f");

	expect_contains(text, "┌> 0x401000  bl 0x40100c  ; loop at depth 0  ; g\n");
	expect_contains(text, "└─ 0x401004  cbnz x0, 0x401000\n");
	expect_contains(text, "   0x401008  b 0x40100c  ; g\n");
}

Test(arm64_commands, llvm_is_loaded_only_for_instructions_of_arm64)
{
	write_capture("bl g", 0);
	expect_contains(run("cd $SCRATCH && LD_DEBUG=files pdx mix --symfs symfs").err, "libLLVM");
	expect_lacks(run("cd $SCRATCH && LD_DEBUG=files pdx mix --symfs symfs --by symbol").err,
		     "libLLVM");
	expect_lacks(run("LD_DEBUG=files pdx analyze --symfs test-data/samples/symfs "
			 "test-data/samples/fractal.data")
			     .err,
		     "libLLVM");
}

Test(arm64_commands, without_llvm_each_view_says_what_to_install)
{
	static const char *const commands[] = { "mix", "analyze", "annotate f", "loops",
						"batch -o saved perf.data" };

	write_capture("1: bl g; b 1b", 0);
	write_scratch_text("lib/libLLVM.so.19.1", "");
	for (size_t i = 0; i < PDX_COUNT(commands); i++) {
		struct run result = run("cd $SCRATCH && LD_LIBRARY_PATH=lib pdx %s --strict "
					"--symfs symfs 2>&1",
					commands[i]);

		cr_expect_eq(result.status, 1, "%s", commands[i]);
		expect_contains(result.out, "libllvm19");
	}
	run_ok("cd $SCRATCH && LD_LIBRARY_PATH=lib pdx mix --strict --symfs symfs --by symbol");
}
