/* pdx mix on captures whose every sample the test chose. */
#include "base/error.h"
#include "support/elf_writer.h"
#include "support/perf_writer.h"
#include "support/run.h"

#define BUILD_ID "00112233445566778899aabbccddeeff00112233"
#define SECOND UINT64_C(1000000000)

enum {
	MAIN = 0x401000, /* nop; call work; call main; ret */
	AFTER_WORK = MAIN + 6,
	AFTER_MAIN = MAIN + 11,
	INSERT = MAIN + 12, /* work: vinserti128 ymm0, ymm0, xmm1, 1 */
	COPY = INSERT + 6,  /* rep movsb */
	WIDE = COPY + 2,    /* vaddps zmm0, zmm0, zmm0 */
	GONE = 0x501000,    /* in a binary that is nowhere */
	UNMAPPED = 0x901000,
};

static const uint8_t code[] = {
	0x90, 0xe8, 0x06, 0x00, 0x00, 0x00, 0xe8, 0xf5, 0xff, 0xff, 0xff, 0xc3, 0xc4,
	0xe3, 0x7d, 0x38, 0xc1, 0x01, 0xf3, 0xa4, 0x62, 0xf1, 0x7c, 0x48, 0x58, 0xc0,
};

static const struct perf_origin first = { .pid = 7, .tid = 7, .time = SECOND };

static void write_program(const char *build_id)
{
	static const struct elf_symbol symbols[] = {
		{ .name = "main", .address = MAIN, .size = INSERT - MAIN },
		{ .name = "work", .address = INSERT, .size = MAIN + sizeof(code) - INSERT },
	};

	elf_write(scratch("root/opt/demo/a"), &(struct elf_spec){ .code = code,
								  .code_size = sizeof(code),
								  .symbols = symbols,
								  .symbol_count = 2,
								  .build_id = build_id });
}

static void map(struct perf_writer *w, struct perf_origin at, uint64_t start, const char *path)
{
	perf_writer_mmap(w, at,
			 &(struct perf_mmap){ start, 0x1000, ELF_CODE_PAGE, path,
					      .build_id = start == MAIN ? BUILD_ID : NULL });
}

/* Events 0 to 2 are called idle, cycles and the name given. */
static struct perf_writer *start(const char *comm, const char *third_event, const char *arch)
{
	struct perf_writer *w = perf_writer_open(
		scratch("perf.data"), &(struct perf_writer_options){ .cpus = 2, .arch = arch });
	struct perf_event_attr attr = perf_default_attr();

	attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	write_program(BUILD_ID);
	perf_writer_event(w, "idle", &attr);
	perf_writer_event(w, "cycles", &attr);
	perf_writer_event(w, third_event, &attr);
	perf_writer_comm(w, first, comm, true);
	map(w, first, MAIN, "/opt/demo/a");
	map(w, first, GONE, "/opt/demo/gone");
	return w;
}

static void sample(struct perf_writer *w, int tid, unsigned cpu, uint64_t second, uint64_t ip,
		   uint64_t period)
{
	perf_writer_sample(w, (struct perf_origin){ 7, tid, second * SECOND, cpu, .event = 1 },
			   &(struct perf_sample){ .ip = ip, .period = period });
}

/* Six samples of cycles that weigh 100, after one of another event. Thread 8 has no name. */
static void write_usual(const char *comm, const char *third_event)
{
	struct perf_writer *w = start(comm, third_event, NULL);

	perf_writer_sample(w, (struct perf_origin){ 7, 7, 2 * SECOND, .event = 2 },
			   &(struct perf_sample){ .ip = MAIN, .period = 1000 });
	sample(w, 7, 0, 3, INSERT, 10);
	sample(w, 7, 1, 4, INSERT, 10);
	sample(w, 7, 0, 5, COPY, 50);
	sample(w, 8, 1, 6, WIDE, 20);
	sample(w, 7, 0, 7, GONE, 5);
	sample(w, 7, 0, 8, UNMAPPED, 5);
	perf_writer_close(w);
}

static struct run mix(const char *options)
{
	return run("cd $SCRATCH && pdx mix --symfs root %s", options);
}

struct csv_case {
	const char *options, *rows;
};

static void expect_rows(const struct csv_case *cases, size_t count, const char *input)
{
	for (size_t i = 0; i < count; i++) {
		struct run got = mix(formatted("--format csv %s %s", cases[i].options, input));

		cr_assert_eq(got.status, 0, "%s: %s", cases[i].options, got.err);
		cr_expect_str_eq(strchr(got.out, '\n') + 1, cases[i].rows, "%s gives:\n%s",
				 cases[i].options, got.out);
	}
}

static const struct csv_case timeless_cases[] = {
	{ "", "rep movsb,1,50,0.5\nvinserti128,2,20,0.2\nvaddps,1,20,0.2\n[unknown],2,10,0.1\n" },
	{ "--top 1", "rep movsb,1,50,0.5\n" },
	{ "--by width", "none,1,50,0.5\nymm,2,20,0.2\nzmm,1,20,0.2\n[unknown],2,10,0.1\n" },
	{ "--by level", "v1,1,50,0.5\nv3,2,20,0.2\nv4,1,20,0.2\n[unknown],2,10,0.1\n" },
	{ "--by address",
	  "0x401012,1,50,0.5\n0x40100c,2,20,0.2\n0x401014,1,20,0.2\n[unknown],2,10,0.1\n" },
	{ "--by dso,symbol",
	  "/opt/demo/a,work,4,90,0.9\n/opt/demo/gone,[unknown],1,5,0.05\n[unknown],[unknown],1,5,0.05\n" },
	{ "--by buildid", BUILD_ID ",4,90,0.9\n[unknown],2,10,0.1\n" },
	{ "--by comm,pid --by tid", "demo,7,7,5,80,0.8\n:8,7,8,1,20,0.2\n" },
	{ "--by cpu", "0,4,70,0.7\n1,2,30,0.3\n" },
	{ "--by file,line,inline", "[unknown],[unknown],[unknown],6,100,1\n" },
	{ "--by event", "cycles,6,100,1\nfaults,1,1000,1\n" },
	{ "--event faults", "nop,1,1000,1\n" },
	{ "--by pid --event faults,cycles", "cycles,7,6,100,1\nfaults,7,1,1000,1\n" },
	{ "--tid 8", "vaddps,1,20,1\n" },
	{ "--comms :8", "vaddps,1,20,1\n" },
	{ "--pid 8", "" },
	{ "--by pid --cpu 1", "7,2,30,1\n" },
	{ "--by pid --dsos gone", "7,1,5,1\n" },
	{ "--by pid --dsos /opt/demo/a", "7,4,90,1\n" },
	{ "--by pid --symbols work", "7,4,90,1\n" },
	{ "--by pid --symbols '[unknown]'", "7,2,10,1\n" },
};

Test(mix, keys_and_filters)
{
	static const struct csv_case timed[] = {
		{ "--by pid --time 4,5.5", "7,2,60,1\n" },
		{ "--by pid --time 60%-100%", "7,3,30,1\n" },
	};

	write_usual("demo", "faults");
	expect_rows(timeless_cases, PDX_COUNT(timeless_cases), "");
	expect_rows(timed, PDX_COUNT(timed), "");
	expect_contains(mix("--format csv --by dso,symbol").out, "dso,symbol,count,weight,share\n");
}

Test(mix, a_saved_profile_gives_the_same)
{
	write_usual("demo", "faults");
	run_ok("cd $SCRATCH && pdx batch --symfs root perf.data -o saved && rm -r root/opt");
	expect_rows(timeless_cases, PDX_COUNT(timeless_cases), "saved/*.pdx");
	expect_contains(mix("saved/*.pdx").err, "/opt/demo/gone");
	expect_contains(mix("--time 1,2 saved/*.pdx").err, "--time needs times");
	expect_contains(mix("--children saved/*.pdx").err, "--children needs call stacks");
}

Test(mix, events_of_one_name_stay_apart)
{
	static const struct csv_case cases[] = { { "--by event",
						   "cycles,6,100,1\ncycles#2,1,1000,1\n" } };

	write_usual("demo", "cycles");
	expect_rows(cases, PDX_COUNT(cases), "");
}

Test(mix, text_and_json_name_the_event)
{
	write_usual("demo", "faults");

	struct run text = mix("--top 2");

	expect_contains(text.out, "6 samples of cycles\n");
	expect_contains(text.out, "50.00% ████████████████      1  rep movsb\n");
	expect_contains(text.out, "2 more rows with 30.00%");
	expect_contains(text.err, "showing the event cycles, and not faults");
	expect_contains(mix("--format json --top 1").out, "\"total\": 6,");
	expect_contains(mix("--format json").out,
			"{\"mnemonic\": \"vaddps\", \"count\": 1, \"weight\": 20, \"share\": 0.2}");
}

Test(mix, folded_tags_vector_registers)
{
	write_usual("a b;c", "faults");
	cr_expect_str_eq(mix("--format folded").out, "a b:c;[unknown] 2\n"
						     "a b:c;vinserti128;AVX128,AVX256 2\n"
						     ":8;vaddps;AVX512 1\n"
						     "a b:c;rep movsb 1\n");
	cr_expect_str_eq(mix("--format folded --by pid,symbol").out, "7;work 4\n7;[unknown] 2\n");
	expect_contains(mix("--format svg").out, "<title>AVX512 (20 events, 20.00%)</title>");
	expect_contains(mix("--format svg --metrics count").out, "AVX512 (1 sample, 16.67%)");
}

Test(mix, names_stay_text)
{
	write_usual("=<\033\xff", "\033[2J");
	expect_contains(mix("--by comm --format csv").out, "\n'=<\\x1b\\xff,");
	expect_contains(mix("--format svg").out, "=&lt;\\x1b\\xff");
	expect_lacks(mix("--by event,comm").out, "\033");
	expect_lacks(mix("--by comm").err, "\033");
	expect_lacks(run_ok("cd $SCRATCH && pdx analyze --symfs root 2>&1"), "\033");
}

Test(mix, a_gap_is_a_loss_only_for_the_keys_it_touches)
{
	write_usual("demo", "faults");
	expect_contains(
		mix("").err,
		"5.0% of the weighted samples are [unknown], in /opt/demo/gone: not found; ");
	expect_contains(mix("").err,
			"5.0% of the weighted samples are [unknown]: the capture has no mapping");
	cr_expect_eq(mix("--strict").status, 1);
	cr_expect_eq(mix("--strict --by comm").status, 0);
	cr_expect_eq(mix("--strict --dsos a").status, 0);
	expect_lacks(mix("--dsos a").err, "gone");
	cr_expect_eq(mix("--strict --dsos a --by line").status, 1);
}

Test(mix, another_build_is_refused_by_name)
{
	write_usual("demo", "faults");
	write_program("ffffffffffffffffffffffffffffffffffffffff");

	struct run got = mix("--format csv --by symbol");

	cr_expect_str_eq(got.out, "symbol,count,weight,share\n[unknown],6,100,1\n");
	expect_contains(got.err,
			"90.0% of the weighted samples are [unknown], in /opt/demo/a: refused");
}

Test(mix, many_missing_binaries_are_summed_up)
{
	struct perf_writer *w = start("demo", "faults", NULL);

	/* Each replaces the last at the same address. */
	for (uint64_t i = 1; i <= 10; i++) {
		map(w, (struct perf_origin){ 7, 7, .time = 2 * i * SECOND }, GONE,
		    formatted("/lib/%d.so", (int)i));
		for (uint64_t n = 0; n < i; n++)
			sample(w, 7, 0, 2 * i + 1, GONE, 1);
	}
	perf_writer_close(w);
	expect_contains(mix("").err, "18.2% of the samples are [unknown], in /lib/10.so");
	expect_contains(mix("").err, "6 more such problems");
	expect_lacks(mix("").err, "/lib/1.so");
	expect_contains(mix("-v").err, "1.8% of the samples are [unknown], in /lib/1.so");
}

Test(mix, another_architecture_is_explained)
{
	struct perf_writer *w = start("demo", "faults", "riscv64");

	sample(w, 7, 0, 2, GONE, 1);
	perf_writer_close(w);
	expect_contains(mix("").err, "pdx decodes x86 and arm64, and this was recorded on riscv64");
	cr_expect_eq(run("cd $SCRATCH && pdx analyze").status, 0);
}

Test(mix, weights_do_not_wrap)
{
	static const struct csv_case cases[] = { { "", "nop,2,18446744073709551615,1\n" } };
	struct perf_writer *w = start("demo", "faults", NULL);

	sample(w, 7, 0, 2, MAIN, UINT64_MAX - 1);
	sample(w, 7, 0, 3, MAIN, 5);
	perf_writer_close(w);
	expect_rows(cases, PDX_COUNT(cases), "");
}

Test(mix, children_are_charged_once_and_at_the_call)
{
	static const struct csv_case cases[] = {
		{ "--children",
		  "main,3,4,1,1,1,0.25\nwork,2,3,0.75,1,1,0.25\n[unknown],1,2,0.5,1,2,0.5\n" },
		{ "--children --by address,mnemonic --where symbol=work",
		  "0x401001,call,1,1,1,0,0,0\n0x401006,call,1,1,1,0,0,0\n0x401012,rep movsb,1,1,1,1,1,1\n" },
	};
	const uint64_t user = PERF_CONTEXT_USER, kernel = PERF_CONTEXT_KERNEL,
		       inside = ~0xffffffULL;
	const struct perf_sample samples[] = {
		{ .ip = MAIN, .period = 1, .callchain = PERF_WORDS(user, MAIN, AFTER_MAIN) },
		{ .ip = COPY,
		  .period = 1,
		  .callchain = PERF_WORDS(user, COPY, AFTER_WORK, AFTER_MAIN, AFTER_MAIN) },
		/* Interrupted at the first byte of work: that is no return address. */
		{ .ip = inside,
		  .period = 2,
		  .callchain = PERF_WORDS(kernel, inside, user, INSERT, AFTER_WORK) },
	};
	struct perf_writer *w = start("demo", "faults", NULL);

	for (size_t i = 0; i < PDX_COUNT(samples); i++)
		perf_writer_sample(w, (struct perf_origin){ 7, 7, 2 * SECOND, .event = 1 },
				   &samples[i]);
	perf_writer_close(w);
	expect_rows(cases, PDX_COUNT(cases), "");
}

Test(mix, mistakes_are_explained)
{
	static const struct {
		const char *options;
		int status;
		const char *message;
	} cases[] = {
		{ "--by opcode", 2, "'opcode' is not a key; the keys are capture event" },
		{ "--by pid,", 2, "'' is not a key" },
		{ "--by pid,pid", 2, "given twice" },
		{ "--children --format svg", 2, "pdx export" },
		{ "--event misses", 1, "no samples of the event 'misses'; it has cycles, faults" },
		{ "--comms nobody", 0, "the filters select nothing" },
		{ "--time 900,901", 0, "whose times run from" },
		{ "--buildid-dir nowhere", 0, "--buildid-dir nowhere cannot be read" },
		{ "--debuginfod", 0, "set DEBUGINFOD_URLS" },
	};

	unsetenv("DEBUGINFOD_URLS");
	write_usual("demo", "faults");
	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct run got = mix(cases[i].options);

		cr_expect_eq(got.status, cases[i].status, "%s", cases[i].options);
		expect_contains(got.err, cases[i].message);
	}
}

Test(mix, the_cores_of_a_hybrid_cpu_stay_apart)
{
	static const struct csv_case cases[] = {
		{ "--by symbol", "main,1,10,1\n" },
		{ "--by symbol --event cycles",
		  "cpu_core/cycles/,main,1,10,1\ncpu_atom/cycles/,work,1,30,1\n" },
		{ "--by symbol --event cpu_atom/cycles/", "work,1,30,1\n" },
	};
	struct perf_writer *w = perf_writer_open(scratch("perf.data"), NULL);

	write_program(BUILD_ID);
	perf_writer_event(w, "cpu_core/cycles/", NULL);
	perf_writer_event(w, "cpu_atom/cycles/", NULL);
	map(w, first, MAIN, "/opt/demo/a");
	perf_writer_sample(w, (struct perf_origin){ 7, 7, 2 * SECOND, .event = 0 },
			   &(struct perf_sample){ .ip = MAIN, .period = 10 });
	perf_writer_sample(w, (struct perf_origin){ 7, 7, 3 * SECOND, .event = 1 },
			   &(struct perf_sample){ .ip = INSERT, .period = 30 });
	perf_writer_close(w);
	expect_rows(cases, PDX_COUNT(cases), "");
	expect_contains(mix("").err, "and not cpu_atom/cycles/");
}

Test(mix, a_capture_without_samples_is_an_empty_result)
{
	perf_writer_close(start("demo", "faults", NULL));
	cr_expect_str_eq(mix("--format csv").out, "mnemonic,count,weight,share\n");
	expect_contains(mix("").err, "holds no samples");
	cr_expect_eq(mix("--format svg").status, 0);
}

Test(mix, ten_thousand_processes_on_256_cpus)
{
	enum { PROCESSES = 10000, CPUS = 256, ROUNDS = 3 };
	struct perf_writer *w = start("demo", "faults", NULL);
	struct perf_origin at = { .time = 2 * SECOND, .event = 1 };

	for (int i = 0; i < ROUNDS * PROCESSES; i++, at.time++) {
		at.pid = at.tid = 100 + i % PROCESSES;
		at.cpu = (unsigned)i % CPUS;
		if (i < PROCESSES)
			perf_writer_fork(w, at, 7, 7);
		perf_writer_sample(
			w, at, &(struct perf_sample){ .ip = COPY, .period = UINT64_C(1) << 32 });
	}
	perf_writer_close(w);
	cr_expect_str_eq(
		mix("--by pid,symbol --format csv | cut -d, -f2- | uniq -c | tail -n +2").out,
		"  10000 work,3,12884901888,0.0001\n");
	cr_expect_str_eq(mix("--by cpu --format csv | tail -n +2 | wc -l").out, "256\n");
}
