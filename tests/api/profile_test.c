/* Profiles through libpdx, against perf's stacks and the generator's truth. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#include "api/helpers.h"
#include "support/small_run.h"

#define TRUE_RIPPLE "tail -n +2 test-data/profile/version-1.tsv | LC_ALL=C sort"

/* A line for each row: its first value and its count. */
static const char *lines_of(const struct pdx_profile *profile, const char *keys)
{
	const char *text = "";
	struct pdx_rows *rows;

	must(pdx_rows_new(&rows, profile, keys, &err));
	for (size_t i = 0; i < pdx_rows_count(rows); i++) {
		const struct pdx_row *row = pdx_rows_at(rows, i);

		text = formatted("%s%s\t%" PRIu64 "\n", text, row->values[0] ? row->values[0] : "?",
				 row->count);
	}
	cr_expect_null(pdx_rows_at(rows, pdx_rows_count(rows)));
	pdx_rows_free(rows);
	return text;
}

static const char *count(struct pdx_input *input, const char *keys,
			 const struct pdx_profile_options *options)
{
	struct pdx_profile *profile;

	must(pdx_profile_new(&profile, input, keys, options, &err));

	const char *text = lines_of(profile, NULL);

	pdx_profile_free(profile);
	return text;
}

static const char *sorted(const char *lines)
{
	return run_ok("LC_ALL=C sort %s", write_scratch_text("lines", lines));
}

Test(api_profile, every_kind_of_input_gives_the_true_counts)
{
	const char *truth = run_ok(TRUE_RIPPLE);
	const struct {
		const char *path, *symfs;
	} cases[] = {
		{ RIPPLE, RIPPLE_SYMFS },
		{ scratch("directory"), RIPPLE_SYMFS },
		{ scratch("bundle.tar"), NULL },
		{ SAVED_RIPPLE, NULL },
	};

	run_ok("mkdir $SCRATCH/directory && cp " RIPPLE " $SCRATCH/directory/data && "
	       "pdx pack --symfs " RIPPLE_SYMFS " " RIPPLE " -o $SCRATCH/bundle.tar");
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		struct pdx_input *input = open_input(cases[i].path, cases[i].symfs);
		struct pdx_selection nobody = { sizeof(nobody), .pid = "1" };

		/* One profile's selection must leave no mark on the next. */
		cr_expect_str_empty(count(input, "address",
					  OPTIONS(pdx_profile_options, .selection = &nobody)));
		for (size_t threads = 1; threads <= 3; threads += 2)
			cr_expect_str_eq(
				sorted(count(input, "address",
					     OPTIONS(pdx_profile_options, .threads = threads))),
				truth, "%s", cases[i].path);
		cr_expect_not(pdx_input_is_partial(input), "%s", cases[i].path);
		pdx_input_close(input);
	}
}

/* The numbers are those of test-data/samples/fractal.folded. */
Test(api_profile, outlives_its_input_and_groups_by_any_of_its_keys)
{
	struct pdx_input *input = open_input(FRACTAL, FRACTAL_SYMFS);
	struct pdx_profile *profile;
	struct pdx_rows *rows;

	must(pdx_profile_new(&profile, input, "comm,dso,symbol", NULL, &err));
	pdx_input_close(input);
	cr_expect_str_eq(lines_of(profile, "comm"), "fractal\t613\nsummarise\t130\n");
	cr_expect_str_eq(lines_of(profile, "dso"), "/opt/demo/fractal\t743\n");
	must(pdx_rows_new(&rows, profile, "symbol,comm", &err));
	cr_expect_str_eq(pdx_rows_at(rows, 1)->values[0], "checksum");
	cr_expect_str_eq(pdx_rows_at(rows, 1)->values[1], "summarise");
	pdx_rows_free(rows);
	expect_failure(pdx_rows_new(&rows, profile, "line", &err), PDX_USAGE, "'line'");
	cr_expect_null(rows);
	pdx_profile_free(profile);
}

Test(api_profile, a_row_has_its_event_weight_and_share)
{
	const char *path = write_small_run("perf.data",
					   (struct small_run){ .hot = 3, .cold = 1, .period = 7 });
	struct pdx_input *input = open_input(path, scratch("symfs"));
	struct pdx_profile *profile;
	struct pdx_rows *rows;

	must(pdx_profile_new(&profile, input, "mnemonic", NULL, &err));
	must(pdx_rows_new(&rows, profile, NULL, &err));

	const struct pdx_row *row = pdx_rows_at(rows, 0);

	cr_expect_str_eq(row->event, "cycles");
	cr_expect_str_eq(row->values[0], "addps");
	cr_expect(row->count == 3 && row->weight == 21 && row->share == 0.75 && !row->traced);
	cr_expect(row->self_count == 3 && row->self_weight == 21);
	pdx_rows_free(rows);
	pdx_profile_free(profile);

	struct pdx_selection late = { sizeof(late), .time = "0.001002," };

	cr_expect_str_eq(count(input, "symbol", OPTIONS(pdx_profile_options, .selection = &late)),
			 "cold\t1\nhot\t1\n");
	pdx_input_close(input);
}

Test(api_profile, selections_and_children)
{
	struct pdx_input *input = open_input(FRACTAL, FRACTAL_SYMFS);
	const struct {
		const struct pdx_selection *selection;
		uint64_t flags;
		const char *lines;
	} cases[] = {
		{ OPTIONS(pdx_selection, .comms = LIST("summarise")), 0, "checksum\t130\n" },
		{ OPTIONS(pdx_selection, .symbols = LIST("draw_row", "x")), 0, "draw_row\t613\n" },
		{ OPTIONS(pdx_selection, .dsos = LIST("libc.so.6")), 0, "" },
		{ OPTIONS(pdx_selection, .cpu = "500-600"), 0, "" },
		{ OPTIONS(pdx_selection, .tid = "0"), 0, "" },
		{ NULL, PDX_PROFILE_CHILDREN,
		  "_start\t743\nmain\t743\ndraw\t613\ndraw_row\t613\n"
		  "checksum\t130\nhash_tree\t130\nsummarise\t130\n" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
		cr_expect_str_eq(count(input, "symbol",
				       OPTIONS(pdx_profile_options, .flags = cases[i].flags,
					       .selection = cases[i].selection)),
				 cases[i].lines, "case %zu", i);
	pdx_input_close(input);
}

Test(api_profile, holds_one_event_unless_asked_for_more)
{
	struct pdx_input *input = open_input("test-data/samples/two-events.data", FRACTAL_SYMFS);
	struct pdx_profile *profile;
	const char *first = count(input, "capture", NULL), *both = count(input, "event", NULL);

	cr_expect_str_empty(strchr(first, '\n') + 1);
	cr_expect(has_note(input, PDX_SEVERITY_INFO, "page-faults"));
	expect_contains(both, "cpu-clock");
	expect_contains(both, "page-faults");
	expect_lacks(
		count(input, "event", OPTIONS(pdx_profile_options, .events = LIST("page-faults"))),
		"cpu-clock");
	expect_failure(pdx_profile_new(&profile, input, "symbol",
				       OPTIONS(pdx_profile_options, .events = LIST("cycles")),
				       &err),
		       PDX_NOT_FOUND, "cycles");
	pdx_input_close(input);
}

Test(api_profile, what_is_unresolved_is_counted_and_noted)
{
	struct pdx_input *input = open_input(FRACTAL, scratch("nowhere"));

	cr_expect(has_note(input, PDX_SEVERITY_WARNING, "nowhere cannot be read"));
	cr_expect_not(pdx_input_is_partial(input));
	cr_expect_str_eq(count(input, "symbol", NULL), "?\t743\n");
	cr_expect(has_note(input, PDX_SEVERITY_LOSS, "/opt/demo/fractal"));
	cr_expect(pdx_input_is_partial(input));
	pdx_input_close(input);
}

Test(api_profile, wrong_requests_are_refused)
{
	struct pdx_input *input = open_input(SAVED_RIPPLE, NULL);
	const struct {
		const char *keys;
		const struct pdx_selection *selection;
		uint64_t flags;
		enum pdx_status status;
		const char *words;
	} cases[] = {
		{ "colour", NULL, 0, PDX_USAGE, "'colour' is not a key" },
		{ NULL, NULL, 0, PDX_USAGE, "the keys are" },
		{ "pid", OPTIONS(pdx_selection, .pid = "me"), 0, PDX_USAGE, "pid: " },
		{ "pid", OPTIONS(pdx_selection, .time = "1,2"), 0, PDX_UNSUPPORTED, "needs times" },
		{ "pid", NULL, PDX_PROFILE_CHILDREN, PDX_UNSUPPORTED, "needs call stacks" },
		{ "pid", NULL, 1 << 20, PDX_UNSUPPORTED, "0x100000" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		struct pdx_profile *profile;

		expect_failure(pdx_profile_new(&profile, input, cases[i].keys,
					       OPTIONS(pdx_profile_options, .flags = cases[i].flags,
						       .selection = cases[i].selection),
					       &err),
			       cases[i].status, cases[i].words);
		cr_expect_null(profile);
	}
	cr_expect_str_eq(count(input, "pid", NULL), "4101\t3717692\n");
	pdx_input_close(input);
}

static void *count_ripple(void *total)
{
	struct pdx_input *input = open_input(RIPPLE, RIPPLE_SYMFS);
	struct pdx_profile *profile;
	struct pdx_rows *rows;

	must(pdx_profile_new(&profile, input, "dso,line,mnemonic", NULL, &err));
	must(pdx_rows_new(&rows, profile, "dso", &err));
	*(uint64_t *)total = pdx_rows_at(rows, 0)->count;
	pdx_rows_free(rows);
	pdx_profile_free(profile);
	pdx_input_close(input);
	return NULL;
}

Test(api_profile, inputs_are_independent_across_threads)
{
	pthread_t threads[4];
	uint64_t totals[4] = { 0 };

	for (size_t i = 0; i < 4; i++)
		cr_assert_eq(pthread_create(&threads[i], NULL, count_ripple, &totals[i]), 0);
	for (size_t i = 0; i < 4; i++) {
		pthread_join(threads[i], NULL);
		cr_expect_eq(totals[i], 3717692);
	}
}
