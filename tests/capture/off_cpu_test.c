/* `perf record --off-cpu`. The layouts are those of perf's bpf_off_cpu.c and off_cpu.bpf.c. */
#include "capture/fixture.h"

#define SUM_TIME (UINT64_MAX << 32)

enum { SAMPLE_TIME = 21 };

/* Two samples of cycles in thread 8 of process 7, and the event offcpu-time. */
static struct perf_writer *start_off_cpu(uint64_t field)
{
	struct perf_writer *w = start_capture(NULL, NULL);
	struct perf_event_attr attr = perf_default_attr();
	struct blob times = perf_writer_blob(w);

	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_BPF_OUTPUT;
	attr.sample_type |= field;
	perf_writer_event(w, "offcpu-time", &attr);
	blob_int(&times, 1000, 8);
	blob_int(&times, SUM_TIME, 8);
	perf_writer_feature(w, SAMPLE_TIME, &times);
	blob_free(&times);
	perf_writer_comm(w, AT(7, 7, 1), "demo", true);
	perf_writer_fork(w, AT(7, 8, 2), 7, 7);
	add_sample(w, AT(7, 8, 1000), 0x10);
	add_sample(w, AT(7, 8, 2000), 0x20);
	return w;
}

static void add_raw_wait(struct perf_writer *w, uint64_t time, uint64_t first, uint64_t second,
			 uint64_t depth)
{
	const uint64_t raw[7] = { second << 32 | first, 500, depth, PERF_CONTEXT_USER, 0xa1, 0xa2 };

	perf_writer_sample(w, (struct perf_origin){ .pid = 9, .tid = 9, .time = time, .event = 1 },
			   &(struct perf_sample){ .ip = 0xffffffffc0001000,
						  .period = 1,
						  .raw = { raw, sizeof(raw) - 4 } });
}

Test(capture_off_cpu, sums_are_no_part_of_the_time)
{
	struct perf_writer *w = start_off_cpu(PERF_SAMPLE_CALLCHAIN);

	for (uint64_t i = 0; i < 2; i++)
		perf_writer_sample(
			w,
			(struct perf_origin){
				.pid = 7, .tid = 8, .time = SUM_TIME + i, .event = 1 },
			&(struct perf_sample){ .ip = 0xa1,
					       .period = 700,
					       .callchain = PERF_WORDS(PERF_CONTEXT_USER, 0xa1) });
	perf_writer_close(w);

	struct reading *r = start_reading(NULL);

	cr_expect_not(next_sample(r)->event->off_cpu);
	next_sample(r);

	const struct pdx_record *sum = next_sample(r);

	cr_expect(sum->event->off_cpu && sum->period == 700 && sum->tid == 8);
	cr_expect(sum->time == PDX_NO_TIME && sum->cpu == PDX_NO_ID);
	cr_expect_str_eq(read_addresses(r), "a1");
	cr_expect_eq(pdx_capture_tally(r->capture)->last_time, 2000);
	cr_expect_str_eq(notes_of(r), "");
	end_reading(r);

	const char *half = "mix --by event --format csv --time 50%-100% $SCRATCH/perf.data";

	cr_expect_str_eq(run_ok("pdx %s", half), "event,count,weight,share\ncycles,1,1,1\n");
	expect_contains(run_ok("pdx %s 2>&1", half), "leaves out 2 sums");
}

Test(capture_off_cpu, raw_data_gives_the_thread_period_and_chain)
{
	struct perf_writer *w = start_off_cpu(PERF_SAMPLE_RAW);
	const uint64_t chain[] = { PERF_CONTEXT_USER, 0xa1, 0xa2 };
	const uint64_t times[] = { 3000, 4000, PDX_NO_TIME };

	add_raw_wait(w, 3000, 7, 8, 3);
	add_raw_wait(w, 4000, 8, 7, 3);
	add_raw_wait(w, 5000, 7, 8, 30);
	add_raw_wait(w, SUM_TIME, 7, 8, 3);
	perf_writer_close(w);

	struct reading *r = start_reading(NULL);

	next_sample(r);
	next_sample(r);
	for (size_t i = 0; i < PDX_COUNT(times); i++) {
		const struct pdx_record *s = next_sample(r);

		cr_expect(s->pid == 7 && s->tid == 8 && s->time == times[i], "wait %zu", i);
		cr_expect(s->ip == 0xa1 && s->period == 500 && s->misc == PERF_RECORD_MISC_USER);
		cr_expect(s->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN);
		cr_assert_eq(s->parts.callchain.left, sizeof(chain));
		cr_expect_arr_eq(s->parts.callchain.next, chain, sizeof(chain));
	}
	cr_expect_null(next_sample(r));
	cr_expect_eq(pdx_capture_tally(r->capture)->damaged_records, 1);
	end_reading(r);
}
