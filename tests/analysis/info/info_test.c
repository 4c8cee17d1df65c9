#include "capture/fixture.h"

#define INFO "pdx info --symfs $SCRATCH $SCRATCH/perf.data "

static void write_capture(void)
{
	struct perf_writer *w = start_capture(NULL, NULL);

	perf_writer_mmap(w, AT(1, 1, 1),
			 &(struct perf_mmap){ .start = 0x1000,
					      .size = 0x1000,
					      .path = "/opt/demo/gone",
					      .build_id = "abcd01" });
	perf_writer_mmap(
		w, AT(1, 1, 1),
		&(struct perf_mmap){ .start = 0x2000, .size = 0x1000, .path = "/opt/demo/idle" });
	for (int i = 0; i < 4; i++)
		add_sample(w, AT(1, 1, 2 + i), i ? 0x1000 + i : 0x9000);
	perf_writer_words(w, 60, PERF_WORDS(0), NULL);
	perf_writer_close(w);
}

Test(report_info, each_unknown_is_explained)
{
	write_capture();

	const char *out = run_ok(INFO "| tr -s ' '");

	expect_contains(out, " 4 SAMPLE\n 2 MMAP2\n 1 UNKNOWN_60\n");
	expect_contains(out,
			" 75.00% 3 missing /opt/demo/gone -\n 25.00% 1 unmapped [unknown] -\n");
	expect_contains(out, "/opt/demo/gone: 75.0% of the samples are [unknown]\n");
	expect_contains(out, " build id abcd01\n");
	expect_contains(out, scratch("opt/demo/gone: no such file"));
	expect_contains(out, " remedy ");
	expect_lacks(out, "idle");
	expect_contains(run_ok(INFO "--all"), "/opt/demo/idle");
}

Test(report_info, json)
{
	write_capture();

	const char *out = run_ok(INFO "--format json | tr -d ' \\n'");

	expect_contains(out, "\"events\":[{\"name\":\"cycles\",\"samples\":4,");
	expect_contains(out, "\"records\":{\"SAMPLE\":4,\"MMAP2\":2,\"UNKNOWN_60\":1}");
	expect_contains(out,
			"\"path\":\"/opt/demo/gone\",\"build_id\":\"abcd01\",\"state\":\"missing\","
			"\"found_at\":null,\"count\":3,\"share\":0.75,");
}
