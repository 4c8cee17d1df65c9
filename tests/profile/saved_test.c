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

static void expect_ripple(const char *path, int times)
{
	cr_expect_str_eq(
		run_ok("pdx mix %s --by address --format csv | "
		       "awk -F, 'NR > 1 { print $1, $2 }' | sort",
		       path),
		run_ok("awk 'NR > 1 { print $1, %d * $2 }' test-data/profile/version-1.tsv | sort",
		       times));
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
	PDX_CLEANUP(pdx_saved_tables_fini) struct pdx_saved_tables tables = { 0 };
	uint64_t stamp;

	return pdx_saved_decode(&tables, &stamp, bytes, size, err);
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
		PDX_CLEANUP(pdx_saved_tables_fini) struct pdx_saved_tables tables = { 0 };
		PDX_CLEANUP(pdx_out_fini) struct pdx_out out = pdx_out_to_memory();
		struct pdx_error err;
		uint64_t stamp;

		cr_assert_eq(pdx_saved_decode(&tables, &stamp, bytes, size, &err), PDX_OK);
		tables.words[cases[i].table].items[cases[i].column] = cases[i].word;
		cr_assert_eq(pdx_saved_encode(&tables, stamp, &out, &err), PDX_OK);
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
	cr_assert_eq(pdx_saved_encode(&tables, 0, &out, &err), PDX_OK);
	cr_expect_lt(out.used, 1 << 20);
	cr_expect_eq(decode(out.bytes, out.used, &err), PDX_OK);
}
