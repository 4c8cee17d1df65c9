/* Cases in which two commands could tell different stories about one capture. */
#include <inttypes.h>

#include "cli/known_capture.h"
#include "support/elf_writer.h"
#include "support/perf_writer.h"
#include "support/run.h"

/* Three ways through a trace: counting, in order with stacks, and listing. */
static void expect_instructions(const struct known_capture *capture, const char *options,
				struct selection selection)
{
	static const char *const views[][2] = {
		{ "mix --format csv", "-F, 'NR > 1 { n += $(NF - 2) }" },
		{ "export --format folded", "'{ n += $NF }" },
		{ "pt --insn-trace --format jsonl", "'/\"event\":\"instructions/ { n++ }" },
	};
	struct total truth;

	cr_assert(true_total(capture, &selection, &truth) && truth.count, "%s", options);
	for (size_t i = 0; i < LENGTH(views); i++) {
		struct total got =
			measure(formatted("pdx %s %s %s %s | awk %s END { print n }'", views[i][0],
					  options, capture->options, capture->path, views[i][1]));

		cr_expect_eq(got.count, truth.count, "pdx %s %s: %" PRIu64 ", not %" PRIu64,
			     views[i][0], options, got.count, truth.count);
	}
}

static struct known_capture scenario(const char *name)
{
	struct synth_options options = synth_scenario_options(name);

	return known_trace(&options);
}

static struct selection only(enum key key, const char *value)
{
	return (struct selection){ { { key, .list = value } }, .count = 1 };
}

Test(agreement, all_of_the_time_holds_a_trace_that_outlasts_its_samples)
{
	PDX_CLEANUP(known_capture_fini) struct known_capture capture = scenario("samples");

	expect_instructions(&capture, "--time 0%-100%", (struct selection){ 0 });
}

Test(agreement, unknown_selects_traced_code_without_a_symbol)
{
	PDX_CLEANUP(known_capture_fini) struct known_capture capture = scenario("libraries");

	expect_instructions(&capture, "--symbols '" UNKNOWN "'", only(SYMBOL, UNKNOWN));
}

Test(agreement, a_switch_in_traced_kernel_code_changes_the_thread_at_one_place)
{
	PDX_CLEANUP(known_capture_fini) struct known_capture capture = scenario("kernel-wide");
	static const int tids[] = { 0, SYNTH_FIRST_PID, SYNTH_FIRST_PID + 1, SYNTH_FIRST_PID + 2 };

	for (size_t i = 0; i < LENGTH(tids); i++)
		expect_instructions(&capture, formatted("--tid %d", tids[i]),
				    only(TID, formatted("%d", tids[i])));
}

enum { PLAIN = 0x401000, VECTOR = 0x401001, IN_MISSING = 0x501000 };

#define PDX "cd $SCRATCH; pdx"

/* Samples must end with a zeroed one. */
static void write_capture(const struct perf_event_attr *attr, const struct perf_sample *samples)
{
	static const uint8_t code[] = { 0x90, 0xc5, 0xfd, 0xfe, 0xc0 }; /* nop; vpaddd ymm0 */
	static const struct elf_symbol symbols[] = { { "plain", PLAIN, .size = 1 },
						     { "vector", VECTOR, .size = 4 } };
	struct perf_writer *writer = perf_writer_open(scratch("perf.data"), NULL);
	struct perf_origin origin = { .pid = 7, .tid = 7, .time = 1000 };

	elf_write(scratch("opt/demo/app"),
		  &(struct elf_spec){ code, sizeof(code), .symbols = symbols, .symbol_count = 2,
				      .build_id = "c0de" });
	perf_writer_event(writer, "cycles", attr);
	perf_writer_comm(writer, origin, "app", true);
	perf_writer_mmap(writer, origin,
			 &(struct perf_mmap){ PLAIN, 0x1000, ELF_CODE_PAGE, "/opt/demo/app",
					      .build_id = "c0de" });
	perf_writer_mmap(writer, origin,
			 &(struct perf_mmap){ IN_MISSING, 0x1000, .path = "/opt/demo/missing.so" });
	for (; samples->ip; samples++) {
		origin.time++;
		perf_writer_sample(writer, origin, samples);
	}
	perf_writer_close(writer);
}

Test(agreement, lost_stacks_fail_strict_wherever_stacks_are_shown)
{
	struct perf_event_attr attr = perf_default_attr();

	attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	for (int lost = 0; lost <= 1; lost++) {
		struct perf_sample samples[2] = {
			{ PLAIN, 1, .callchain = PERF_WORDS(PERF_CONTEXT_USER, PLAIN) }
		};

		attr.exclude_callchain_user = lost;
		samples[0].callchain.count = lost ? 0 : 2;
		write_capture(&attr, samples);
		cr_expect_eq(run(PDX " mix --strict --symfs .").status, 0);
		cr_expect_eq(run(PDX " export --strict --symfs .").status, lost);
		cr_expect_eq(run(PDX " analyze --format html -o a.html --strict --symfs .").status,
			     lost, "analyze should exit with %d", lost);
	}
}

Test(agreement, guest_and_hypervisor_addresses_are_not_looked_up_in_the_host)
{
	write_capture(NULL,
		      (struct perf_sample[]){ { PLAIN, .period = 1 },
					      { PLAIN, 20, .misc = PERF_RECORD_MISC_GUEST_USER },
					      { PLAIN, 300, .misc = PERF_RECORD_MISC_GUEST_KERNEL },
					      { PLAIN, 4000, .misc = PERF_RECORD_MISC_HYPERVISOR },
					      { 0 } });
	cr_expect_str_eq(run_ok(PDX " mix --by symbol,dso --format csv --symfs . | cut -d, -f1-4"),
			 "symbol,dso,count,weight\n[unknown],[unknown],3,4320\n"
			 "plain,/opt/demo/app,1,1\n");
	cr_expect_str_eq(run_ok(PDX " events --symfs . | awk '{ print $(NF - 1), $NF }'"),
			 "plain+0x0 (/opt/demo/app)\n[unknown] ([unknown])\n[unknown] ([unknown])\n"
			 "[unknown] ([unknown])\n");
	cr_expect_str_eq(run_ok(PDX " events --symfs . --dsos app | wc -l"), "1\n");
	cr_expect_str_eq(run_ok(PDX " events --symfs . --symbols '[unknown]' | wc -l"), "3\n");
}

/* The three places have 10%, 20% and 70% of the count, but 55%, 13% and 32% of the weight. */
Test(agreement, every_share_of_an_overview_is_of_the_weight)
{
	static const char *const formats[] = { "text", "json" };
	struct perf_sample samples[11] = { { PLAIN, .period = 3850 },
					   { VECTOR, .period = 455 },
					   { VECTOR, .period = 455 } };

	for (size_t i = 3; i < 10; i++)
		samples[i] = (struct perf_sample){ IN_MISSING, .period = 320 };
	write_capture(NULL, samples);
	for (size_t i = 0; i < LENGTH(formats); i++) {
		run_ok(PDX " analyze --format %s --symfs . >screen 2>&1", formats[i]);

		const char *others =
			run_ok("grep -oE '[0-9.]+%%|\"share\": [0-9.]+' $SCRATCH/screen | "
			       "awk '{ print /share/ ? 100 * $2 : $1 + 0 }' | "
			       "awk '!/^(55|13|32|68|87|45|100)$/' | paste -sd' '");

		cr_expect_str_eq(others, "\n", "%s has the percentages %s", formats[i], others);
	}
	expect_contains(run_ok("grep '\"level\": \"loss\"' $SCRATCH/screen"), "32.0%");
	expect_contains(run_ok("grep 'highest level seen' $SCRATCH/screen"), "13.0%");
}

/* A percentage makes pdx read the records twice, and a listing may too. */
Test(agreement, a_guest_sample_does_not_take_a_later_name_of_its_thread)
{
	struct perf_writer *writer = perf_writer_open(scratch("perf.data"), NULL);
	struct perf_sample sample = { PLAIN, 1, .misc = PERF_RECORD_MISC_GUEST_USER };

	perf_writer_event(writer, "cycles", NULL);
	perf_writer_sample(writer, (struct perf_origin){ 7, 7, .time = 1000 }, &sample);
	perf_writer_comm(writer, (struct perf_origin){ 7, 7, .time = 2000 }, "vcpu", false);
	perf_writer_sample(writer, (struct perf_origin){ 7, 7, .time = 3000 }, &sample);
	perf_writer_close(writer);
	expect_contains(run_ok(PDX " mix --by comm --format csv"), "\n:7,1,");
	expect_contains(run_ok(PDX " mix --by comm --format csv --time 0%%-100%%"), "\n:7,1,");
	cr_expect_str_eq(run_ok(PDX " events | awk '{ print $1 }'"), ":7\nvcpu\n");
}
