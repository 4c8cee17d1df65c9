#include "base/error.h"
#include "support/marks.h"
#include "support/perf_writer.h"
#include "support/run.h"
#include "support/small_run.h"

#define HERE "set -e -o pipefail; cd $SCRATCH; "
#define BATCH "pdx batch --symfs symfs -o out "
#define TOTALS "pdx merge out -o all; pdx mix all --by capture --format csv | cut -d, -f1,2"

static void record(void)
{
	write_small_run("runs/a/b/perf.data", (struct small_run){ .hot = 30 });
	write_small_run("runs/a_b/perf.data", (struct small_run){ .hot = 20 });
	write_small_run("runs/odd name", (struct small_run){ .hot = 10 });
	write_scratch_text("runs/README", "no capture\n");
}

TestSuite(batch, .init = record);

Test(batch, finds_each_capture_once_whatever_it_is_called)
{
	write_small_run("runs/threads/data", (struct small_run){ .hot = 5 });
	write_small_run("runs/packed", (struct small_run){ .hot = 4 });
	write_small_run("perf.data", (struct small_run){ .hot = 3 });
	cr_expect_str_eq(
		run_ok(HERE "mkdir runs/threads/kcore_dir; gzip runs/packed; ln -s .. runs/loop; "
			    "pdx pack -q --symfs symfs -o runs/bundle; gzip -k runs/README; " BATCH
			    "./runs// runs/a_b/perf.data; " TOTALS),
		"6 captures: 6 saved, 0 already current, 0 failed\n"
		"capture,count\nruns/a/b/perf.data,30\nruns/a_b/perf.data,20\n"
		"runs/odd name,10\nruns/threads,5\nruns/packed.gz,4\nruns/bundle,3\n");
}

Test(batch, a_bad_capture_is_named_and_the_others_finish)
{
	write_scratch_text("runs/bad/perf.data", "junk");

	struct run result = run(HERE BATCH "runs absent");

	cr_expect_eq(result.status, 1);
	cr_expect_str_eq(result.out, "failed: absent\nfailed: runs/bad/perf.data\n"
				     "5 captures: 3 saved, 0 already current, 2 failed\n");
	expect_contains(result.err, "error: runs/bad/perf.data: ");
	expect_contains(result.err, "[5/5] ");
	cr_expect_str_eq(run_ok(HERE "ls -A out | wc -l"), "3\n");
}

Test(batch, resuming_redoes_only_what_changed)
{
	static const struct {
		const char *before, *options;
		int saved;
	} steps[] = {
		{ "true", "", 3 },
		{ "true", "-j 1", 0 },
		{ "rm out/*odd*", "", 1 },
		{ "truncate -s 50 out/*odd*", "", 1 },
		{ "cp runs/a_b/perf.data runs/a/b", "", 1 },
		{ "true", "--force", 3 },
		{ "true", "--symbols hot", 3 },
		{ "true", "--symbols hot", 0 },
	};

	for (size_t i = 0; i < sizeof(steps) / sizeof(steps[0]); i++)
		cr_expect_str_eq(
			run_ok(HERE "%s; " BATCH "runs %s", steps[i].before, steps[i].options),
			formatted("3 captures: %d saved, %d already current, 0 failed\n",
				  steps[i].saved, 3 - steps[i].saved),
			"step %zu", i);
	expect_contains(run_ok(HERE TOTALS), "runs/a/b/perf.data,20\n");
}

static const char *summary(int saved, int current)
{
	return formatted("%d captures: %d saved, %d already current, 0 failed\n", saved + current,
			 saved, current);
}

#define SYMBOLS "pdx merge out -o all; pdx mix all --by symbol --format csv | cut -d, -f1,2"

Test(batch, resuming_redoes_a_profile_whose_binary_has_turned_up)
{
	static const struct {
		const char *before;
		int saved;
		const char *symbol;
	} steps[] = {
		{ "mv symfs/opt/demo/app .", 4, "[unknown],60" },
		{ "true", 0, "[unknown],60" },
		{ "cp symfs/opt/demo/new/app symfs/opt/demo", 3, "[unknown],60" },
		{ "true", 0, "[unknown],60" },
		{ "strip app -o symfs/opt/demo/app", 3, "[unknown],60" },
		{ "mkdir -p symfs/usr/lib/debug/opt/demo; cp app symfs/usr/lib/debug/opt/demo/app.debug",
		  3, "hot,60" },
		{ "true", 0, "hot,60" },
		{ "rm -r symfs", 0, "hot,60" },
	};

	write_small_run("runs/other", (struct small_run){ .cold = 1, .rebuilt = true });
	for (size_t i = 0; i < PDX_COUNT(steps); i++) {
		cr_expect_str_eq(run_ok(HERE "%s; " BATCH "runs", steps[i].before),
				 summary(steps[i].saved, 4 - steps[i].saved), "step %zu", i);
		expect_contains(run_ok(HERE SYMBOLS), steps[i].symbol);
	}
}

static void write_jitdump(const char *name)
{
	const uint32_t header[] = { 0x4a695444, 1, 40, 62, 0, 9, 0, 0, 0, 0 };
	const uint32_t load[] = { 0, 16 + 40 + 16, 500, 0 };
	const uint64_t place[] = { 0, 0x7000, 0x7000, 9, 1 };
	struct blob dump = { 0 };

	blob_add(&dump, header, sizeof(header));
	blob_add(&dump, load, sizeof(load));
	blob_add(&dump, place, sizeof(place));
	blob_add(&dump, "dumped\0\x90\x90\x90\x90\x90\x90\x90\x90\x90", 16);
	write_scratch(name, dump.data, dump.size);
	blob_free(&dump);
}

Test(batch, resuming_notices_a_perf_map_and_a_jitdump_file)
{
	struct perf_writer *writer = perf_writer_open(scratch("runs/jit"), NULL);
	struct perf_origin at = { .pid = 9, .tid = 9, .time = 1000 };

	perf_writer_event(writer, "cycles", NULL);
	perf_writer_mmap(writer, at,
			 &(struct perf_mmap){ .start = 0x7000, .size = 0x1000, .path = "//anon" });
	perf_writer_mmap(
		writer, at,
		&(struct perf_mmap){ .start = 0x9000, .size = 0x1000, .path = "/run/jit-9.dump" });
	perf_writer_sample(writer, at, &(struct perf_sample){ .ip = 0x7004, .period = 1 });
	perf_writer_close(writer);
	run_ok(HERE BATCH "runs");
	write_scratch_text("symfs/tmp/perf-9.map", "7000 10 compiled\n");
	cr_expect_str_eq(run_ok(HERE BATCH "runs"), summary(1, 3));
	expect_contains(run_ok(HERE SYMBOLS), "compiled,1");
	cr_expect_str_eq(run_ok(HERE BATCH "runs"), summary(0, 4));
	write_jitdump("symfs/run/jit-9.dump");
	cr_expect_str_eq(run_ok(HERE BATCH "runs"), summary(1, 3));
	expect_contains(run_ok(HERE SYMBOLS), "dumped,1");
	cr_expect_str_eq(run_ok(HERE BATCH "runs"), summary(0, 4));
}

Test(batch, resuming_notices_a_dwp_package)
{
	write_scratch_text(
		"a.c", MARK_DEFINITION
		"static inline __attribute__((always_inline)) void leaf(void) { MARK(leaf); }\n"
		"int main(void) { leaf(); }\n");
	run_ok(HERE
	       "gcc -O1 -no-pie -gdwarf-4 -gsplit-dwarf -o a a.c; dwp -o later *.dwo; rm *.dwo");
	marks_capture(scratch("perf.data"), scratch("a"), "leaf");
	expect_contains(run(HERE "pdx batch perf.data -o out; pdx lines out/*").err,
			".dwo was not found");
	cr_expect_str_eq(run_ok(HERE "mv later a.dwp; pdx batch perf.data -o out"),
			 "1 capture: 1 saved, 0 already current, 0 failed\n");
	expect_contains(run_ok(HERE "pdx mix --by inline out/*"), "leaf");
}

Test(batch, resuming_never_replaces_a_profile_by_one_that_knows_less)
{
	write_small_run("other", (struct small_run){ .hot = 1, .rebuilt = true });

	struct run result =
		run(HERE BATCH "runs >/dev/null 2>&1; cp -r out earlier; "
			       "cp symfs/opt/demo/new/app symfs/opt/demo; " BATCH "runs");

	cr_expect_str_eq(result.out, summary(0, 3));
	expect_contains(result.err, "less is found of /opt/demo/app");
	run_ok(HERE "diff -r out earlier");
}

Test(batch, the_size_of_the_cache_changes_no_profile)
{
	write_small_run("runs/b", (struct small_run){ .hot = 25, .rebuilt = true });
	run_ok(HERE BATCH "runs -j1; mv out ample; " BATCH "runs -j1 --cache 0; diff -r out ample");
}

/* A sanitizer cannot start under a limit on the address space. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define CAPPED "(ulimit -v 1000000; " BATCH "runs -j1 --cache 9999)"

Test(batch, a_capture_that_runs_out_of_memory_fails_and_saves_nothing)
{
	write_small_run("runs/huge", (struct small_run){ .hot = 99, .rebuilt = true });

	struct run result = run(HERE "truncate -s 2G symfs/opt/demo/new/app; " CAPPED);

	cr_expect_eq(result.status, 1);
	cr_expect_str_eq(result.out,
			 "failed: runs/huge\n4 captures: 3 saved, 0 already current, 1 failed\n");
	expect_contains(result.err, "out of memory");
	cr_expect_str_eq(run_ok(HERE "ls -A out | wc -l"), "3\n");
	cr_expect_str_eq(run_ok(HERE BATCH "runs"), summary(1, 3));
}

Test(batch, cached_binaries_make_way_when_memory_runs_out)
{
	write_small_run("new", (struct small_run){ .hot = 99, .rebuilt = true });
	cr_expect_str_eq(run_ok(HERE "rm -r runs/a*; mv new runs; "
				     "truncate -s 600M symfs/opt/demo/{,new/}app; " CAPPED),
			 summary(2, 0));
}
#endif

Test(batch, a_failed_write_leaves_nothing_and_harms_nothing)
{
	struct run full = run(HERE "(ulimit -f 0; " BATCH "runs 2>&1) | cat");

	cr_expect_eq(full.status, 1);
	expect_contains(full.out, "3 failed");
	cr_expect_str_eq(run_ok(HERE "ls -A out"), "");
	run_ok(HERE BATCH "runs; cp -r out earlier");
	expect_contains(run(HERE "(ulimit -f 0; " BATCH "--force runs 2>&1) | cat").out,
			"left from an earlier run");
	run_ok(HERE "diff -r out earlier");
}

Test(batch, strict_fails_a_partial_capture)
{
	cr_expect_eq(run(HERE "rm -r symfs/opt; " BATCH "runs").status, 0);
	expect_contains(run(HERE BATCH "--strict runs").out, "3 failed");
}

Test(batch, shards_cover_every_capture_once_in_any_order_of_inputs)
{
	const char *counts = run_ok(
		HERE "mkdir many; for i in $(seq 40); do cp runs/odd* many/$i; done; "
		     "part() { " BATCH
		     "--format csv --shard \"$@\" | cut -d, -f1,2 | tail -n +2; }; "
		     "for i in 1 2 3; do part $i/3 many >part$i; test -s part$i; done; "
		     "cut -d, -f1 part? | uniq -c | tr -d ' '; rm -r out; "
		     "part 2/3 $(ls -r ./many/*) | cmp - part2; part 0/3 many | cmp - part3");

	cr_expect_str_eq(counts, "40saved\n");
}

Test(batch, wrong_usage)
{
	static const char *const arguments[] = { "runs",
						 "-o out",
						 "- -o out",
						 "runs -o out --shard 4/3",
						 "runs -o out --shard 0/0",
						 "runs -o out --shard 1" };

	for (size_t i = 0; i < sizeof(arguments) / sizeof(arguments[0]); i++)
		cr_expect_eq(run(HERE "pdx batch %s", arguments[i]).status, 2, "%s", arguments[i]);
	expect_contains(run(HERE BATCH "symfs").err, "found no capture");
	cr_expect_eq(run(HERE "pdx batch runs -o runs/README").status, 1);
}
