/* pdx export as a user runs it: folded stacks, flame graphs and pprof. */
#include <inttypes.h>

#include "base/out.h"
#include "base/vec.h"
#include "export/fixture.h"
#include "export/true_stacks.h"
#include "support/elf_writer.h"
#include "support/perf_writer.h"

#define SORTED " | LC_ALL=C sort"

/* Its numbers are those of profile.proto. Each table is indexed by id. */
struct pprof {
	struct field whole;
	const char *strings[4096];
	struct field locations[1 << 14], functions[1024];
};

static const struct pprof *read_pprof(const char *arguments)
{
	static struct pprof pprof;
	size_t strings = 0;

	run_ok("pdx export --format pprof %s | gzip -d >$SCRATCH/pprof", arguments);

	struct field rest = pprof.whole = read_message(scratch("pprof"));

	for (struct field part; take_field(&rest, &part);) {
		uint64_t id = part.number == 4 || part.number == 5 ? field_of(part, 1).value : 0;

		if (id >= (part.number == 4 ? PDX_COUNT(pprof.locations) : 1024) || strings == 4096)
			cr_assert_fail("the profile is too large");
		if (part.number == 6)
			pprof.strings[strings++] = text_of(part);
		else if (id)
			(part.number == 4 ? pprof.locations : pprof.functions)[id] = part;
	}
	cr_assert_str_empty(pprof.strings[0]);
	return &pprof;
}

static const char *string_in(const struct pprof *pprof, struct field message, uint64_t number)
{
	return pprof->strings[field_of(message, number).value];
}

static const char *label_of(const struct pprof *pprof, struct field sample, const char *key)
{
	for (struct field label; take_field(&sample, &label);)
		if (label.number == 3 && !strcmp(string_in(pprof, label, 1), key))
			return string_in(pprof, label, 2);
	return "";
}

static void fold_sample(const struct pprof *pprof, struct field sample, bool inlines,
			struct pdx_out *out)
{
	struct field ids = field_of(sample, 1), values = field_of(sample, 2);
	PDX_VEC(const char *) names = { 0 };

	while (ids.next != ids.end) {
		struct field location = pprof->locations[take_varint(&ids)];
		size_t first = names.count;

		for (struct field line; take_field(&location, &line);) {
			if (line.number != 4)
				continue;
			names.count = inlines ? names.count : first;
			if (!pdx_vec_push(
				    &names,
				    string_in(pprof, pprof->functions[field_of(line, 1).value], 2)))
				cr_assert_fail("out of memory");
		}
	}
	pdx_out_string(out, label_of(pprof, sample, "comm"));
	while (names.count)
		pdx_out_printf(out, ";%s", names.items[--names.count]);
	pdx_out_printf(out, " %" PRIu64 "\n", take_varint(&values));
	pdx_vec_fini(&names);
}

static const char *folded_pprof(const char *arguments, bool inlines)
{
	const struct pprof *pprof = read_pprof(arguments);
	PDX_CLEANUP(pdx_out_fini) struct pdx_out out = pdx_out_to_memory();

	for (struct field rest = pprof->whole, part; take_field(&rest, &part);)
		if (part.number == 2)
			fold_sample(pprof, part, inlines, &out);
	return summed_stacks(pdx_out_text(&out));
}

/* The programs make tail calls and longjmps, recurse deeply, and call through retpolines. */
Test(export, stacks_from_a_trace_are_the_true_ones)
{
	static const char *const scenarios[] = { "plain",   "no-timing", "per-cpu",
						 "signals", "libraries", "threads",
						 "code32",  "far-calls", "transactions" };

	for (size_t i = 0; i < PDX_COUNT(scenarios); i++) {
		struct synth_capture *capture = generate_scenario(scenarios[i]);
		const char *truth = true_stacks_of(capture).folded;

		expect_same_lines(run_ok("pdx export %s" SORTED, input_of(capture)), truth,
				  scenarios[i]);
		expect_same_lines(folded_pprof(input_of(capture), false), truth, scenarios[i]);
		synth_free(capture);
	}
}

Test(export, every_traced_instruction_is_counted_once)
{
	static const char *const scenarios[] = { "overflow", "snapshots",   "truncated", "exec",
						 "filter",   "kernel-wide", "jitdump",	 "remap" };

	for (size_t i = 0; i < PDX_COUNT(scenarios); i++) {
		struct synth_capture *capture = generate_scenario(scenarios[i]);

		cr_expect_str_eq(run_ok("pdx export %s | awk '{ n += $NF } END { print n }'",
					input_of(capture)),
				 formatted("%" PRIu64 "\n", capture->instructions), "%s",
				 scenarios[i]);
		synth_free(capture);
	}
}

Test(export, stacks_from_call_chains_are_those_of_perf_script)
{
	const char *perfs = run_ok("cat test-data/samples/fractal.folded" SORTED);

	expect_same_lines(run_ok("pdx export " FRACTAL SORTED), perfs, "folded");
	expect_same_lines(folded_pprof(FRACTAL, false), perfs, "pprof");
}

Test(export, inlined_functions_follow_their_symbol)
{
	const char *folded = run_ok("pdx export --inline " RIPPLE SORTED);

	expect_contains(folded, "\nripple;start;draw_frame;step_wave;neighbours ");
	expect_lacks(run_ok("pdx export " RIPPLE), "neighbours");
	expect_same_lines(folded_pprof(RIPPLE, true), folded, "pprof");
}

Test(export, filters_keep_the_callers)
{
	static const char *const filters[] = { "--time 50%-51%", "--symbols quicksort", "--cpu 1" };

	for (size_t i = 0; i < PDX_COUNT(filters); i++) {
		const char *folded =
			run_ok("pdx export " RIPPLE " %s | tee $SCRATCH/f", filters[i]);

		expect_contains(folded, "ripple;start;draw_frame;");
		cr_expect_str_empty(run("grep -v '^ripple;start[; ]' $SCRATCH/f").out);
		cr_expect_str_eq(run_ok("awk '{ n += $NF } END { print n }' $SCRATCH/f"),
				 run_ok("pdx mix --by event --format csv " RIPPLE " %s | "
					"awk -F, 'END { print $(NF - 2) }'",
					filters[i]));
	}
}

#define ODD_NAME "a;b\n<\xff\x1b[0m"
#define ODD_BUILD_ID "aa11223344556677889900112233445566778899"

/* Two samples in a function with an odd name, and one in a library that is missing. */
static const char *odd_capture(void)
{
	const struct elf_symbol symbol = { .name = ODD_NAME, .address = 0x401000, .size = 1 };
	struct perf_writer *writer = perf_writer_open(write_scratch_text("odd.data", ""), NULL);
	struct perf_origin at = { .pid = 7, .tid = 7, .time = 1000 };

	elf_write(scratch("symfs/app"), &(struct elf_spec){ .code = "\xc3",
							    .code_size = 1,
							    .symbols = &symbol,
							    .symbol_count = 1,
							    .build_id = ODD_BUILD_ID });
	perf_writer_event(writer, "cycles", NULL);
	perf_writer_comm(writer, at, ODD_NAME, true);
	perf_writer_mmap(writer, at,
			 &(struct perf_mmap){ .start = 0x401000,
					      .size = 0x1000,
					      .file_offset = ELF_CODE_PAGE,
					      .path = "/app",
					      .build_id = ODD_BUILD_ID });
	perf_writer_mmap(writer, at,
			 &(struct perf_mmap){ .start = 0x800000, .size = 0x1000, .path = "/a.so" });
	for (int i = 0; i < 2; i++)
		perf_writer_sample(
			writer, at,
			&(struct perf_sample){ .ip = 0x401000, .period = UINT64_MAX / 3 });
	perf_writer_sample(writer, at, &(struct perf_sample){ .ip = 0x800010, .period = 5 });
	perf_writer_close(writer);
	return "--symfs $SCRATCH/symfs $SCRATCH/odd.data";
}

Test(export, names_stay_text)
{
	const char *input = odd_capture();
	const char *in_folded = "a:b\\x0a<\\xff\\x1b[0m", *in_pprof = "a;b\\x0a<\\xff\\x1b[0m";

	cr_expect_str_eq(run_ok("pdx export %s", input),
			 formatted("%s;%s 2\n%s;[unknown] 1\n", in_folded, in_folded, in_folded));
	cr_expect_str_eq(folded_pprof(input, false),
			 formatted("%s;[unknown] 1\n%s;%s 2\n", in_pprof, in_pprof, in_pprof));
	expect_contains(
		run_ok("pdx export --format callgrind %s", input),
		formatted("\nfn=(2) %s\n0x401000 0 2 %" PRIu64 "\n", in_pprof, UINT64_MAX / 3 * 2));
	expect_contains(run_ok("pdx export --format svg %s", input), "a;b\\x0a&lt;\\xff\\x1b[0m");
}

Test(export, pprof_has_mappings_weights_and_threads)
{
	const struct pprof *pprof = read_pprof(odd_capture());
	struct field mapping = field_of(pprof->whole, 3), sample = field_of(pprof->whole, 2);
	struct field values = field_of(sample, 2);

	cr_expect_str_eq(string_in(pprof, mapping, 5), "/app", "the program comes first");
	cr_expect_str_eq(string_in(pprof, mapping, 6), ODD_BUILD_ID);
	cr_expect_eq(field_of(mapping, 2).value, 0x401000);
	cr_expect_eq(field_of(mapping, 3).value, 0x402000);
	cr_expect_eq(field_of(mapping, 4).value, ELF_CODE_PAGE);
	cr_expect_str_eq(string_in(pprof, pprof->whole, 14), "samples");
	cr_expect_str_eq(label_of(pprof, sample, "tid"), "7");
	cr_expect_eq(take_varint(&values), 2);
	cr_expect_eq(take_varint(&values), INT64_MAX, "a weight must not turn negative");
}

Test(export, a_bundle_gives_the_same_bytes)
{
	run_ok("pdx pack " RIPPLE " -o $SCRATCH/bundle.tar.gz && "
	       "for format in folded svg pprof callgrind perfetto; do "
	       "pdx export --format $format -j1 " RIPPLE " -o $SCRATCH/direct && "
	       "pdx export --format $format $SCRATCH/bundle.tar.gz | cmp - $SCRATCH/direct || exit; "
	       "done");
}

Test(export, the_name_of_the_output_chooses_the_format)
{
	static const char *const cases[][2] = { { "a.svg", "svg" },
						{ "a.pb.gz", "pprof" },
						{ "a.pftrace", "perfetto" },
						{ "callgrind.out", "callgrind" },
						{ "callgrind.out.12", "callgrind" },
						{ "callgrind.out.svg", "svg" },
						{ "a.txt", "folded" } };

	for (size_t i = 0; i < PDX_COUNT(cases); i++)
		run_ok("pdx export " RIPPLE " -o $SCRATCH/%s && "
		       "pdx export " RIPPLE " --format %s | cmp - $SCRATCH/%s",
		       cases[i][0], cases[i][1], cases[i][0]);
	expect_contains(run_ok("pdx export --format folded " RIPPLE " -o $SCRATCH/b.svg; "
			       "cat $SCRATCH/b.svg"),
			"ripple;start");
}

Test(export, what_cannot_be_done_is_refused_with_the_reason)
{
	static const struct {
		const char *arguments;
		int status;
		const char *message;
	} cases[] = {
		{ "test-data/profile/version-1.pdx", 1, "needs call stacks, which a saved" },
		{ "--format perfetto test-data/profile/version-1.pdx", 1, "needs times and" },
		{ "--format pprof -o /dev/ptmx " FRACTAL, 2, "not written to a terminal" },
		{ "--format perfetto " RIPPLE " >/dev/ptmx", 2, "not written to a terminal" },
		{ "--format pprof --top 3 " FRACTAL, 2, "--top does not go" },
		{ "--format perfetto --inline " RIPPLE, 2, "--inline does not go" },
		{ "--format callgrind --top 3 " FRACTAL, 2, "--top does not go" },
		{ "--format callgrind --metrics calls " RIPPLE, 2, "is not kept by stack" },
		{ "--min-duration 1us " RIPPLE, 2, "needs --format perfetto" },
		{ "--format perfetto --min-duration 0.5 " RIPPLE, 2, "needs a time such as" },
		{ "--format perfetto --min-duration -1us " RIPPLE, 2, "needs a time such as" },
		{ "--format perfetto --min-duration 1e30s " RIPPLE, 2, "needs a time such as" },
		{ "--format callgrind " RIPPLE " >/dev/full", 1, "No space left" },
		{ "--format pprof " RIPPLE " >/dev/full", 1, "No space left" },
		{ "--format perfetto " RIPPLE " >/dev/full", 1, "No space left" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct run got = run("pdx export %s", cases[i].arguments);

		cr_expect_eq(got.status, cases[i].status, "%s", cases[i].arguments);
		cr_expect_eq(got.out_size, 0, "%s", cases[i].arguments);
		expect_contains(got.err, cases[i].message);
	}
}
