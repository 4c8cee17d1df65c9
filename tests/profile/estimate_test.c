/* Executions from branch records, of a program whose every round can be counted in its listing. */
#include "base/error.h"
#include "support/elf_writer.h"
#include "support/perf_writer.h"
#include "support/run.h"

/*
 * A round has 13 instructions and 6 branches, of which 5 are taken:
 *
 *   main:  00 mov ecx, 3    05 addss xmm0, xmm1    09 dec ecx    0b jne 05    0d call leaf
 *          12 jmp main
 *   leaf:  14 ret
 */
static const char code[] = "\xb9\3\0\0\0\xf3\x0f\x58\xc1\xff\xc9\x75\xf8\xe8\2\0\0\0\xeb\xec\xc3";

enum { MAIN = 0x401000, LOOP = MAIN + 5, JNE = MAIN + 11, CALL = MAIN + 13, JMP = MAIN + 18 };
enum { LEAF = MAIN + 20, MISSED = 1 | 4 << 4, HIT = 2 | 4 << 4 }; /* each after 4 cycles */

#define ROUND \
	PERF_WORDS(JMP, MAIN, HIT, LEAF, JMP, HIT, CALL, LEAF, HIT, JNE, LOOP, HIT, JNE, LOOP, \
		   MISSED, JMP, MAIN, HIT)
#define INPUT "--symfs $SCRATCH/symfs $SCRATCH/perf.data"
#define BY_MNEMONIC "mix --by mnemonic --metrics executed --format csv"
#define HUNDRED_ROUNDS \
	"mnemonic,executed addss,300 dec,300 jne,300 call,100 jmp,100 mov,100 ret,100\n"

struct source {
	const char *name;
	uint32_t type;
	uint64_t config, period;
};

static const struct source by_instructions = { "instructions", PERF_TYPE_HARDWARE,
					       PERF_COUNT_HW_INSTRUCTIONS, 1300 };

static const struct perf_origin at = { .pid = 7, .tid = 7, .time = 1000 };

static struct perf_writer *start_capture(struct source source, uint64_t kinds,
					 const struct perf_writer_options *options)
{
	static const struct elf_symbol symbols[] = { { "main", MAIN, .size = 20 },
						     { "leaf", LEAF, .size = 1 } };
	struct perf_writer *writer = perf_writer_open(write_scratch_text("perf.data", ""), options);
	struct perf_event_attr attr = perf_default_attr();

	elf_write(scratch("symfs/app"),
		  &(struct elf_spec){ code, sizeof(code) - 1, .symbols = symbols,
				      .symbol_count = PDX_COUNT(symbols) });
	attr.type = source.type;
	attr.config = source.config;
	attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
	attr.branch_sample_type = kinds;
	perf_writer_event(writer, source.name, &attr);
	perf_writer_comm(writer, at, "app", true);
	perf_writer_mmap(writer, at,
			 &(struct perf_mmap){ MAIN, 0x1000, ELF_CODE_PAGE, .path = "/app" });
	return writer;
}

static void write_capture(struct source source, uint64_t kinds, struct perf_words branches)
{
	struct perf_writer *writer = start_capture(source, kinds, NULL);

	perf_writer_sample(
		writer, at,
		&(struct perf_sample){ .ip = LOOP, .period = source.period, .branches = branches });
	perf_writer_close(writer);
}

static struct run pdx(const char *words)
{
	return run("set -o pipefail; pdx %s " INPUT " | xargs", words);
}

Test(estimate, each_event_is_weighed_by_what_it_counts)
{
	const struct source sources[] = {
		by_instructions,
		{ "branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 600 },
		{ "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 2000 },
		{ "br_inst_retired.near_taken", PERF_TYPE_RAW, 0x20c4, 500 },
	};

	for (size_t i = 0; i < PDX_COUNT(sources); i++) {
		write_capture(sources[i], PERF_SAMPLE_BRANCH_ANY, ROUND);
		cr_expect_str_eq(pdx(BY_MNEMONIC).out, HUNDRED_ROUNDS, "%s", sources[i].name);
		expect_lacks(pdx(BY_MNEMONIC).err, "rough");
	}
	write_capture((struct source){ "cpu-clock", PERF_TYPE_SOFTWARE, 0, 1300 },
		      PERF_SAMPLE_BRANCH_ANY, ROUND);
	expect_contains(pdx(BY_MNEMONIC).err, "totals are rough");
}

Test(estimate, serves_every_view)
{
	static const char *const cases[][2] = {
		{ "mix --by symbol --metrics calls,flops --format csv", "leaf,100,0 main,0,300" },
		{ "mix --event branch-records",
		  "1,300 instructions estimated from branch-records" },
		{ "mix", "1 sample of instructions" },
		{ "loops --format csv", ",100,300,3" },
		{ "loops", "entries and trips are estimates" },
		{ "annotate main", "jne 0x401005 ; taken 66.67%, mispredicted 50.00%, 4.0 cycles" },
		{ "analyze --format json", "estimated_executions: 1300" },
		{ "events -b", "0x40100b/0x401005/P/4 0x40100b/0x401005/M/4" },
	};

	write_capture(by_instructions, PERF_SAMPLE_BRANCH_ANY, ROUND);
	for (size_t i = 0; i < PDX_COUNT(cases); i++)
		expect_contains(run_ok("pdx %s " INPUT " | tr -d \"\\\"'\" | xargs", cases[i][0]),
				cases[i][1]);
	expect_contains(pdx("mix --children --metrics executed").err, "have no call stacks");
}

Test(estimate, an_impossible_range_is_left_out_and_counted)
{
	/* From the start, the code cannot reach the jump without a call. */
	write_capture(by_instructions, PERF_SAMPLE_BRANCH_ANY,
		      PERF_WORDS(JNE, LOOP, 0, JMP, MAIN, 0, JMP, MAIN, 0));
	cr_expect_str_eq(pdx(BY_MNEMONIC).out,
			 "mnemonic,executed addss,325 dec,325 jne,325 mov,325\n");
	expect_contains(pdx(BY_MNEMONIC).err, "1 of 2 ranges");
}

Test(estimate, filtered_records_give_only_edges)
{
	write_capture(by_instructions, PERF_SAMPLE_BRANCH_ANY_CALL,
		      PERF_WORDS(CALL, LEAF, 0, CALL, LEAF, 0, CALL, LEAF, 0));

	struct run calls = pdx("mix --by symbol --metrics calls,executed --format csv");

	cr_expect_str_eq(calls.out, "symbol,calls,executed leaf,2,0\n");
	expect_contains(calls.err, "calls but no executions");
	expect_contains(calls.err, "calls are those recorded");
}

Test(estimate, many_batches_add_up_in_any_form_of_file)
{
	const struct perf_writer_options forms[] = { { .pipe = false },
						     { .compress = PERF_TOOL_COMPRESSED },
						     { .big_endian = true } };
	const struct perf_sample sample = { .ip = LOOP, .period = 13, .branches = ROUND };

	for (size_t i = 0; i < PDX_COUNT(forms); i++) {
		struct perf_writer *writer =
			start_capture(by_instructions, PERF_SAMPLE_BRANCH_ANY, &forms[i]);

		for (int round = 0; round < 10000; round++)
			perf_writer_sample(writer, at, &sample);
		perf_writer_close(writer);
		for (int jobs = 1; jobs <= 2; jobs++)
			cr_expect_str_eq(
				pdx(formatted(BY_MNEMONIC " -j%d", jobs)).out,
				"mnemonic,executed addss,30000 dec,30000 jne,30000 call,10000 "
				"jmp,10000 mov,10000 ret,10000\n",
				"form %zu", i);
	}
}

Test(estimate, addresses_mean_what_was_mapped_at_their_time)
{
	struct perf_writer *writer = start_capture(by_instructions, PERF_SAMPLE_BRANCH_ANY, NULL);
	const struct perf_sample sample = { .ip = LOOP, .period = 1300, .branches = ROUND };
	struct perf_origin later = { .pid = 7, .tid = 7, .time = 2000 };

	run_ok("cp $SCRATCH/symfs/app $SCRATCH/symfs/twin");
	perf_writer_sample(writer, at, &sample);
	perf_writer_mmap(writer, later,
			 &(struct perf_mmap){ MAIN, 0x1000, ELF_CODE_PAGE, .path = "/twin" });
	later.time++;
	perf_writer_sample(writer, later, &sample);
	perf_writer_sample(writer, later, &sample);
	perf_writer_close(writer);
	cr_expect_str_eq(pdx("mix --by dso --metrics executed --format csv").out,
			 "dso,executed /twin,2600 /app,1300\n");
}
