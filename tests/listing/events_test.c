#include "capture/fixture.h"
#include <stdio.h>

#define EVENTS "pdx events -q --symfs $SCRATCH $SCRATCH/perf.data "

static void write_samples_and_switches(uint64_t fields_left_out)
{
	struct perf_event_attr attr = perf_default_attr();
	struct perf_origin at = { .pid = 7, .tid = 8, .time = 1500000001, .cpu = 3 };

	attr.sample_type = (attr.sample_type | PERF_SAMPLE_CALLCHAIN) & ~fields_left_out;

	struct perf_writer *w = start_capture(NULL, &attr);

	perf_writer_comm(w, AT(7, 8, 1), "two\nlines", true);
	perf_writer_mmap(
		w, AT(7, 8, 2),
		&(struct perf_mmap){ .start = 0x1000, .size = 0x1000, .path = "/opt/demo/a" });
	perf_writer_sample(w, at,
			   &(struct perf_sample){ .ip = 0x1010,
						  .period = 25,
						  .callchain = PERF_WORDS(PERF_CONTEXT_USER, 0x1010,
									  0x2000, 0x3000) });
	at.time++;
	perf_writer_switch(w, at,
			   PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	at.time++;
	perf_writer_switch_cpu_wide(w, at, 0, 5, 6);
	perf_writer_close(w);
}

Test(report_events, text)
{
	write_samples_and_switches(0);
	cr_expect_str_eq(
		run_ok(EVENTS "--callchain | tr -s ' '"),
		" two\\x0alines 7/8 [003] 1.500000001: 25 cycles: 1010 [unknown] (/opt/demo/a)\n"
		"\t 1010 [unknown] (/opt/demo/a)\n"
		"\t 2000 [unknown] (/opt/demo/a)\n"
		"\t 3000 [unknown] ([unknown])\n\n"
		" two\\x0alines 7/8 [003] 1.500000002: switch: out preempted\n"
		" two\\x0alines 7/8 [003] 1.500000003: switch: in prev=5/6\n");
}

Test(report_events, switches_without_a_cpu)
{
	write_samples_and_switches(PERF_SAMPLE_CPU);
	expect_contains(run_ok(EVENTS "| tr -s ' '"), "7/8 1.500000002: switch: out preempted\n");
	expect_contains(
		run_ok(EVENTS "--format jsonl | tail -1"),
		"\"cpu\":null,\"time\":1500000003,\"ip\":null,\"symbol\":null,\"dso\":null,"
		"\"direction\":\"in\",\"preempted\":false,\"other_pid\":5,\"other_tid\":6}");
}

Test(report_events, filters)
{
	static const char *const cases[][2] = {
		{ "", "3\n" },
		{ "--event switch", "2\n" },
		{ "--event cycles", "1\n" },
		{ "--dsos a", "1\n" },
		{ "--tid 7", "0\n" },
		{ "--pid 7 --cpu 3", "3\n" },
		{ "--time 1.500000002,", "2\n" },
	};

	write_samples_and_switches(0);
	for (size_t i = 0; i < PDX_COUNT(cases); i++)
		cr_expect_str_eq(run_ok(EVENTS "%s | wc -l", cases[i][0]), cases[i][1], "%s",
				 cases[i][0]);
	cr_expect_eq(run(EVENTS "--event cycels").status, 1);
}

/* Three samples whose n is 2, 0 and 2, each followed by a sched_switch. */
static void write_tracepoints(const char *print_format, bool big_endian)
{
	struct perf_event_attr custom = tracepoint_attr(CUSTOM_TRACEPOINT_ID);
	struct perf_event_attr sched = tracepoint_attr(SCHED_SWITCH_ID);
	struct perf_writer *w =
		start_capture(&(struct perf_writer_options){ .big_endian = big_endian }, &custom);

	perf_writer_event(w, "sched:sched_switch", &sched);
	add_tracing_data(
		w,
		formatted("\tfield:__data_loc char[] path;\toffset:8;\tsize:4;\tsigned:0;\n"
			  "\tfield:int n;\toffset:12;\tsize:4;\tsigned:1;\n"
			  "\tfield:s16 pair[2];\toffset:16;\tsize:4;\tsigned:1;\n\nprint fmt: %s",
			  print_format));
	for (int i = 0; i < 3; i++) {
		struct blob raw = perf_writer_blob(w);

		blob_int(&raw, CUSTOM_TRACEPOINT_ID, 2);
		blob_add(&raw, NULL, 6);
		blob_int(&raw, 4 << 16 | 20, 4);
		blob_int(&raw, i == 1 ? 0 : 2, 4);
		blob_int(&raw, 1, 2);
		blob_int(&raw, -2, 2);
		blob_text(&raw, "/ab", 1);
		perf_writer_sample(w, AT(1, 1, i + 1),
				   &(struct perf_sample){ .raw = { raw.data, raw.size } });
		add_sched_switch(
			w, (struct perf_origin){ .pid = 1, .tid = 1, .time = i + 1, .event = 1 }, 0,
			5 + i);
		blob_free(&raw);
	}
	perf_writer_close(w);
}

Test(report_events, tracepoints_in_both_byte_orders)
{
	for (int big = 0; big < 2; big++) {
		write_tracepoints("\"%s is %s\", __get_str(path), REC->n ? \"set\" : \"clear\"",
				  big);
		cr_expect_str_eq(run_ok(EVENTS "| sed 's/.*: //' | paste -sd,"),
				 "/ab is set,1 to 5,/ab is clear,1 to 6,/ab is set,1 to 7\n");
		expect_contains(
			run_ok(EVENTS "--format jsonl | sed -n 1p"),
			"\"fields\":{\"path\":\"/ab\",\"n\":2,\"pair\":[1,-2]},\"trace\":\"/ab is set\"}\n");
	}
}

Test(report_events, a_format_that_fails_leaves_the_fields)
{
	static const char *const formats[] = {
		"\"%d\", 8 / REC->n",
		"\"%d\", (((",
	};

	for (size_t i = 0; i < PDX_COUNT(formats); i++) {
		write_tracepoints(formats[i], false);

		const char *out = run_ok(EVENTS);

		expect_contains(out, ": path=/ab n=0 pair={0x1,0xfffe}\n");
		expect_contains(out, ": 1 to 7\n");
	}
}

/* Expected values are printf's. The second and third sample come from what was remembered. */
Test(report_events, a_format_is_printed_piece_by_piece)
{
	static const char *const cases[][2] = {
		{ "\"<%5d|%03u|%x|%-3d>\", REC->n, REC->n, REC->n, REC->n",
		  "<    2|002|2|2  >,<    0|000|0|0  >,<    2|002|2|2  >" },
		{ "\"0x%08lx %hd %d\", ((unsigned long)(REC->n)), REC->pair[1], REC->pair[0]",
		  "0x00000002 -2 1,0x00000000 -2 1,0x00000002 -2 1" },
		{ "\"100%% %.*s, %d%%\", REC->n, __get_str(path), REC->n + 1",
		  "100% /a, 3%,100% , 1%,100% /a, 3%" },
		{ "\"%s=%s\", __print_flags(REC->n, \",\", { 1, \"a)\" }, { 2, \"b,\" }), "
		  "__print_symbolic(REC->n, { 0, \"none\" }, { 2, \"REC->two\" })",
		  "b,=REC->two,=none,b,=REC->two" },
		{ "\"%d\", REC->n + REC->pair[0]", "3,1,3" },
		{ "\"only text\"", "only text,only text,only text" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		write_tracepoints(cases[i][0], i % 2);
		cr_expect_str_eq(run_ok(EVENTS "| sed -n '1~2s/.*: //p' | paste -sd,"),
				 formatted("%s\n", cases[i][1]), "%s", cases[i][0]);
	}
}

Test(report_events, many_tracepoints_keep_their_order_and_their_values)
{
	enum { COUNT = 30000 };
	struct perf_event_attr sched = tracepoint_attr(SCHED_SWITCH_ID);
	struct perf_writer *w = start_capture(NULL, &sched);

	add_tracing_data(w, NULL);
	for (int i = 0; i < COUNT; i++)
		add_sched_switch(w, AT(1, 1, 1 + 100000 * (uint64_t)i), 0, 70001 * (i - COUNT / 2));
	perf_writer_close(w);

	const char *line = run_ok(EVENTS "| sed -E 's/.* ([0-9.]+): .*: /\\1 /'");
	char expected[64];

	for (int i = 0; i < COUNT; i++, line += strlen(expected)) {
		uint64_t time = AT(1, 1, 1 + 100000 * (uint64_t)i).time;

		snprintf(expected, sizeof(expected), "%d.%09d 1 to %d\n", (int)(time / 1000000000),
			 (int)(time % 1000000000), 70001 * (i - COUNT / 2));
		if (strncmp(line, expected, strlen(expected)) != 0)
			cr_assert_fail("line %d is not %s", i, expected);
	}
	cr_expect_str_empty(line);
}
