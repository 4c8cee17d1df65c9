#include <stdio.h>

#include "bundle/name.h"
#include "support/perf_writer.h"
#include "support/run.h"
#include "support/small_run.h"

/* Scratch directories go to tmp, where the tests can see that none is left. */
#define HERE \
	"set -e -o pipefail; PT=$PWD/test-data/pt; cd $SCRATCH; mkdir -p tmp; export TMPDIR=$SCRATCH/tmp; "
#define COUNTS " --by capture,symbol,mnemonic --format csv | cut -d, -f1-4"
#define EXPECTED(capture) \
	"capture,symbol,mnemonic,count\n" capture ",hot,addps,30\n" capture ",cold,ret,10\n"

static void record(void)
{
	write_small_run("perf.data", (struct small_run){ .hot = 30, .cold = 10 });
}

static void nothing_is_left(void)
{
	cr_expect_str_eq(run_ok(HERE "ls -A tmp"), "");
}

TestSuite(bundle, .init = record);

Test(bundle, names_are_followed_by_their_text)
{
	static const struct {
		const char *from, *path, *name;
		enum pdx_name_fault fault;
	} cases[] = {
		{ "", "./a//b/./c/", "a/b/c", PDX_NAME_FINE },
		{ ".build-id/aa", "../../opt/app/aa11", "opt/app/aa11", PDX_NAME_FINE },
		{ "", "..a/...", "..a/...", PDX_NAME_FINE },
		{ "a", "..", "", PDX_NAME_FINE },
		{ "a", "../../a/b", "a/b", PDX_NAME_CLIMBS_OUT },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		char name[PDX_BUNDLE_NAME_SIZE];

		snprintf(name, sizeof(name), "%s", cases[i].from);
		cr_expect_eq(pdx_bundle_name_append(name, cases[i].path), cases[i].fault, "%s",
			     cases[i].path);
		cr_expect_str_eq(name, cases[i].name);
	}
}

Test(bundle, every_compression_is_read_back_and_is_reproducible)
{
	static const struct {
		const char *name, *magic;
	} cases[] = {
		{ "a.tar.zst", " 28 b5\n" }, { "a.tar.gz", " 1f 8b\n" }, { "a.tar.xz", " fd 37\n" },
		{ "a.tar.bz2", " 42 5a\n" }, { "a.tar", " 6d 61\n" },	 { "a", " 28 b5\n" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		const char *name = cases[i].name;

		run_ok(HERE "pdx pack --symfs symfs -o %s; touch -d @%zu perf.data; "
			    "pdx pack --symfs symfs -o again-%s; cmp %s again-%s",
		       name, i, name, name, name);
		cr_expect_str_eq(run_ok(HERE "od -An -tx1 -N2 %s", name), cases[i].magic);
		cr_expect_str_eq(run_ok(HERE "pdx mix --strict %s" COUNTS, name),
				 EXPECTED("perf.data"), "%s", name);
	}
	nothing_is_left();
}

Test(bundle, a_trace_gives_the_same_output_after_its_program_is_replaced)
{
	static const char *const commands[] = {
		"mix --by capture,dso,symbol,address,insn --format csv",
		"lines",
		"annotate step_wave",
		"pt --insn-trace",
		"mix --children --by symbol",
	};

	run_ok(HERE "cp -r $PT/symfs root; cp $PT/ripple.data .; "
		    "pdx pack ripple.data --symfs root --sources -o run.tar.zst");
	for (size_t i = 0; i < sizeof(commands) / sizeof(commands[0]); i++)
		run_ok(HERE "pdx %s ripple.data --symfs root >before%zu; test -s before%zu",
		       commands[i], i, i);
	run_ok(HERE "rm ripple.data; cp symfs/opt/demo/app root/opt/demo/ripple; "
		    "echo changed >root/opt/demo/src/ripple.c");
	for (size_t i = 0; i < sizeof(commands) / sizeof(commands[0]); i++)
		run_ok(HERE "pdx %s run.tar.zst --symfs root | cmp - before%zu", commands[i], i);
}

Test(bundle, lifted_code_is_explained_by_the_packed_sources)
{
	run_ok("cp -r test-data/lifted $SCRATCH; " HERE "cd lifted; "
	       "pdx lifted game.data --symfs symfs --format json >../before; "
	       "pdx pack game.data --symfs symfs --sources -o ../run.tar.zst; cd ..; rm -r lifted; "
	       "pdx lifted run.tar.zst --format json | cmp - before");
}

Test(bundle, the_names_of_jit_code_are_packed)
{
	struct perf_writer *writer = perf_writer_open(scratch("jit.data"), NULL);
	struct perf_origin at = { .pid = 7, .tid = 7, .time = 1000 };

	perf_writer_event(writer, "cycles", NULL);
	perf_writer_mmap(writer, at,
			 &(struct perf_mmap){ .start = 0x7000, .size = 0x1000, .path = "//anon" });
	at.time++;
	perf_writer_sample(writer, at, &(struct perf_sample){ .ip = 0x7010, .period = 1 });
	perf_writer_close(writer);
	write_scratch_text("symfs/tmp/perf-7.map", "7000 20 compiled\n");
	expect_contains(run_ok(HERE "pdx pack jit.data --symfs symfs -o a.tar; rm -r symfs; "
				    "pdx mix a.tar --by symbol --format csv"),
			"\ncompiled,1,");
}

Test(bundle, streams_go_in_and_out)
{
	write_small_run("piped", (struct small_run){ .hot = 30, .cold = 10, .pipe = true });
	cr_expect_str_eq(
		run_ok(HERE "cat piped | pdx pack - --symfs symfs -o - | pdx mix -" COUNTS),
		run_ok(HERE "cat piped | pdx mix - --symfs symfs" COUNTS));
	expect_contains(run_ok(HERE "pdx pack --symfs symfs -o - | pdx mix -" COUNTS),
			EXPECTED("perf.data"));
	nothing_is_left();
}

Test(bundle, a_perf_directory_is_packed_without_other_files)
{
	const char *names = run_ok(HERE "mkdir -p dir/kcore_dir; mv perf.data dir/data; "
					"touch dir/kcore_dir/modules dir/diary; "
					"pdx pack -q dir --symfs symfs -o a.tar; tar tf a.tar");

	expect_contains(names, "capture/data\ncapture/kcore_dir/modules\n");
	expect_lacks(names, "diary");
	cr_expect_str_eq(run_ok(HERE "rm -r dir; pdx mix a.tar" COUNTS), EXPECTED("dir"));
}

Test(bundle, the_name_of_the_capture_may_hold_any_bytes)
{
	run_ok(HERE
	       "odd=$'a%%41\\xff\\\\\"b'; mv perf.data \"$odd\"; pdx pack \"$odd\" --symfs symfs -o a.tar; "
	       "cmp <(pdx mix a.tar" COUNTS ") <(pdx mix \"$odd\" --symfs symfs" COUNTS ")");
}

Test(bundle, pack_says_what_it_packed_and_what_it_lacks)
{
	const char *list = run_ok(HERE "pdx pack --symfs symfs -o a.tar");
	struct run lacking = run(HERE "pdx pack --symfs tmp -o b.tar");

	expect_contains(list, "/opt/demo/app");
	expect_contains(list, ", 0 not found");
	cr_expect_str_empty(run(HERE "pdx pack --symfs symfs -o a.tar").err);
	cr_expect_eq(lacking.status, 0);
	expect_contains(lacking.err, "the bundle lacks the binary /opt/demo/app");
	cr_expect_eq(run(HERE "pdx pack --symfs tmp --strict -o c.tar").status, 1);
	cr_expect_eq(run(HERE "pdx pack --symfs symfs").status, 2);
	cr_expect_eq(run(HERE "pdx pack --symfs symfs -o symfs/opt/demo/app").status, 2);
	cr_expect_eq(run(HERE "pdx pack --symfs symfs -o /dev/full").status, 1);
	run_ok(HERE "test ! -e c.tar");
}

/* The layout of perf's build-id cache, as perf archive packs it. */
static void make_perf_archive(void)
{
	run_ok(HERE "id=" SMALL_RUN_BUILD_ID
		    "; mkdir -p cache/.build-id/aa cache/opt/demo/app/$id; "
		    "mv symfs/opt/demo/app cache/opt/demo/app/$id/elf; "
		    "ln -s ../../opt/demo/app/$id cache/.build-id/aa/${id:2}; "
		    "tar czf perf.data.tar.bz2 -C cache .build-id/aa/${id:2} opt/demo/app/$id "
		    ".build-id/aa/${id:2}; rm -r cache");
}

Test(bundle, perf_archive_tarballs_are_accepted)
{
	static const char *const inputs[] = { "perf.data.tar.bz2",
					      "--buildid-dir perf.data.tar.bz2",
					      "--symfs perf.data.tar.bz2" };

	make_perf_archive();
	cr_expect_eq(run(HERE "pdx mix perf.data.tar.bz2 -o perf.data").status, 2);
	cr_expect_eq(run(HERE "pdx mix --symfs perf.data.tar.bz2 -o perf.data.tar.bz2").status, 2);
	for (size_t i = 0; i < sizeof(inputs) / sizeof(inputs[0]); i++)
		cr_expect_str_eq(run_ok(HERE "pdx mix %s" COUNTS, inputs[i]), EXPECTED("perf.data"),
				 "%s", inputs[i]);
	cr_expect_str_eq(run_ok(HERE "pdx batch . -o out >/dev/null; pdx mix out/*.pdx" COUNTS),
			 EXPECTED("perf.data"));
	cr_expect_str_eq(run_ok(HERE
				"cp perf.data.tar.bz2 perf.symbols.tar.bz2; "
				"tar czf all.tgz perf.data perf.symbols.tar.bz2; rm perf.data; "
				"pdx mix all.tgz" COUNTS),
			 EXPECTED("perf.data"));

	struct run alone = run(HERE "pdx mix perf.data.tar.bz2");

	cr_expect_eq(alone.status, 1);
	expect_contains(alone.err, "--buildid-dir perf.data.tar.bz2");
	nothing_is_left();
}

Test(bundle, bad_archives_are_refused)
{
	static const struct {
		const char *name, *make, *message;
	} cases[] = {
		{ "parent", "tar cPf bad --transform s,^,../, perf.data", "reaches outside" },
		{ "absolute", "tar cPf bad --transform s,^,$TMPDIR/, perf.data",
		  "reaches outside" },
		{ "link to a parent", "ln -s ../.. up; tar cf bad perf.data up",
		  "reaches outside" },
		{ "absolute link", "ln -s $TMPDIR top; tar cf bad perf.data top",
		  "reaches outside" },
		{ "hard link", "echo >one; ln one two; tar cPf bad --transform s,^,../,RS one two",
		  "reaches outside" },
		{ "FIFO", "mkfifo fifo; tar cf bad perf.data fifo", "a device or a FIFO" },
		{ "repeated name", "tar cf bad perf.data; tar rf bad perf.data", "collides" },
		{ "two captures", "cp perf.data old; tar cf bad perf.data old",
		  "several captures" },
		{ "link in a bundle", "cp good.tar bad; ln -s capture in; tar rf bad in",
		  "only regular files" },
		{ "entry lost", "cp good.tar bad; tar --delete -f bad capture",
		  "capture is missing" },
		{ "entry altered", "sed s/cycles/cyclez/ good.tar >bad",
		  "differs from what was packed" },
		{ "newer", "sed s,pdx.bundle/1,pdx.bundle/2, good.tar >bad", "use a newer pdx" },
		{ "bad manifest", "sed s,crc32,crc33, good.tar >bad", "manifest.json is damaged" },
		{ "cut", "head -c 3000 good.tar >bad", "cannot unpack" },
		{ "too large", "truncate -s 9G holes; tar cSf bad holes",
		  "would unpack to more than" },
	};

	run_ok(HERE "pdx pack --symfs symfs -o good.tar");
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		run_ok(HERE "%s", cases[i].make);

		struct run result = run(HERE "pdx mix bad");

		cr_expect_eq(result.status, 1, "%s", cases[i].name);
		expect_contains(result.err, "error: bad: ");
		expect_contains(result.err, cases[i].message);
		nothing_is_left();
	}
}

/* pdx unpacks the tarball, and then waits for a capture that never comes. */
Test(bundle, a_killed_run_leaves_no_scratch_files)
{
	make_perf_archive();
	run_ok(HERE "mkfifo never; pdx mix never --buildid-dir perf.data.tar.bz2 & "
		    "exec 3>never; test -d tmp/pdx.*/.build-id; kill -KILL $!; wait || true; "
		    "for _ in $(seq 600); do [ -n \"$(ls tmp)\" ] || break; sleep 0.05; done");
	nothing_is_left();
}
