/* Losses that a capture does not state, and what only looks like one. */
#include "capture/fixture.h"

#define SECOND UINT64_C(1000000000)

enum { SAMPLE_TIME = 21, DIR_FORMAT = 24, LOST_SAMPLES_BPF = 1 << 15 };

static void add_feature(struct perf_writer *w, unsigned feature, struct perf_words words)
{
	struct blob body = perf_writer_blob(w);

	for (size_t i = 0; i < words.count; i++)
		blob_int(&body, words.words[i], 8);
	perf_writer_feature(w, feature, &body);
	blob_free(&body);
}

static struct reading *read_all(const char *path)
{
	struct reading *r = start_reading(path);

	read_addresses(r);
	return r;
}

/* Makes each record in turn cover the next. */
static void swallow_each_record(uint64_t fields)
{
	struct perf_event_attr attr = perf_default_attr();
	uint64_t starts[7];

	attr.sample_type |= fields;

	struct perf_writer *w = start_capture(NULL, &attr);

	for (size_t i = 0; i < PDX_COUNT(starts); i++) {
		starts[i] = perf_writer_offset(w);
		if (i == 0)
			perf_writer_comm(w, AT(1, 1, 1), "demo", true);
		else if (i == 1)
			perf_writer_mmap(w, AT(1, 1, 2),
					 &(struct perf_mmap){ .start = 0x1000,
							      .size = 0x1000,
							      .path = "/opt/abc" });
		else if (i == 4)
			perf_writer_round(w);
		else
			perf_writer_sample(
				w, AT(1, 1, 1 + i),
				&(struct perf_sample){ .callchain = PERF_WORDS(1, 2),
						       .user_stack = { "stack...", 8 } });
	}
	perf_writer_close(w);
	for (size_t i = 0; i + 2 < PDX_COUNT(starts); i++) {
		struct blob file = blob_load(scratch("perf.data"));

		blob_set_int(&file, starts[i] + 6, starts[i + 2] - starts[i], 2);

		struct reading *r = read_all(write_scratch("damaged", file.data, file.size));

		expect_contains(notes_of(r), "longer than its fields");
		cr_expect_eq(pdx_capture_tally(r->capture)->unread_bytes,
			     starts[i + 2] - starts[i + 1], "record %zu", i);
		end_reading(r);
		blob_free(&file);
	}
}

Test(capture_loss, a_size_that_covers_other_records)
{
	swallow_each_record(0);
	swallow_each_record(PERF_SAMPLE_CALLCHAIN);
	swallow_each_record(PERF_SAMPLE_STACK_USER);
	swallow_each_record(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
}

Test(capture_loss, padding_hides_nothing)
{
	struct perf_writer *w = start_capture(NULL, NULL);

	perf_writer_words(w, PERF_RECORD_SAMPLE,
			  PERF_WORDS(perf_writer_id(w, 0, 0), 0x10, 1, 5, 0, 1, 0, 0), NULL);
	perf_writer_close(w);

	struct reading *r = start_reading(NULL);

	cr_expect_str_eq(read_addresses(r), "10");
	cr_expect_str_eq(notes_of(r), "");
	end_reading(r);
}

Test(capture_loss, a_time_outside_the_header)
{
	static const struct {
		uint64_t time;
		bool damaged;
	} cases[] = { { 11 * SECOND, false },
		      { 12 * SECOND + 1000, false },
		      { 10 * SECOND - 1000, false },
		      { 13 * SECOND, true },
		      { SECOND, true },
		      { UINT64_MAX, true } };

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct perf_writer *w = start_capture(NULL, NULL);

		add_feature(w, SAMPLE_TIME, PERF_WORDS(10 * SECOND, 12 * SECOND));
		add_sample(w, AT(1, 1, 10 * SECOND), 1);
		add_sample(w, AT(1, 1, 12 * SECOND), 1);
		add_sample(w, AT(1, 1, cases[i].time), 1);
		perf_writer_close(w);

		struct run mix = run("pdx mix --strict --by pid --format csv $SCRATCH/perf.data");

		cr_expect_eq(mix.status, cases[i].damaged, "case %zu: %s", i, mix.err);
		expect_contains(mix.out, "\n1,3,");
	}
}

Test(capture_loss, a_directory_without_its_last_file)
{
	struct perf_writer *w = start_capture(NULL, NULL);

	add_feature(w, DIR_FORMAT, PERF_WORDS(1));
	perf_writer_words(w, PERF_TOOL_ID_INDEX, PERF_WORDS(2, 50, 0, 0, -1, 51, 1, 1, -1), NULL);
	perf_writer_close(w);
	run_ok("cd $SCRATCH; mkdir d; mv perf.data d/data; touch d/data.0");

	struct reading *r = read_all(scratch("d"));

	expect_contains(notes_of(r), "1 of the files data.0 to data.1");
	end_reading(r);
	run_ok("touch $SCRATCH/d/data.1");
	r = read_all(scratch("d"));
	cr_expect_str_eq(notes_of(r), "");
	end_reading(r);
}

Test(capture_loss, a_pipe_that_stops_inside_a_round)
{
	static const struct {
		const char *records; /* FINISHED_INIT, a sample, a round */
		bool cut;
	} cases[] = { { "IssRssR", false },
		      { "IssRs", true },
		      { "Is", true },
		      { "ss", false },
		      { "IRRss", false } };

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct perf_writer *w =
			start_capture(&(struct perf_writer_options){ .pipe = true }, NULL);

		for (size_t at = 0; cases[i].records[at]; at++) {
			char kind = cases[i].records[at];

			if (kind == 's')
				add_sample(w, AT(1, 1, 1 + at), at);
			else
				perf_writer_words(w,
						  kind == 'I' ? PERF_TOOL_FINISHED_INIT
							      : PERF_TOOL_FINISHED_ROUND,
						  (struct perf_words){ 0 }, NULL);
		}
		perf_writer_close(w);

		struct reading *r = read_all(NULL);

		cr_expect_eq(r->diags.partial, cases[i].cut, "%s", cases[i].records);
		end_reading(r);
	}
}

Test(capture_loss, untimed_losses_count_once_and_filtered_samples_never)
{
	for (int timed = 0; timed < 2; timed++) {
		struct perf_event_attr attr = perf_default_attr();

		attr.read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST;
		attr.sample_type &= timed ? UINT64_MAX : ~(uint64_t)PERF_SAMPLE_TIME;

		struct perf_writer *w = start_capture(NULL, &attr);
		struct blob dropped = perf_writer_blob(w);

		perf_writer_lost(w, AT(1, 1, 5), 40);
		perf_writer_lost_samples(w, AT(1, 1, 6), 2);
		perf_writer_round(w);
		perf_writer_lost_samples(w, AT(0, 0, 0), 40);
		blob_int(&dropped, 900, 8);
		perf_writer_record(w, PERF_RECORD_LOST_SAMPLES, LOST_SAMPLES_BPF, &dropped,
				   &AT(0, 0, 0));
		blob_free(&dropped);
		perf_writer_close(w);

		struct reading *r = read_all(NULL);

		cr_expect_eq(pdx_capture_tally(r->capture)->lost_records, 40);
		cr_expect_eq(pdx_capture_tally(r->capture)->lost_samples, 2, "timed: %d", timed);
		end_reading(r);
	}
}

Test(capture_loss, an_attr_that_differs_from_its_copy)
{
	enum { ATTRS_OFFSET_AT = 24, PERIOD_AT = 16 };

	perf_writer_close(start_capture(NULL, NULL));

	struct blob file = blob_load(scratch("perf.data"));

	file.data[pdx_load64(file.data + ATTRS_OFFSET_AT) + PERIOD_AT] ^= 1;

	struct reading *r = read_all(write_scratch("damaged", file.data, file.size));

	expect_contains(notes_of(r), "two descriptions of cycles differ");
	end_reading(r);
	blob_free(&file);
}
