/* What libpdx promises as a library: its exports, its layouts, growing options, and the example. */
#include "api/helpers.h"

#define LIBRARY "$PDX_BUILD/libpdx.so.1"

Test(api_library, exports_what_its_header_declares_and_nothing_else)
{
	const char *declared =
		run_ok("sed -nE 's/^[a-z].*[ *](pdx_[a-z_]+)\\(.*/\\1/p' include/pdx/*.h | sort");

	expect_contains(declared, "pdx_input_open\n");
	cr_expect_str_eq(run_ok("nm -D --defined-only " LIBRARY
				" | awk '$2 != \"A\" { print $3 }' | sed 's/@@PDX_.*//' | sort"),
			 declared);
	expect_contains(run_ok("readelf -d " LIBRARY), "soname: [libpdx.so.1]");
	cr_expect_str_eq(formatted("pdx %s\n", pdx_version()), run_ok("pdx --version"));
}

/* Programs are compiled with these numbers. Add to them, and never change one. */
Test(api_library, released_layouts_stay)
{
#define AT(type, member, offset) cr_expect_eq(offsetof(struct type, member), offset, #member)
	AT(pdx_error, message, 528);
	AT(pdx_input_options, vmlinux, 40);
	AT(pdx_selection, symbols, 56);
	AT(pdx_profile_options, threads, 32);
	AT(pdx_row, traced, 56);
	AT(pdx_location, has_address, 40);
	AT(pdx_trace_event, cause, 64);
	AT(pdx_trace_options, selection, 16);
	cr_expect_eq(sizeof(struct pdx_error), 1552);
	cr_expect(PDX_CLOSED == 9 && PDX_SEVERITY_LOSS == 3 && PDX_BRANCH_VMEXIT == 12);
}

Test(api_library, options_may_come_from_an_older_or_a_newer_header)
{
	struct {
		struct pdx_input_options known;
		uint64_t added;
	} options = { .known = { .size = sizeof(options), .vmlinux = "absent" } };
	struct pdx_input *input;

	must(pdx_input_open(&input, FRACTAL, &options.known, &err));
	cr_expect(has_note(input, PDX_SEVERITY_WARNING, "vmlinux absent"));
	pdx_input_close(input);

	options.added = 1;
	expect_failure(pdx_input_open(&input, FRACTAL, &options.known, &err), PDX_UNSUPPORTED,
		       "pdx_input_options");

	options.known.size = offsetof(struct pdx_input_options, vmlinux);
	must(pdx_input_open(&input, FRACTAL, &options.known, &err));
	cr_expect_not(has_note(input, PDX_SEVERITY_WARNING, "vmlinux"));
	pdx_input_close(input);

	options.known.size = 0;
	expect_failure(pdx_input_open(&input, FRACTAL, &options.known, &err), PDX_USAGE,
		       "sizeof(struct pdx_input_options)");
	cr_expect_null(input);
}

Test(api_library, a_bad_file_is_named)
{
	const char *paths[] = { scratch("absent"), write_scratch_text("text", "no capture\n"),
				write_scratch("cut.pdx", read_whole(SAVED_RIPPLE, NULL), 100) };

	for (size_t i = 0; i < sizeof(paths) / sizeof(paths[0]); i++) {
		struct pdx_input *input;
		struct pdx_error err;

		cr_expect_neq(pdx_input_open(&input, paths[i], NULL, &err), PDX_OK);
		cr_expect_null(input);
		cr_expect_str_eq(err.file, paths[i]);
	}
}

Test(api_library, the_example_runs_as_c_and_as_cxx)
{
	static const char *const programs[] = { "libpdx-example", "libpdx-example-c++" };
	/* The true executions of the addresses that objdump shows as calls. */
	const char *calls = run_ok(
		"objdump -d --no-show-raw-insn " RIPPLE_SYMFS "/opt/demo/ripple | awk "
		"'$2 == \"call\" { call[$1] = 1 } call[$6 \":\"] { sum += $7 } END { print sum, \"calls\" }' "
		"- test-data/pt/ripple.counts.tsv");

	for (size_t i = 0; i < 2; i++) {
		cr_expect_str_eq(run_ok("$PDX_BUILD/%s " FRACTAL " " FRACTAL_SYMFS, programs[i]),
				 " 82.50%        613  draw_row\n 17.50%        130  checksum\n");
		expect_contains(run_ok("$PDX_BUILD/%s " RIPPLE " " RIPPLE_SYMFS, programs[i]),
				formatted("\n%s", calls));
	}
	expect_contains(run("$PDX_BUILD/libpdx-example " FRACTAL " $SCRATCH").err,
			"/opt/demo/fractal");
}
