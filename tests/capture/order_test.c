#include "capture/fixture.h"
#include "capture/order.h"

enum { BUFFERS = 5, ROUNDS = 40, PER_ROUND = 300 };

/* As perf drains ring buffers: each in turn, so a round may end before its oldest records come. */
static void write_rounds(const struct perf_writer_options *options, bool marked)
{
	struct perf_writer *w = start_capture(options, NULL);
	uint64_t next[BUFFERS] = { 0 };

	for (uint64_t round = 0; round <= ROUNDS; round++) {
		for (uint64_t buffer = 0; buffer < BUFFERS; buffer++) {
			uint64_t end = PDX_MIN(round * PER_ROUND + buffer * 50,
					       (uint64_t)ROUNDS * PER_ROUND);

			for (; next[buffer] < end; next[buffer]++) {
				uint64_t time = 1 + next[buffer] * BUFFERS + buffer;

				add_sample(w, AT(1, 1, time), time);
			}
		}
		if (marked)
			perf_writer_round(w);
	}
	perf_writer_close(w);
}

Test(capture_order, buffers_merge_into_time_order)
{
	for (int form = 0; form < 4; form++) {
		write_rounds(
			&(struct perf_writer_options){ .compress = form & 1 ? PERF_TOOL_COMPRESSED
									    : 0 },
			form & 2);

		struct reading *r = start_reading(NULL);
		uint64_t count = 0;

		for (const struct pdx_record *sample;
		     (sample = next_sample(r)) && sample->ip == count + 1;)
			count++;
		cr_expect_eq(count, BUFFERS * ROUNDS * PER_ROUND, "form %d", form);
		end_reading(r);
	}
}

Test(capture_order, rounds_let_records_out_before_the_end)
{
	write_rounds(NULL, true);

	struct reading *r = start_reading(NULL);

	next_sample(r);
	cr_expect_lt(pdx_reader_position(r->reader), pdx_capture_info(r->capture)->size / 10);
	end_reading(r);
}

Test(capture_order, ties_and_late_records)
{
	static const struct {
		const char *name;
		int times[8]; /* -1 ends a round, and 0 the list */
		const char *order;
		uint64_t late;
	} cases[] = {
		{ "ties keep the file's order", { 5, 7, 5, 7, 5 }, "0 2 4 1 3", 0 },
		{ "written backwards", { 4, 3, 2, 1 }, "3 2 1 0", 0 },
		{ "one round late", { 5, -1, 3, -1, 6 }, "2 0 4", 0 },
		{ "a broken promise loses nothing", { 5, -1, 6, -1, 3 }, "0 4 2", 1 },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct perf_writer *w = start_capture(NULL, NULL);

		for (int at = 0; cases[i].times[at]; at++) {
			if (cases[i].times[at] < 0)
				perf_writer_round(w);
			else
				add_sample(w, AT(1, 1, cases[i].times[at]), at);
		}
		perf_writer_close(w);

		struct reading *r = start_reading(NULL);

		cr_expect_str_eq(read_addresses(r), cases[i].order, "%s", cases[i].name);
		cr_expect_eq(pdx_capture_tally(r->capture)->late_records, cases[i].late, "%s",
			     cases[i].name);
		end_reading(r);
	}
}

Test(capture_order, a_trace_follows_its_record)
{
	struct perf_writer *w = start_capture(NULL, NULL);
	const struct pdx_record *record;

	add_sample(w, AT(1, 1, 9), 9);
	perf_writer_auxtrace(w, &(struct perf_auxtrace){ .trace = { "abcdefgh", 8 } });
	perf_writer_close(w);

	struct reading *r = start_reading(NULL);

	while ((record = next_record(r)) && record->type != PDX_RECORD_AUXTRACE)
		continue;
	cr_assert(record && record->lasting && record->payload.left == 8);
	cr_expect_arr_eq(record->payload.next, "abcdefgh", 8);
	cr_expect_eq(next_sample(r)->payload.left, 0);
	end_reading(r);
}

/* Two buffers. A sample's address is its time, and its thread and CPU follow from that. */
static struct perf_origin origin_at(uint64_t time)
{
	return (struct perf_origin){
		.pid = 1, .tid = 1 + (int)(time / 7 % 2), .cpu = time / 11 % 2, .time = time
	};
}

Test(capture_order, like_samples_come_in_bulk_but_never_past_a_change)
{
	enum { LAST = 1000, RENAMED = 500 };
	struct perf_writer *w = start_capture(NULL, NULL);

	for (uint64_t buffer = 0; buffer < 2; buffer++)
		for (uint64_t time = 1; time <= LAST; time++)
			if (time / 13 % 2 == buffer)
				add_sample(w, origin_at(time), time);
	perf_writer_comm(w, origin_at(RENAMED), "renamed", false);
	perf_writer_close(w);

	struct reading *r = start_reading(NULL);
	struct pdx_brief_sample alike[5];
	uint64_t time = 0, in_bulk = 0;

	for (const struct pdx_record *record; (record = next_record(r));) {
		if (record->type != PERF_RECORD_SAMPLE) {
			cr_expect(record->type != PERF_RECORD_COMM || time == RENAMED);
			continue;
		}
		cr_assert_eq(record->ip, ++time);

		size_t count = pdx_reader_take_alike(r->reader, alike, PDX_COUNT(alike));

		for (size_t i = 0; i < count; i++, in_bulk++) {
			struct perf_origin origin = origin_at(++time);

			cr_assert(alike[i].ip == time && alike[i].time == time &&
				  origin.tid == record->tid && (int)origin.cpu == record->cpu);
		}
	}
	cr_expect(time == LAST && in_bulk > LAST / 2);
	cr_expect_eq(pdx_capture_tally(r->capture)->samples, LAST);
	cr_expect_eq(pdx_capture_tally(r->capture)->last_sample_time, LAST);
	end_reading(r);
}

Test(capture_order, overwritten_buffers_merge_in_few_runs)
{
	enum { CPUS = 3, EACH = 5000 };
	struct perf_event_attr attr = perf_default_attr();

	attr.write_backward = 1;
	for (unsigned packed = 0; packed < 2; packed++) {
		struct perf_writer *w = start_capture(
			&(struct perf_writer_options){ .compress = packed * PERF_TOOL_COMPRESSED },
			&attr);
		struct pdx_error err;
		struct pdx_order order;

		for (uint64_t cpu = 0; cpu < CPUS; cpu++)
			for (uint64_t i = EACH; i--;)
				add_sample(w, AT(1, 1, 1 + i * CPUS + cpu), i * CPUS + cpu);
		perf_writer_round(w);
		perf_writer_close(w);

		struct reading *r = start_reading(NULL);

		cr_assert_eq(pdx_order_init(&order, r->capture, &err), PDX_OK);
		cr_assert_eq(pdx_order_refill(&order, &err), PDX_OK);
		cr_expect_lt(order.heap.count, 100);
		pdx_order_fini(&order);
		for (uint64_t i = 0; i < (uint64_t)CPUS * EACH; i++)
			cr_assert_eq(next_sample(r)->ip, i);
		cr_expect_null(next_sample(r));
		end_reading(r);
	}
}

Test(capture_order, what_is_synthesized_last_holds_from_the_start_or_the_exec)
{
	struct perf_writer *w = start_capture(NULL, NULL);

	for (uint64_t time = 10; time < 70; time += 10) {
		add_sample(w, AT(1, 1, time), 0x1000);
		add_sample(w, AT(2, 2, time), 0x1000);
		if (time == 40)
			perf_writer_comm(w, AT(2, 2, 45), "second", true);
		perf_writer_round(w);
	}
	for (int pid = 1; pid < 3; pid++) {
		perf_writer_comm(w, AT(pid, pid, 0), pid == 1 ? "first" : "second", false);
		perf_writer_mmap(
			w, AT(pid, pid, 0),
			&(struct perf_mmap){ .start = 0x1000, .size = 0x1000, .path = "/opt/a" });
	}
	perf_writer_close(w);
	cr_expect_str_eq(
		run_ok("pdx mix --by comm,dso --format csv $SCRATCH/perf.data | cut -d, -f-3"),
		"comm,dso,count\nfirst,/opt/a,6\n:2,[unknown],4\nsecond,/opt/a,2\n");
}
