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

Test(api_callers, callers_and_callees_of_a_part_of_a_name)
{
	struct pdx_input *input = open_input(FRACTAL, FRACTAL_SYMFS);
	struct pdx_call_summary *calls, *none;

	must(pdx_calls_new(&calls, input, "summ*", NULL, &err));
	expect_failure(pdx_calls_new(&none, input, "sum", NULL, &err), PDX_NOT_FOUND, "checksum");
	cr_expect_null(none);
	pdx_input_close(input);

	static const char *const names[] = { "summarise", "main", "hash_tree" };
	static const enum pdx_relation relations[] = { PDX_RELATION_SELF, PDX_RELATION_CALLER,
						       PDX_RELATION_CALLEE };

	for (size_t i = 0; i < 3; i++) {
		const struct pdx_relative *row = pdx_calls_relative_at(calls, i);

		cr_assert_not_null(row);
		cr_expect_str_eq(row->symbol, names[i]);
		cr_expect_eq(row->relation, relations[i]);
		cr_expect_eq(row->count, 130);
		cr_expect_not(row->has_calls);
	}
	cr_expect_null(pdx_calls_relative_at(calls, 3));
	cr_expect_null(pdx_calls_slowest_at(calls, 0));
	cr_expect_eq(pdx_calls_percentile(calls, 50), 0);
	pdx_calls_free(calls);
}

/* ripple takes a checksum of each of its 24 frames. */
Test(api_callers, a_trace_counts_and_times_calls)
{
	struct pdx_input *input = open_input(RIPPLE, RIPPLE_SYMFS);
	struct pdx_call_summary *calls;

	must(pdx_calls_new(&calls, input, "checks", NULL, &err));
	cr_expect_eq(pdx_calls_relative_at(calls, 0)->calls, 24);
	cr_assert_not_null(pdx_calls_slowest_at(calls, 23));
	cr_expect_null(pdx_calls_slowest_at(calls, 24));
	cr_expect_eq(pdx_calls_percentile(calls, 100), pdx_calls_slowest_at(calls, 0)->duration);
	cr_expect_eq(pdx_calls_percentile(calls, 50), pdx_calls_slowest_at(calls, 12)->duration);
	pdx_calls_free(calls);
	pdx_input_close(input);
}
