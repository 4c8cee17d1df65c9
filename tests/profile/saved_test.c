#include "profile/store/saved.h"

#include "profile/store/format.h"
#include "support/run.h"
#include "support/small_run.h"

#define HERE "set -e -o pipefail; DATA=$PWD/test-data; cd $SCRATCH; "
#define VERSION_1 "test-data/profile/version-1.pdx"
#define VERSION_2 "test-data/profile/version-2.pdx"
#define SITE_KEYS \
	"dso,buildid,symbol,address,file,line,inline,insn,mnemonic,category,isa,width,vectors,level"

Test(saved, every_key_survives)
{
	static const char *const views[] = { ("mix --by capture,event,comm,pid,tid,cpu," SITE_KEYS),
					     "mix --by function,outer_file,outer_line",
					     "mix --by cpu,address --metrics calls,executed",
					     "mix --cpu 1 --symbols step_wave", "lines" };

	run_ok(HERE "pdx batch $DATA/pt/ripple.data --symfs $DATA/pt/symfs -o out");
	for (size_t i = 0; i < PDX_COUNT(views); i++)
		cr_expect_str_eq(
			run_ok(HERE "pdx %s --format csv out/*.pdx", views[i]),
			run_ok(HERE
			       "pdx %s --format csv $DATA/pt/ripple.data --symfs $DATA/pt/symfs",
			       views[i]));
}

static void expect_true_counts(const char *path, int times)
{
	cr_expect_str_eq(
		run_ok("pdx mix %s --by address --format csv | "
		       "awk -F, 'NR > 1 { print $1, $2 }' | sort",
		       path),
		run_ok("awk 'NR > 1 { print $1, %d * $2 }' test-data/profile/version-1.tsv | sort",
		       times));
}

static void expect_ripple(const char *path, int times)
{
	expect_true_counts(path, times);
	expect_contains(run_ok("pdx mix %s --by capture,symbol,file,isa --format csv", path),
			"ripple.data,step_wave,/opt/demo/src/ripple.c,");
}

Test(saved, every_version_stays_readable)
{
	for (int version = 1; version <= PDX_SAVED_VERSION; version++) {
		const char *path = formatted("test-data/profile/version-%d.pdx", version);

		cr_expect_eq(read_whole(path, NULL)[PDX_SAVED_MAGIC_SIZE], version);
		expect_ripple(path, 1);
	}
}

Test(saved, versions_merge_but_calls_need_the_edges_of_all)
{
	const char *const lacking[] = { VERSION_1, scratch("both.pdx") };

	run_ok("pdx merge " VERSION_1 " " VERSION_2 " -o $SCRATCH/both.pdx");
	expect_ripple(scratch("both.pdx"), 2);
	for (size_t i = 0; i < PDX_COUNT(lacking); i++) {
		struct run result = run("pdx mix --metrics calls %s", lacking[i]);

		cr_expect_eq(result.status, 1, "%s", lacking[i]);
		expect_contains(result.err, "needs edges");
		expect_contains(result.err, "pdx batch --force");
	}
}

Test(saved, what_needs_the_capture_is_refused)
{
	static const char *const commands[] = { "mix --time 0%-10%", "mix --children",
						"annotate step_wave" };

	for (size_t i = 0; i < PDX_COUNT(commands); i++) {
		struct run result = run("pdx %s " VERSION_1, commands[i]);

		cr_expect_eq(result.status, 1, "%s", commands[i]);
		expect_contains(result.err, "saved profile");
	}
}

Test(saved, losses_are_remembered)
{
	write_small_run("whole", (struct small_run){ .hot = 100, .pipe = true });

	struct run result =
		run(HERE "head -c -20 whole >cut; pdx batch cut --symfs symfs -o out 2>/dev/null; "
			 "pdx merge out -o all.pdx; pdx mix --strict all.pdx");

	cr_expect_eq(result.status, 1);
	expect_contains(result.err, "warning: cut");
}

Test(saved, merging_gives_the_same_bytes_in_any_order_and_grouping)
{
	write_small_run("a", (struct small_run){ .hot = 3, .cold = 1 });
	write_small_run("b", (struct small_run){ .hot = 20, .cold = 30, .rebuilt = true });
	write_small_run("c", (struct small_run){ .hot = 100, .event = "branches" });
	run_ok(HERE
	       "cp $DATA/profile/version-1.pdx d.pdx; "
	       "for x in a b c; do pdx batch $x --symfs symfs -o $x.d; mv $x.d/* $x.pdx; done; "
	       "pdx merge a.pdx b.pdx c.pdx d.pdx -o all; pdx merge d.pdx c.pdx b.pdx a.pdx -o - | cmp - all; "
	       "pdx merge c.pdx a.pdx -o ca; pdx merge d.pdx b.pdx -o db; pdx merge db ca -o - | cmp - all; "
	       "pdx merge all -o - | cmp - all");
	cr_expect_str_eq(
		run_ok(HERE
		       "pdx mix all --event cycles --by capture,buildid,symbol --format csv | cut -d, -f1-5"),
		"capture,buildid,symbol,count,weight\n"
		"b," SMALL_RUN_REBUILT_ID ",cold,30,30000\n"
		"b," SMALL_RUN_REBUILT_ID ",hot,20,20000\n"
		"a," SMALL_RUN_BUILD_ID ",hot,3,3000\n"
		"a," SMALL_RUN_BUILD_ID ",cold,1,1000\n");

	struct run twice = run(
		HERE
		"pdx merge a.pdx ca -o twice; pdx mix twice --event cycles --by symbol --format csv");

	expect_contains(twice.out, "hot,6,6000,");
	expect_contains(twice.err, "also has a capture called a");
}

static void save_three_runs(void)
{
	write_small_run("a", (struct small_run){ .hot = 3, .cold = 1 });
	write_small_run("b", (struct small_run){ .hot = 20, .cold = 30 });
	write_small_run("c", (struct small_run){ .hot = 100, .event = "branches" });
	run_ok(HERE
	       "for x in a b c; do pdx batch $x --symfs symfs -o $x.d; mv $x.d/* $x.pdx; done");
}

static struct pdx_query loaded(const char *path, unsigned details)
{
	PDX_CLEANUP(pdx_file_unmap) struct pdx_file file = { 0 };
	struct pdx_query query = { .details = details };
	struct pdx_error err;

	cr_assert_eq(pdx_file_map(&file, path, &err), PDX_OK);
	cr_assert_eq(pdx_saved_load(&file, &query, &err), PDX_OK, "%s", err.message);
	return query;
}

static uint64_t runs_in(const char *path)
{
	PDX_CLEANUP(pdx_query_fini) struct pdx_query query = loaded(path, 0);

	return pdx_profile_runs(&query.profile);
}

Test(saved, a_merge_drops_keys_and_keeps_the_sums_and_the_number_of_runs)
{
	save_three_runs();
	cr_expect_str_eq(
		run_ok(HERE "pdx merge --drop capture,pid,tid --drop comm,cpu ?.pdx -o all; "
			    "pdx mix all --by event,capture,comm,pid,tid,cpu,symbol --format csv | "
			    "cut -d, -f1-9 | sed 's/.unknown./?/g'"),
		"event,capture,comm,pid,tid,cpu,symbol,count,weight\n"
		"branches,[merged],?,?,?,?,hot,100,100000\n"
		"cycles,[merged],?,?,?,?,cold,31,31000\n"
		"cycles,[merged],?,?,?,?,hot,23,23000\n");
	cr_expect_eq(runs_in(scratch("all")), 3);
	cr_expect_str_eq(
		run_ok(HERE "DROP='--drop capture,pid,tid,comm,cpu'; pdx merge b.pdx a.pdx -o ab; "
			    "pdx merge $DROP c.pdx ab -o - | cmp - all; "
			    "pdx merge $DROP ab -o ab2; pdx merge $DROP c.pdx -o c2; "
			    "pdx merge c2 ab2 -o again 2>&1; cmp again all"),
		"");
	run_ok("pdx merge --drop capture " VERSION_1 " " VERSION_2
	       " $SCRATCH/all -o $SCRATCH/more");
	cr_expect_eq(runs_in(scratch("more")), 5);
	cr_expect_eq(run(HERE "pdx merge --drop symbol a.pdx -o x").status, 2);
}

Test(saved, dropping_a_key_changes_no_view_by_the_others)
{
	static const char *const cases[][2] = { { "cpu", "capture,comm,pid,tid" },
						{ "tid,pid", "capture,comm,cpu" },
						{ "capture,comm", "pid,tid,cpu" } };

	run_ok(HERE "for i in 1 2 3 4 5; do cp $DATA/pt/ripple.data $i; done; "
		    "pdx batch ? --symfs $DATA/pt/symfs -o out; pdx merge out -o all");
	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		const char *view = formatted(
			"pdx mix --by %s,address --metrics count,calls --format csv", cases[i][1]);

		run_ok(HERE "pdx merge out --drop %s -o less; %s less | cmp - <(%s all)",
		       cases[i][0], view, view);
		expect_true_counts(scratch("less"), 5);
	}
}

Test(saved, a_query_loads_only_what_it_tells_apart)
{
	static const struct {
		unsigned details;
		size_t entries;
	} cases[] = { { PDX_DETAIL_SYMBOL, 3 }, { PDX_DETAIL_SYMBOL | PDX_DETAIL_CAPTURE, 5 } };

	save_three_runs();
	run_ok(HERE "pdx merge ?.pdx -o all");
	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		PDX_CLEANUP(pdx_query_fini)
		struct pdx_query query = loaded(scratch("all"), cases[i].details);

		cr_expect_eq(query.profile.entries.count, cases[i].entries, "case %zu", i);
	}
	cr_expect_str_eq(
		run_ok(HERE
		       "pdx mix all --where capture=b --by symbol --format csv | cut -d, -f1,2"),
		"symbol,count\ncold,30\nhot,20\n");
}

Test(saved, merge_takes_only_saved_profiles_and_spares_them)
{
	write_small_run("perf.data", (struct small_run){ .hot = 1 });
	run_ok(HERE "pdx batch perf.data -o out; echo kept >all; pdx merge out -o out/all.pdx");
	expect_contains(run(HERE "pdx merge out perf.data -o all").err,
			"perf.data: is a capture, not a saved profile");
	cr_expect_str_eq(run_ok(HERE "cat all"), "kept\n");
	cr_expect_eq(run(HERE "pdx merge out -o out/all.pdx").status, 2);
	cr_expect_eq(run(HERE "pdx merge out").status, 2);
}

static enum pdx_status decode(const void *bytes, size_t size, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_saved_reader_fini) struct pdx_saved_reader reader = { 0 };

	return pdx_saved_reader_open(&reader, bytes, size, PDX_SAVED_TABLES, err);
}

static void encode(const struct pdx_saved_tables *tables, struct pdx_out *out)
{
	PDX_CLEANUP(pdx_saved_writer_fini) struct pdx_saved_writer writer = { 0 };
	struct pdx_error err;

	pdx_saved_writer_open(&writer, tables);
	for (enum pdx_saved_table table = PDX_SAVED_COUNTS; table < PDX_SAVED_TABLES; table++)
		pdx_saved_write_counts(&writer, table, &tables->words[table]);
	cr_assert_eq(pdx_saved_writer_finish(&writer, 0, out, &err), PDX_OK);
}

Test(saved, every_cut_and_every_altered_byte_is_noticed)
{
	size_t size;
	char *bytes = read_whole(VERSION_1, &size);
	struct pdx_error err;
	size_t unnoticed = 0;

	cr_assert_eq(decode(bytes, size, &err), PDX_OK);
	for (size_t at = 0; at < size; at++) {
		unnoticed += decode(bytes, at, &err) == PDX_OK;
		bytes[at] ^= 1;
		unnoticed += decode(bytes, size, &err) == PDX_OK;
		bytes[at] ^= 1;
	}
	cr_expect_eq(unnoticed, 0);
	bytes[PDX_SAVED_MAGIC_SIZE] = PDX_SAVED_VERSION + 1;
	cr_expect_eq(decode(bytes, size, &err), PDX_UNSUPPORTED);
	expect_contains(err.message, "use a newer pdx");
}

Test(saved, words_out_of_range_are_refused_despite_a_good_checksum)
{
	static const struct {
		enum pdx_saved_table table;
		size_t column;
		uint64_t word;
		const char *message;
	} cases[] = {
		{ PDX_SAVED_CAPTURES, 0, 0, "captures has the name 0" },
		{ PDX_SAVED_EVENTS, 3, 2, "events has the traced 2" },
		{ PDX_SAVED_CONTEXTS, 0, 2, "contexts has the event 2" },
		{ PDX_SAVED_FRAMES, 4, 1, "frames has the outer 1" },
		{ PDX_SAVED_FRAMES, 0, 2, "frames has a wrong depth" },
		{ PDX_SAVED_SITES, 0, 1000000, "sites has the dso 1,000,000" },
		{ PDX_SAVED_ENTRIES, 1, 0, "entries has the site 0" },
	};
	size_t size;
	const uint8_t *bytes = (const uint8_t *)read_whole(VERSION_1, &size);

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		PDX_CLEANUP(pdx_saved_reader_fini) struct pdx_saved_reader reader = { 0 };
		PDX_CLEANUP(pdx_out_fini) struct pdx_out out = pdx_out_to_memory();
		struct pdx_error err;

		cr_assert_eq(pdx_saved_reader_open(&reader, bytes, size, PDX_SAVED_TABLES, &err),
			     PDX_OK);
		reader.tables.words[cases[i].table].items[cases[i].column] = cases[i].word;
		encode(&reader.tables, &out);
		cr_assert_eq(decode(out.bytes, out.used, &err), PDX_MALFORMED, "%s",
			     cases[i].message);
		expect_contains(err.message, cases[i].message);
	}
}

Test(saved, a_body_that_compresses_past_the_limit_stays_small_and_readable)
{
	PDX_CLEANUP(pdx_saved_tables_fini) struct pdx_saved_tables tables = { 0 };
	PDX_CLEANUP(pdx_out_fini) struct pdx_out text = pdx_out_to_memory();
	PDX_CLEANUP(pdx_out_fini) struct pdx_out out = pdx_out_to_memory();
	struct pdx_error err;

	pdx_out_repeat(&text, 'a', 20 << 20);
	cr_assert(pdx_intern(&tables.strings, pdx_out_text(&text)));
	encode(&tables, &out);
	cr_expect_lt(out.used, 1 << 20);
	cr_expect_eq(decode(out.bytes, out.used, &err), PDX_OK);
}

Test(saved, counts_cross_the_ends_of_blocks)
{
	static const size_t sizes[] = { PDX_SAVED_BLOCK_ROWS - 1, PDX_SAVED_BLOCK_ROWS,
					2 * PDX_SAVED_BLOCK_ROWS + 1 };
	size_t size, width = pdx_saved_layout(PDX_SAVED_ENTRIES)->width;
	const uint8_t *bytes = (const uint8_t *)read_whole(VERSION_2, &size);

	for (size_t i = 0; i < PDX_COUNT(sizes); i++) {
		PDX_CLEANUP(pdx_saved_reader_fini) struct pdx_saved_reader reader = { 0 };
		PDX_CLEANUP(pdx_out_fini) struct pdx_out out = pdx_out_to_memory();
		pdx_words *entries = &reader.tables.words[PDX_SAVED_ENTRIES];
		struct pdx_error err;

		cr_assert_eq(pdx_saved_reader_open(&reader, bytes, size, PDX_SAVED_TABLES, &err),
			     PDX_OK);
		cr_assert(pdx_vec_reserve(entries, sizes[i] * width));
		for (entries->count = 0; entries->count < sizes[i] * width; entries->count++)
			entries->items[entries->count] = 1;
		encode(&reader.tables, &out);
		write_scratch("long", out.bytes, out.used);
		cr_expect_str_eq(run_ok(HERE
					"pdx merge long -o short; for x in long short; do "
					"pdx mix $x --by capture --format csv | cut -d, -f2; done"),
				 formatted("count\n%zu\ncount\n%zu\n", sizes[i], sizes[i]));
	}
}
