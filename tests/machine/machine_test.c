#include "capture/fixture.h"

#define KERNEL_TEXT UINT64_C(0xffffffff81000000)
#define MODULES UINT64_C(0xffffffffa0000000)

static void add_map(struct perf_writer *w, struct perf_origin at, uint64_t start, const char *path)
{
	perf_writer_mmap(w, at,
			 &(struct perf_mmap){ .start = start, .size = 0x1000, .path = path });
}

/* "COMM:PATH" for each sample. Reading again, with the whole history known, must agree. */
static const char *explain_samples(struct perf_writer *w)
{
	const char *texts[2] = { "", "" };
	const struct pdx_record *s;
	struct pdx_error err;

	perf_writer_close(w);

	struct reading *r = start_reading(NULL);

	for (int pass = 0; pass < 2; pass++) {
		while (pdx_reader_next(r->reader, &s, &err) == PDX_OK && s) {
			if (!pass)
				cr_assert_eq(pdx_machine_apply(r->machine, s, &err), PDX_OK);
			if (s->type != PERF_RECORD_SAMPLE)
				continue;

			const struct pdx_task *task = pdx_machine_sample_task(r->machine, s);
			struct pdx_mapping found;
			bool mapped =
				pdx_machine_mapping(r->machine, task, s->ip, s->moment, &found);

			texts[pass] =
				formatted("%s%s:%s ", texts[pass], task->comm ? task->comm : "?",
					  mapped ? found.dso->path : "?");
		}
		pdx_reader_close(r->reader);
		cr_assert_eq(pdx_reader_open(&r->reader, r->capture, &err), PDX_OK);
	}
	end_reading(r);
	cr_expect_str_eq(texts[1], texts[0], "second pass: %s", texts[1]);
	return texts[0];
}

static void expect_samples(struct perf_writer *w, const char *expected)
{
	const char *got = explain_samples(w);

	cr_expect_str_eq(got, expected, "got %s", got);
}

Test(machine, fork_exec_and_a_reused_pid_with_and_without_times)
{
	for (int timed = 0; timed < 2; timed++) {
		struct perf_event_attr attr = perf_default_attr();

		if (!timed)
			attr.sample_type &= ~PERF_SAMPLE_TIME;

		struct perf_writer *w = start_capture(NULL, &attr);

		perf_writer_comm(w, AT(1, 1, 1), "sh", true);
		add_map(w, AT(1, 1, 2), 0x1000, "/sh");
		perf_writer_fork(w, AT(2, 2, 3), 1, 1);
		add_map(w, AT(1, 1, 4), 0x1000, "/late");
		add_sample(w, AT(2, 2, 5), 0x1000);
		perf_writer_comm(w, AT(2, 2, 6), "ls", true);
		add_sample(w, AT(2, 2, 7), 0x1000);
		perf_writer_sample(
			w, AT(2, 2, 7),
			&(struct perf_sample){ .ip = 0x1000, .misc = PERF_RECORD_MISC_KERNEL });
		add_map(w, AT(2, 2, 8), 0x1000, "/ls");
		perf_writer_fork(w, AT(2, 3, 9), 2, 2);
		add_map(w, AT(2, 3, 10), 0x2000, "/lib");
		perf_writer_comm(w, AT(2, 3, 11), "worker", false);
		add_sample(w, AT(2, 3, 12), 0x1000);
		perf_writer_exit(w, AT(2, 2, 13), 1);
		add_sample(w, AT(2, 2, 14), 0x2000);
		perf_writer_fork(w, AT(2, 2, 15), 1, 1);
		add_sample(w, AT(2, 2, 16), 0x1000);
		add_sample(w, AT(2, 2, 17), 0x2000);
		add_sample(w, AT(0, 0, 18), 0x2000);
		add_sample(w, AT(1, 9, 19), 0x1000);
		add_sample(w, AT(1, 3, 20), 0x1000);
		expect_samples(
			w,
			"sh:/sh ls:? ls:/sh worker:/ls ls:/lib sh:/late sh:? swapper:? ?:/late ?:/late ");
	}
}

Test(machine, a_made_up_fork_neither_wipes_nor_copies)
{
	for (int marked = 0; marked < 2; marked++) {
		struct perf_writer *w = start_capture(NULL, NULL);
		struct perf_origin at = AT(5, 5, marked ? 3 : 0);
		struct blob fork = { 0 };

		add_map(w, AT(1, 1, 0), 0x2000, "/init");
		perf_writer_comm(w, AT(5, 5, 0), "old", false);
		add_map(w, AT(5, 5, 0), 0x1000, "/old");
		blob_hex(&fork, "05000000 01000000 05000000 01000000 0000000000000000");
		perf_writer_record(w, PERF_RECORD_FORK, marked ? PERF_RECORD_MISC_FORK_EXEC : 0,
				   &fork, &at);
		blob_free(&fork);
		add_sample(w, AT(5, 5, 9), 0x1000);
		add_sample(w, AT(5, 5, 9), 0x2000);
		expect_samples(w, "old:/old old:? ");
	}
}

Test(machine, a_sample_before_any_name_has_none)
{
	struct perf_writer *w = start_capture(NULL, NULL);

	add_sample(w, AT(1, 1, 1), 0x1000);
	perf_writer_comm(w, AT(1, 1, 2), "late", true);
	perf_writer_close(w);
	expect_contains(run_ok("pdx events $SCRATCH/perf.data"), " :1 ");
}

Test(machine, data_mappings_and_guests_leave_code_alone)
{
	struct perf_writer *w = start_capture(NULL, NULL);
	struct perf_mmap data = { .start = 0,
				  .size = 0x9000,
				  .path = "/data",
				  .prot = 1,
				  .misc = PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA };

	add_map(w, AT(1, 1, 1), 0x1000, "/code");
	perf_writer_mmap(w, AT(1, 1, 2), &data);
	data.misc = PERF_RECORD_MISC_GUEST_USER;
	perf_writer_mmap(w, AT(1, 1, 3), &data);
	add_sample(w, AT(1, 1, 4), 0x1000);
	perf_writer_sample(
		w, AT(1, 1, 5),
		&(struct perf_sample){ .ip = 0x1000, .misc = PERF_RECORD_MISC_GUEST_USER });
	expect_samples(w, "?:/code ?:? ");
}

Test(machine, odd_kernel_ranges)
{
	static const struct perf_mmap kernels[] = {
		{ .start = KERNEL_TEXT, .size = 0x1000000, .file_offset = KERNEL_TEXT },
		{ .start = 0, .size = MODULES - 1, .file_offset = KERNEL_TEXT }, /* perf 3.x */
		{ .start = KERNEL_TEXT, .size = UINT64_MAX, .file_offset = KERNEL_TEXT },
		{ .start = 0, .size = 0 }, /* kptr_restrict */
	};

	for (size_t i = 0; i < PDX_COUNT(kernels); i++) {
		struct perf_writer *w = start_capture(NULL, NULL);
		struct perf_mmap kernel = kernels[i];

		kernel.path = "[kernel.kallsyms]_text";
		kernel.misc = PERF_RECORD_MISC_KERNEL;
		add_map(w, AT(-1, 0, 0), MODULES, "/m.ko");
		perf_writer_mmap(w, AT(-1, 0, 0), &kernel);
		add_sample(w, AT(1, 1, 1), KERNEL_TEXT + 16);
		add_sample(w, AT(1, 1, 2), MODULES + 16);
		add_sample(w, AT(1, 1, 3), 0x400000);
		expect_samples(w, "?:[kernel.kallsyms] ?:/m.ko ?:? ");
	}
}

static void add_ksymbol(struct perf_writer *w, uint64_t time, const char *name, unsigned flags)
{
	struct perf_origin at = AT(1, 1, time);
	struct blob body = { 0 };

	blob_int(&body, MODULES, 8);
	blob_int(&body, 64, 4);
	blob_int(&body, PERF_RECORD_KSYMBOL_TYPE_BPF, 2);
	blob_int(&body, flags, 2);
	blob_text(&body, name, 8);
	perf_writer_record(w, PERF_RECORD_KSYMBOL, 0, &body, &at);
	blob_free(&body);
}

Test(machine, kernel_symbols_come_and_go)
{
	struct perf_writer *w = start_capture(NULL, NULL);

	add_map(w, AT(-1, 0, 0), KERNEL_TEXT, "[kernel.kallsyms]_text");
	add_ksymbol(w, 1, "bpf_a", 0);
	add_ksymbol(w, 3, "bpf_a", PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
	add_ksymbol(w, 5, "bpf_b", 0);
	for (int time = 2; time < 7; time += 2)
		add_sample(w, AT(1, 1, time), MODULES + 63);
	expect_samples(w, "?:bpf_a ?:? ?:bpf_b ");
}

Test(machine, text_pokes_and_the_clock_are_kept)
{
	struct perf_writer *w = start_capture(
		&(struct perf_writer_options){ .compress = PERF_TOOL_COMPRESSED }, NULL);
	struct perf_origin at = AT(1, 1, 40);
	uint64_t time;

	perf_writer_words(w, PERF_TOOL_TIME_CONV, PERF_WORDS(1, 3, 1000), NULL);
	perf_writer_words(w, PERF_RECORD_TEXT_POKE, PERF_WORDS(KERNEL_TEXT, 0x05eb906600020002),
			  &at);
	perf_writer_close(w);

	struct reading *r = start_reading(NULL);

	read_addresses(r);
	cr_assert_eq(pdx_machine_text_poke_count(r->machine), 1);

	const struct pdx_text_poke *poke = pdx_machine_text_poke_at(r->machine, 0);

	cr_expect(poke->time == 40 && poke->address == KERNEL_TEXT && poke->new_size == 2);
	cr_expect_arr_eq(poke->old_bytes, "\x66\x90", 2);
	cr_expect_arr_eq(poke->new_bytes, "\xeb\x05", 2);
	cr_expect(pdx_machine_tsc_time(r->machine, 10, &time) && time == 1015);
	end_reading(r);
}

Test(machine, a_dso_is_one_version_of_a_file)
{
	static const struct {
		struct perf_mmap map;
		int pid;
		uint32_t dso; /* in the order of their first mapping */
		const char *build_id;
	} cases[] = {
		{ { .path = "/a", .inode = 1 }, 1, 0, "aa11" },
		{ { .path = "/a", .inode = 1 }, 2, 0, "aa11" },
		{ { .path = "/a", .build_id = "bb22" }, 3, 1, "bb22" },
		{ { .path = "/b", .inode = 1 }, 4, 2, "" },
		{ { .path = "/b", .inode = 2 }, 5, 3, "" },
		{ { .path = "//anon" }, 6, 4, "" },
		{ { .path = "//anon" }, 7, 5, "" },
		{ { .path = "[vdso]" }, 8, 6, "" }, /* low in memory, so not the 64-bit one */
	};
	struct perf_event_attr attr = perf_default_attr();

	attr.exclude_kernel = 1;

	struct perf_writer *w = start_capture(NULL, &attr);

	perf_writer_build_id(w, "/a", "aa11", PERF_RECORD_MISC_USER, -1);
	perf_writer_build_id(w, "/b", "dd44", PERF_RECORD_MISC_USER, -1);
	perf_writer_build_id(w, "/b", "ee55", PERF_RECORD_MISC_USER, -1);
	perf_writer_build_id(w, "[vdso]", "cc33", PERF_RECORD_MISC_USER, -1);
	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct perf_mmap map = cases[i].map;

		map.start = map.size = 0x1000;
		perf_writer_mmap(w, AT(cases[i].pid, cases[i].pid, 1), &map);
	}
	perf_writer_close(w);

	struct reading *r = start_reading(NULL);

	read_addresses(r);
	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		char text[PDX_BUILD_ID_TEXT_SIZE];
		struct pdx_mapping found;
		uint64_t until;

		cr_assert(pdx_machine_mapping(r->machine,
					      pdx_machine_task(r->machine, cases[i].pid, 1, &until),
					      0x1000, 1, &found));
		cr_expect_eq(found.dso->index, cases[i].dso, "case %zu", i);
		cr_expect_str_eq(pdx_build_id_text(&found.dso->build_id, text), cases[i].build_id,
				 "case %zu", i);
	}
	end_reading(r);
}

Test(machine, what_a_cpu_ran)
{
	static const struct {
		uint64_t time, until;
		int tid;
		const char *comm;
	} cases[] = {
		{ 5, 10, PDX_NO_ID, NULL }, { 10, 15, 1, "a" },
		{ 15, 30, 1, "b" },	    { 30, 40, 2, NULL },
		{ 45, 50, 0, "swapper" },   { PDX_NO_TIME, UINT64_MAX, 1, "b" },
	};
	struct perf_event_attr attr = tracepoint_attr(SCHED_SWITCH_ID);
	struct perf_writer *w = start_capture(NULL, &attr);

	add_tracing_data(w, NULL);
	perf_writer_comm(w, AT(1, 1, 1), "a", true);
	perf_writer_itrace_start(w, AT(1, 1, 10));
	perf_writer_comm(w, AT(1, 1, 15), "b", true);
	perf_writer_switch(w, AT(1, 1, 20), PERF_RECORD_MISC_SWITCH_OUT);
	perf_writer_switch(w, AT(2, 2, 30), 0);
	perf_writer_switch_cpu_wide(w, AT(2, 2, 40), PERF_RECORD_MISC_SWITCH_OUT, 0, 0);
	add_sched_switch(w, AT(0, 0, 50), 0, 1);
	perf_writer_close(w);

	struct reading *r = start_reading(NULL);

	read_addresses(r);
	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		uint64_t until;
		const struct pdx_task *task =
			pdx_machine_task_on_cpu(r->machine, 0, cases[i].time, &until);

		cr_expect(task->tid == cases[i].tid && until == cases[i].until, "case %zu", i);
		cr_expect_str_eq(task->comm ? task->comm : "", cases[i].comm ? cases[i].comm : "",
				 "case %zu", i);
	}
	end_reading(r);
}

/* Copying mappings at each fork would take a billion of them. */
Test(machine, many_processes_with_many_mappings)
{
	enum { MAPPINGS = 100000, PROCESSES = 10000, CPUS = 256 };
	struct perf_writer *w = start_capture(NULL, NULL);
	uint64_t right = 0;

	for (uint64_t i = MAPPINGS; i; i--)
		perf_writer_mmap(
			w, AT(1, 1, 1),
			&(struct perf_mmap){
				.start = i << 13, .size = 4096, .file_offset = i, .path = "/lib" });
	for (int i = 2; i < 2 + PROCESSES; i++) {
		perf_writer_fork(w, AT(i, i, i), 1, 1);
		add_sample(w,
			   (struct perf_origin){ .pid = i, .tid = i, .time = i, .cpu = i % CPUS },
			   (uint64_t)i * 9 << 13);
	}
	perf_writer_close(w);

	struct reading *r = start_reading(NULL);
	struct pdx_mapping found;

	for (const struct pdx_record *s; (s = next_sample(r));)
		right += pdx_machine_mapping(r->machine, pdx_machine_sample_task(r->machine, s),
					     s->ip, s->moment, &found) &&
			 found.file_offset == (uint64_t)s->pid * 9;
	cr_expect_eq(right, PROCESSES);
	end_reading(r);
}
