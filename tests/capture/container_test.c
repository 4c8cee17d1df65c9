/* The forms that a capture comes in, whole and damaged. */
#include <zstd.h>

#include "capture/fixture.h"
#include "capture/sniff.h"

static void write_three_samples(const struct perf_writer_options *options)
{
	struct perf_writer *w = start_capture(options, NULL);

	perf_writer_comm(w, AT(7, 8, 5), "demo", true);
	add_sample(w, AT(7, 8, 30), 0x30);
	add_sample(w, AT(7, 8, 10), 0x10);
	perf_writer_round(w);
	add_sample(w, AT(7, 8, 20), 0x20);
	perf_writer_close(w);
}

Test(capture_container, every_form_gives_the_same_samples)
{
	static const struct {
		const char *name;
		struct perf_writer_options options;
		const char *edit;
	} cases[] = {
		{ "file", { 0 }, NULL },
		{ "pipe", { .pipe = true }, NULL },
		{ "big-endian file", { .big_endian = true }, NULL },
		{ "big-endian pipe", { .big_endian = true, .pipe = true }, NULL },
		{ "oldest attr", { .attr_size = 64 }, NULL },
		{ "old magic",
		  { .attr_size = 72 },
		  "printf PERFFILE | dd of=perf.data conv=notrunc" },
		{ "future attr", { .attr_size = 176 }, NULL },
		{ "future attr in a pipe", { .attr_size = 176, .pipe = true }, NULL },
		{ "straddling zstd",
		  { .compress = PERF_TOOL_COMPRESSED, .compress_bytes = 13 },
		  NULL },
		{ "zstd 2",
		  { .compress = PERF_TOOL_COMPRESSED2, .compress_bytes = 50, .pipe = true },
		  NULL },
		{ "big-endian zstd 2",
		  { .compress = PERF_TOOL_COMPRESSED2, .big_endian = true },
		  NULL },
		{ "gzip in two members",
		  { 0 },
		  "(head -c 200 perf.data | gzip; tail -c +201 perf.data | gzip) >z; mv z perf.data" },
		{ "xz", { 0 }, "xz <perf.data >z; mv z perf.data" },
		{ "directory", { 0 }, "mkdir -p d/kcore_dir; mv perf.data d/data; mv d perf.data" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		write_three_samples(&cases[i].options);
		if (cases[i].edit)
			run_ok("cd $SCRATCH; %s", cases[i].edit);

		struct reading *r = start_reading(NULL);
		const struct pdx_capture_info *info = pdx_capture_info(r->capture);
		const struct pdx_record *first = next_sample(r);

		cr_assert(first && first->pid == 7 && first->tid == 8 && first->time == 10, "%s",
			  cases[i].name);
		cr_expect_str_eq(pdx_machine_sample_task(r->machine, first)->comm, "demo", "%s",
				 cases[i].name);
		cr_expect_str_eq(read_addresses(r), "20 30", "%s", cases[i].name);
		cr_expect_str_eq(info->events[0]->name, "cycles", "%s", cases[i].name);
		cr_expect_str_eq(info->hostname, "demo", "%s", cases[i].name);
		cr_expect_eq(info->big_endian, cases[i].options.big_endian, "%s", cases[i].name);
		cr_expect_str_eq(notes_of(r), "", "%s: %s", cases[i].name, notes_of(r));
		end_reading(r);
	}
}

Test(capture_container, a_file_compressed_with_zstd)
{
	uint8_t packed[4096];
	size_t size;

	write_three_samples(NULL);

	const char *bytes = read_whole(scratch("perf.data"), &size);
	struct reading *r = start_reading(
		write_scratch("z", packed, ZSTD_compress(packed, sizeof(packed), bytes, size, 1)));

	cr_expect_str_eq(read_addresses(r), "10 20 30");
	end_reading(r);
}

/* A frame of one raw block, whose header asks for 2 GiB as that of `zstd --long=31` does. */
Test(capture_container, a_zstd_window_of_2_gib)
{
	struct blob frame = { 0 };
	size_t size;

	write_three_samples(NULL);

	const char *bytes = read_whole(scratch("perf.data"), &size);

	blob_hex(&frame, "28b52ffd 00 a8");
	blob_int(&frame, size << 3 | 1, 3);
	blob_add(&frame, bytes, size);

	struct reading *r = start_reading(write_scratch("z", frame.data, frame.size));

	cr_expect_str_eq(read_addresses(r), "10 20 30");
	end_reading(r);
	blob_free(&frame);
}

Test(capture_container, the_files_of_a_directory_merge)
{
	run_ok("mkdir $SCRATCH/d");
	for (int file = 0; file < 3; file++) {
		struct perf_writer *w =
			start_capture(&(struct perf_writer_options){ .killed = true }, NULL);
		uint64_t start = perf_writer_offset(w);

		for (int time = 3 - file; time < 10; time += 3)
			add_sample(w, AT(1, 1, time), time);
		perf_writer_close(w);
		run_ok("cd $SCRATCH; tail -c +%d perf.data >d/data.%d", (int)start + 1, file);
	}
	perf_writer_close(start_capture(NULL, NULL));
	run_ok("cd $SCRATCH; mv perf.data d/data");

	struct reading *r = start_reading(scratch("d"));

	cr_expect_str_eq(read_addresses(r), "1 2 3 4 5 6 7 8 9");
	cr_expect_not(r->diags.partial, "%s", notes_of(r));
	end_reading(r);
	run_ok("rm $SCRATCH/d/data.1");
	r = start_reading(scratch("d"));
	cr_expect_str_eq(read_addresses(r), "1 3 4 6 7 9");
	expect_contains(notes_of(r), "are missing");
	end_reading(r);
}

Test(capture_container, any_cut_keeps_the_whole_records_before_it)
{
	for (int pipe = 0; pipe < 2; pipe++) {
		struct perf_writer *w =
			start_capture(&(struct perf_writer_options){ .pipe = pipe }, NULL);
		uint64_t ends[4];
		size_t size;

		for (int i = 0; i < 4; i++) {
			add_sample(w, AT(1, 1, 10 + i), i);
			ends[i] = perf_writer_offset(w);
		}
		perf_writer_close(w);

		const char *bytes = read_whole(scratch("perf.data"), &size);

		for (size_t cut = ends[0]; cut < size; cut += 3) {
			struct reading *r = start_reading(write_scratch("cut", bytes, cut));
			size_t whole = 0;

			while (whole < 4 && ends[whole] <= cut)
				whole++;
			read_addresses(r);
			cr_expect_eq(pdx_capture_tally(r->capture)->samples, whole, "cut at %zu",
				     cut);
			cr_expect_eq(r->diags.partial, !pipe || cut != ends[whole - 1],
				     "cut at %zu", cut);
			end_reading(r);
		}
	}
}

/* The 5 GiB are a hole in the file, as the payload of an AUXTRACE record. */
Test(capture_container, offsets_above_4_gib)
{
	const uint64_t hole = UINT64_C(5) << 30;
	struct perf_writer *w = start_capture(&(struct perf_writer_options){ .pipe = true }, NULL);

	perf_writer_words(w, PERF_TOOL_AUXTRACE, PERF_WORDS(hole, 0, 0, 0, 0), NULL);

	unsigned long long at = perf_writer_offset(w);

	add_sample(w, AT(1, 1, 1), 0x10);
	perf_writer_close(w);
	run_ok("cd $SCRATCH; head -c %llu perf.data >big; truncate -s +5G big; tail -c +%llu perf.data >>big",
	       at, at + 1);

	struct reading *r = start_reading(scratch("big"));
	const struct pdx_record *sample = next_sample(r);

	cr_assert(sample && sample->ip == 0x10);
	cr_expect_eq(sample->body.offset, at + hole + 8);
	end_reading(r);
}

Test(capture_container, a_killed_recorder_leaves_its_samples)
{
	write_three_samples(&(struct perf_writer_options){ .killed = true });

	struct reading *r = start_reading(NULL);

	cr_expect_str_eq(read_addresses(r), "10 20 30");
	expect_contains(notes_of(r), "never finished");
	end_reading(r);
}

Test(capture_container, a_cut_header_is_an_error_with_its_offset)
{
	write_three_samples(NULL);
	for (int cut = 8; cut < 240; cut += 23) {
		struct run result = run("head -c %d $SCRATCH/perf.data | pdx info -", cut);

		cr_expect_eq(result.status, 1, "cut at %d", cut);
		expect_contains(result.err, "standard input: offset 0x");
		expect_contains(result.err, "cut short");
	}
}

Test(capture_container, odd_records_are_skipped_and_reported)
{
	static const struct {
		const char *name, *hex, *addresses, *note;
		bool partial;
	} cases[] = {
		{ "unknown kernel type", "32000000 0000 1000 ffffffffffffffff", "1 2",
		  "1 record of an unknown", false },
		{ "unknown type of odd size", "00100000 0000 0900 ff", "1 2",
		  "1 record of an unknown", false },
		{ "short sample", "09000000 0200 1000 0000000000000000", "1 2", "too short", true },
		{ "short sample_id", "03000000 0000 0800", "1 2", "too short", true },
		{ "size 0", "09000000 0200 0000", "1", "smaller than its own header", true },
		{ "bad zstd", "51000000 0000 1000 0102030405060708", "1 2", "compressed records",
		  true },
		{ "zstd 2 overruns", "53000000 0000 1000 ff00000000000000", "1 2", "holds less",
		  true },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct perf_writer *w = start_capture(NULL, NULL);
		struct blob odd = { 0 };

		blob_hex(&odd, cases[i].hex);
		add_sample(w, AT(1, 1, 1), 1);
		perf_writer_raw(w, odd.data, odd.size);
		add_sample(w, AT(1, 1, 2), 2);
		perf_writer_close(w);
		blob_free(&odd);

		struct reading *r = start_reading(NULL);

		cr_expect_str_eq(read_addresses(r), cases[i].addresses, "%s", cases[i].name);
		expect_contains(notes_of(r), cases[i].note);
		cr_expect_eq(r->diags.partial, cases[i].partial, "%s", cases[i].name);
		end_reading(r);
	}
}

Test(capture_container, a_bad_feature_costs_only_itself)
{
	struct perf_writer *w = start_capture(NULL, NULL);
	struct blob zero_sized_entry = { 0 };

	blob_add(&zero_sized_entry, NULL, 64);
	perf_writer_feature(w, PERF_FEATURE_BUILD_ID, &zero_sized_entry);
	blob_free(&zero_sized_entry);
	add_sample(w, AT(1, 1, 1), 1);
	perf_writer_close(w);

	struct reading *r = start_reading(NULL);

	cr_expect_str_eq(read_addresses(r), "1");
	cr_expect_str_eq(pdx_capture_info(r->capture)->arch, "x86_64");
	expect_contains(notes_of(r), "some build ids are missing");
	end_reading(r);
}

Test(capture_container, the_wrong_kind_of_file_is_named)
{
	static const struct {
		const char *make;
		enum pdx_file_kind kind;
		const char *says;
	} cases[] = {
		{ ": >x", PDX_KIND_EMPTY, "empty" },
		{ "cp /bin/sh x", PDX_KIND_ELF, "perf record PROGRAM" },
		{ "echo hello >x", PDX_KIND_TEXT, "text" },
		{ "echo '# started on Monday' >x", PDX_KIND_STAT_LOG, "pdx bandwidth" },
		{ "printf 's\\6\\0\\0\\0START\\0\\n' | gzip >x", PDX_KIND_PINCOMM, "pdx comm" },
		{ "echo PDXPROF >x", PDX_KIND_SAVED_PROFILE, "pdx mix" },
		{ ": >y; tar czf x y", PDX_KIND_TAR, "pdx pack" },
		{ "printf '\\37\\213nonsense' >x", PDX_KIND_GZIP, "gzip -t" },
		{ "printf '\\1\\2\\3' >x", PDX_KIND_UNKNOWN, "binary data" },
		{ "mkdir x", PDX_KIND_DIRECTORY, "pdx batch" },
		{ "mkdir x; : >x/meta.txt; : >x/samples.bin", PDX_KIND_PERFLOG, "macOS" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct pdx_diagnostics diags = { 0 };
		struct pdx_capture *capture;
		struct pdx_error err = { 0 };
		enum pdx_file_kind kind;

		run_ok("cd $SCRATCH; rm -rf x; %s", cases[i].make);
		cr_assert_eq(pdx_identify_path(scratch("x"), &kind, &err), PDX_OK);
		cr_expect_eq(kind, cases[i].kind, "%s", cases[i].make);
		cr_assert_eq(pdx_capture_open(&capture, scratch("x"), &diags, &err),
			     PDX_UNSUPPORTED);
		expect_contains(err.message, cases[i].says);
		cr_expect_str_eq(err.file, scratch("x"));
		pdx_diagnostics_fini(&diags);
	}
}
