/* Events, and the fields of their samples. */
#include "capture/fixture.h"

static uint64_t word_at(struct pdx_cursor words, size_t index)
{
	pdx_cursor_take(&words, index, sizeof(uint64_t));
	return pdx_cursor_u64(&words);
}

Test(capture_sample, every_field_in_both_byte_orders)
{
	struct perf_event_attr attr = perf_default_attr();
	struct perf_sample written = {
		.ip = 0x401000,
		.period = 5,
		.addr = 6,
		.callchain = PERF_WORDS(7, 8),
		.raw = { "rawr", 4 },
		.branches = PERF_WORDS(9, 10, 0, 11, 12, 0),
		.branch_counters = PERF_WORDS(1, 2),
		/* With SIMD: two registers, two vectors of two words, and one predicate of one. */
		.user_regs = PERF_WORDS(2 | 4, 13, 14, 2, 2, 1, 1, 0, 0, 0, 0, 0),
		.intr_regs = PERF_WORDS(2, 17),
		.user_stack = { "stack...", 8 },
		.weight = 15,
		.data_source = 16,
		.transaction = 18,
		.phys_addr = 19,
		.cgroup = 20,
		.data_page_size = 21,
		.code_page_size = 22,
		.aux = { "aux data", 8 },
	};

	attr.sample_type = (PERF_SAMPLE_CODE_PAGE_SIZE << 1) - 1;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
	attr.branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX | 1 << 19;
	attr.sample_regs_user = 0x11;
	attr.sample_regs_intr = 0x100;
	for (int big = 0; big < 2; big++) {
		struct perf_writer *w =
			start_capture(&(struct perf_writer_options){ .big_endian = big }, &attr);

		perf_writer_sample(w,
				   (struct perf_origin){ .pid = 1, .tid = 2, .time = 3, .cpu = 4 },
				   &written);
		perf_writer_close(w);

		struct reading *r = start_reading(NULL);
		const struct pdx_record *s = next_sample(r);
		struct pdx_sample_details d;

		cr_assert(s && pdx_sample_details(s, &d), "%s", notes_of(r));

		uint64_t got[] = {
			s->pid,
			s->tid,
			s->time,
			s->cpu,
			s->period,
			d.address,
			word_at(s->parts.callchain, 0),
			word_at(s->parts.callchain, 1),
			word_at(d.branches, 0),
			word_at(d.branches, 1),
			word_at(d.branches, 3),
			word_at(d.branches, 4),
			word_at(d.user_registers, 0),
			word_at(d.user_registers, 1),
			d.weight,
			d.data_source,
		};

		for (size_t i = 0; i < PDX_COUNT(got); i++)
			cr_expect_eq(got[i], i + 1, "field %zu, big-endian %d", i + 1, big);
		cr_expect_arr_eq(s->parts.raw.next, "rawr", 4);
		cr_expect_arr_eq(d.user_stack.next, "stack...", 8);
		cr_expect_arr_eq(s->parts.aux.next, "aux data", 8);
		end_reading(r);
	}
}

Test(capture_sample, events_may_differ_in_layout)
{
	struct perf_event_attr terse = perf_default_attr();
	struct perf_writer *w = start_capture(&(struct perf_writer_options){ .buffers = 2 }, NULL);

	terse.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME;
	terse.freq = 0;
	terse.sample_period = 500;
	perf_writer_event(w, "terse", &terse);
	add_sample(w, AT(1, 1, 20), 0x20);
	add_sample(w, (struct perf_origin){ .time = 10, .event = 1, .buffer = 1 }, 0);
	perf_writer_words(w, PERF_RECORD_SAMPLE, PERF_WORDS(987654, 0, 0, 15, 0, 0), NULL);
	perf_writer_close(w);

	struct reading *r = start_reading(NULL);
	const struct pdx_record *s = next_sample(r);

	cr_expect_str_eq(s->event->name, "terse");
	cr_expect(s->time == 10 && s->period == 500 && s->tid == PDX_NO_ID && s->cpu == PDX_NO_ID);
	cr_expect_str_eq(read_addresses(r), "20");
	expect_contains(notes_of(r), "the id of no event");
	end_reading(r);
}

Test(capture_sample, a_leader_gives_each_member_its_counts)
{
	static const uint64_t counters[][2] = { { 100, 7 }, { 250, 7 }, { 300, 10 } };
	static const uint64_t expected[][2] = {
		{ 0, 100 }, { 1, 7 }, { 0, 150 }, { 0, 50 }, { 1, 3 }
	};
	struct perf_event_attr attr = perf_default_attr();

	attr.sample_type |= PERF_SAMPLE_READ;
	attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_RUNNING |
			   PERF_FORMAT_LOST;

	struct perf_writer *w = start_capture(NULL, &attr);

	perf_writer_event(w, "member", &attr);
	for (size_t i = 0; i < PDX_COUNT(counters); i++)
		perf_writer_sample(
			w, AT(1, 1, i + 1),
			&(struct perf_sample){
				.ip = 0x10,
				.read = PERF_WORDS(2, 99, counters[i][0], perf_writer_id(w, 0, 0),
						   0, counters[i][1], perf_writer_id(w, 1, 0), 0),
			});
	perf_writer_close(w);

	struct reading *r = start_reading(NULL);
	const struct pdx_event *const *events = pdx_capture_info(r->capture)->events;

	for (size_t i = 0; i < PDX_COUNT(expected); i++) {
		const struct pdx_record *s = next_sample(r);

		cr_assert(s && s->ip == 0x10);
		cr_expect(s->event->index == expected[i][0] && s->period == expected[i][1],
			  "sample %zu", i);
	}
	cr_expect_null(next_sample(r));
	cr_expect(events[0]->samples == 3 && events[1]->samples == 0 && events[1]->yielded == 2);
	end_reading(r);
}

Test(capture_sample, a_deferred_chain_is_joined_rounds_later)
{
	struct perf_event_attr attr = perf_default_attr();
	struct perf_origin later = AT(1, 1, 90);

	attr.sample_type |= PERF_SAMPLE_CALLCHAIN;

	struct perf_writer *w = start_capture(
		&(struct perf_writer_options){ .compress = PERF_TOOL_COMPRESSED }, &attr);

	for (uint64_t cookie = 77; cookie < 79; cookie++)
		perf_writer_sample(
			w, AT(1, 1, cookie - 70),
			&(struct perf_sample){
				.ip = cookie,
				.callchain = PERF_WORDS(PERF_CONTEXT_KERNEL, 0xf1, -640, cookie),
			});
	for (int time = 10; time < 13; time++) {
		perf_writer_round(w);
		add_sample(w, AT(2, 2, time), time);
	}
	perf_writer_words(w, PDX_RECORD_CALLCHAIN_DEFERRED, PERF_WORDS(77, 2, 0xa1, 0xa2), &later);
	perf_writer_close(w);

	struct reading *r = start_reading(NULL);
	struct pdx_cursor chain = next_sample(r)->parts.callchain;
	const uint64_t joined[] = { PERF_CONTEXT_KERNEL, 0xf1, PERF_CONTEXT_USER, 0xa1, 0xa2 };

	cr_assert_eq(chain.left, sizeof(joined));
	cr_expect_arr_eq(chain.next, joined, sizeof(joined));
	cr_expect_eq(next_sample(r)->parts.callchain.left, 16);
	cr_expect_str_eq(read_addresses(r), "a b c");
	expect_contains(notes_of(r), "lack their user part");
	end_reading(r);
}

Test(capture_sample, unnamed_events_get_the_names_of_perf)
{
	static const struct {
		const char *name;
		struct perf_event_attr attr;
	} cases[] = {
		{ "cycles", { .exclude_guest = 1 } },
		{ "instructions:HG", { .config = 1 } },
		{ "cycles:u", { .exclude_kernel = 1, .exclude_hv = 1 } },
		{ "cycles:ppH", { .precise_ip = 2, .exclude_guest = 1 } },
		{ "cycles:p", { .precise_ip = 1 } },
		{ "task-clock", { .type = PERF_TYPE_SOFTWARE, .config = 1, .exclude_guest = 1 } },
		{ "LLC-load-misses",
		  { .type = PERF_TYPE_HW_CACHE, .config = 0x10002, .exclude_guest = 1 } },
		{ "raw 0x1c4", { .type = PERF_TYPE_RAW, .config = 0x1c4, .exclude_guest = 1 } },
		{ "sched:sched_switch",
		  { .type = PERF_TYPE_TRACEPOINT, .config = SCHED_SWITCH_ID } },
	};

	for (size_t i = 0; i < 2 * PDX_COUNT(cases); i++) {
		struct perf_writer *w = start_capture(
			&(struct perf_writer_options){ .bare = true, .big_endian = i % 2 },
			&cases[i / 2].attr);

		add_tracing_data(w, NULL);
		perf_writer_close(w);

		struct reading *r = start_reading(NULL);
		const char *name = pdx_capture_info(r->capture)->events[0]->name;

		cr_expect_str_eq(name, cases[i / 2].name, "case %zu is called %s", i, name);
		end_reading(r);
	}
}

Test(capture_sample, the_id_index_gives_cpus_and_guests)
{
	struct perf_event_attr attr = perf_default_attr();

	attr.sample_type = (attr.sample_type | PERF_SAMPLE_AUX) & ~PERF_SAMPLE_CPU;

	struct perf_writer *w = start_capture(&(struct perf_writer_options){ .buffers = 2 }, &attr);

	perf_writer_words(w, PERF_TOOL_ID_INDEX,
			  PERF_WORDS(2, perf_writer_id(w, 0, 0), 0, 5, -1, perf_writer_id(w, 0, 1),
				     1, 6, -1, 0, 0, 77, 3),
			  NULL);
	perf_writer_sample(w, AT(1, 1, 1), &(struct perf_sample){ .aux = { "aux data", 8 } });
	perf_writer_switch(w, (struct perf_origin){ .pid = 1, .tid = 1, .time = 2, .buffer = 1 },
			   0);
	perf_writer_switch(w, AT(1, 1, 3), 0);
	perf_writer_close(w);

	struct reading *r = start_reading(NULL);
	const struct pdx_record *record = next_sample(r);

	cr_expect(record->cpu == PDX_NO_ID && record->buffer_cpu == 5);
	record = next_record(r);
	cr_expect(record->machine_pid == 77 && record->vcpu == 3);
	record = next_record(r);
	cr_expect(record->machine_pid == 0 && record->vcpu == PDX_NO_ID);
	end_reading(r);
}

Test(capture_sample, losses_that_perf_restates_count_once)
{
	struct perf_event_attr attr = perf_default_attr();

	attr.read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST;

	struct perf_writer *w = start_capture(NULL, &attr);

	perf_writer_lost(w, AT(1, 1, 5), 40);
	perf_writer_lost_samples(w, AT(1, 1, 6), 2);
	perf_writer_lost_samples(w, AT(0, 0, 0), 40 + 300);
	perf_writer_close(w);

	struct reading *r = start_reading(NULL);

	read_addresses(r);
	cr_expect_eq(pdx_capture_tally(r->capture)->lost_records, 40);
	cr_expect_eq(pdx_capture_tally(r->capture)->lost_samples, 2 + 300);
	cr_expect(r->diags.partial);
	end_reading(r);
}

Test(capture_sample, a_deferred_chain_may_precede_its_sample)
{
	const uint64_t joined[] = { PERF_CONTEXT_USER, 0xa1 };
	struct perf_event_attr attr = perf_default_attr();

	attr.sample_type |= PERF_SAMPLE_CALLCHAIN;

	struct perf_writer *w = start_capture(
		&(struct perf_writer_options){ .compress = PERF_TOOL_COMPRESSED }, &attr);

	for (uint64_t cookie = 1; cookie < 5; cookie++) {
		perf_writer_words(w, PDX_RECORD_CALLCHAIN_DEFERRED,
				  PERF_WORDS(cookie, 1, 0xa0 + cookie), &AT(1, 1, cookie));
		perf_writer_round(w);
	}
	perf_writer_sample(w, AT(1, 1, 9),
			   &(struct perf_sample){ .callchain = PERF_WORDS(-640, 1) });
	perf_writer_close(w);

	struct reading *r = start_reading(NULL);
	struct pdx_cursor chain = next_sample(r)->parts.callchain;

	cr_assert_eq(chain.left, sizeof(joined));
	cr_expect_arr_eq(chain.next, joined, sizeof(joined));
	end_reading(r);
}

Test(capture_sample, branch_counters_belong_to_a_whole_group)
{
	enum { GROUP_DESC = 17, EVENTS = 3 };
	struct perf_writer *w = perf_writer_open(scratch("perf.data"), NULL);
	struct perf_event_attr attr = perf_default_attr();
	struct blob groups = perf_writer_blob(w);

	attr.sample_type |= PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT;
	for (unsigned i = 0; i < EVENTS; i++) {
		attr.branch_sample_type = i == 2 ? 1 << 19 : PERF_SAMPLE_BRANCH_ANY;
		perf_writer_event(w, formatted("event%u", i), &attr);
	}
	blob_int(&groups, 1, 4);
	perf_feature_string(&groups, "{anon_group}");
	blob_int(&groups, 1, 4);
	blob_int(&groups, 2, 4);
	perf_writer_feature(w, GROUP_DESC, &groups);
	blob_free(&groups);
	for (unsigned i = 0; i < EVENTS; i++)
		perf_writer_sample(w, (struct perf_origin){ .time = 1 + i, .event = i },
				   &(struct perf_sample){
					   .branches = PERF_WORDS(1, 2, 0),
					   .branch_counters = { (const uint64_t[]){ 3 }, i > 0 },
					   .weight = 55 });
	perf_writer_close(w);

	struct reading *r = start_reading(NULL);
	struct pdx_sample_details details;

	for (unsigned i = 0; i < EVENTS; i++)
		cr_expect(pdx_sample_details(next_sample(r), &details) && details.weight == 55,
			  "event %u", i);
	end_reading(r);
}
