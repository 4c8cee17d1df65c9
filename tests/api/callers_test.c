/* Stacks in libpdx, on the samples of test-data/samples/fractal.folded. */
#include "api/helpers.h"

static void expect_row(struct pdx_input *input, const struct pdx_profile_options *options,
		       const char *symbol, const char *caller, uint64_t self_count)
{
	struct pdx_profile *profile;
	struct pdx_rows *rows;

	must(pdx_profile_new(&profile, input, "caller,symbol", options, &err));
	must(pdx_rows_new(&rows, profile, "symbol,caller", &err));
	cr_assert_eq(pdx_rows_count(rows), 1);
	cr_expect_str_eq(pdx_rows_at(rows, 0)->values[0], symbol);
	cr_expect_str_eq(pdx_rows_at(rows, 0)->values[1], caller);
	cr_expect_eq(pdx_rows_at(rows, 0)->count, 130);
	cr_expect_eq(pdx_rows_at(rows, 0)->self_count, self_count);
	pdx_rows_free(rows);
	pdx_profile_free(profile);
}

Test(api_callers, select_and_choose_rows)
{
	struct pdx_input *input = open_input(FRACTAL, FRACTAL_SYMFS);
	const struct pdx_selection *through =
		OPTIONS(pdx_selection, .through = LIST("main", "summarise"));
	const struct pdx_selection *where = OPTIONS(pdx_selection, .where = LIST("caller=hash*"));
	const struct pdx_selection *chosen = OPTIONS(pdx_selection, .symbols = LIST("summarise"));
	struct pdx_trace *trace;

	expect_row(input, OPTIONS(pdx_profile_options, .selection = through), "checksum",
		   "hash_tree", 130);
	expect_row(input, OPTIONS(pdx_profile_options, .selection = where), "checksum", "hash_tree",
		   130);
	expect_row(input, OPTIONS(pdx_profile_options, PDX_PROFILE_CHILDREN, chosen), "summarise",
		   "main", 0);
	expect_failure(pdx_trace_open(&trace, input,
				      OPTIONS(pdx_trace_options, .selection = through), &err),
		       PDX_USAGE, "`through`");
	pdx_input_close(input);
}
