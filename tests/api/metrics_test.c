/* Metrics, conditions, edges and notes through libpdx. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "api/helpers.h"
#include "support/small_run.h"

Test(api_metrics, rows_hold_the_chosen_metrics_of_what_is_selected)
{
	write_small_run("perf.data", (struct small_run){ .hot = 3, .cold = 2, .period = 10 });

	struct pdx_input *input = open_input(scratch("perf.data"), scratch("symfs"));
	struct pdx_selection selection = { sizeof(selection), .where = LIST("isa=SSE*") };
	static const struct {
		const char *metrics;
		double values[3];
	} cases[] = { { NULL, { 3, 30, 1 } }, { "cycles,cycles/count,count", { 30, 10, 3 } } };
	struct pdx_profile *profile;
	struct pdx_rows *rows;

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		must(pdx_profile_new(&profile, input, "symbol",
				     OPTIONS(pdx_profile_options, .selection = &selection,
					     .metrics = cases[i].metrics),
				     &err));
		must(pdx_rows_new(&rows, profile, NULL, &err));
		cr_assert_eq(pdx_rows_count(rows), 1);
		cr_expect_str_eq(pdx_rows_at(rows, 0)->values[0], "hot");
		cr_expect_arr_eq(pdx_rows_at(rows, 0)->metrics, cases[i].values,
				 sizeof(cases[i].values));
		cr_expect_arr_eq(pdx_rows_at(rows, 0)->self_metrics, cases[i].values,
				 sizeof(cases[i].values));
		pdx_rows_free(rows);
		pdx_profile_free(profile);
	}
	expect_failure(pdx_profile_new(&profile, input, "symbol",
				       OPTIONS(pdx_profile_options, .metrics = "calls"), &err),
		       PDX_UNSUPPORTED, "intel_pt");
	selection.where = LIST("isa");
	expect_failure(pdx_profile_new(&profile, input, "symbol",
				       OPTIONS(pdx_profile_options, .selection = &selection), &err),
		       PDX_USAGE, "KEY=GLOB");
	pdx_input_close(input);
}

Test(api_metrics, a_quotient_without_a_divisor_is_nan_and_last)
{
	struct pdx_input *input = open_input(RIPPLE, RIPPLE_SYMFS);
	struct pdx_profile *profile;
	struct pdx_rows *rows;

	must(pdx_profile_new(&profile, input, "symbol",
			     OPTIONS(pdx_profile_options, .metrics = "executed/calls"), &err));
	must(pdx_rows_new(&rows, profile, NULL, &err));

	const struct pdx_row *last = pdx_rows_at(rows, pdx_rows_count(rows) - 1);

	cr_expect_str_eq(last->values[0], "start"); /* the entry point, which nothing calls */
	cr_expect(isnan(last->metrics[0]));
	pdx_rows_free(rows);
	pdx_profile_free(profile);
	pdx_input_close(input);
}

Test(api_metrics, edges_add_up_to_the_taken_branches)
{
	static const char *const paths[] = { RIPPLE, "test-data/profile/version-2.pdx" };
	const char *taken = run_ok("tail -1 test-data/pt/ripple.truth.tsv | cut -f6");

	for (size_t i = 0; i < sizeof(paths) / sizeof(paths[0]); i++) {
		struct pdx_input *input = open_input(paths[i], RIPPLE_SYMFS);
		uint64_t all = 0, tail_calls = 0;
		const struct pdx_edge *edge;
		struct pdx_profile *profile;

		must(pdx_profile_new(&profile, input, "symbol",
				     OPTIONS(pdx_profile_options, .flags = PDX_PROFILE_EDGES),
				     &err));
		for (size_t at = 0; (edge = pdx_profile_edge_at(profile, at)); at++) {
			all += edge->branch == PDX_BRANCH_SYSCALL ? 0 : edge->count;
			if (edge->from->address !=
			    0x40138a) /* the last instruction of draw_frame */
				continue;
			cr_expect_eq(edge->branch, PDX_BRANCH_JUMP);
			cr_expect_str_eq(edge->to->symbol, "print_number");
			tail_calls += edge->count;
		}
		cr_expect_eq(all, strtoull(taken, NULL, 10), "%s: %" PRIu64, paths[i], all);
		cr_expect_eq(tail_calls, 24, "%s", paths[i]); /* one for each frame */
		pdx_profile_free(profile);
		pdx_input_close(input);
	}
}

Test(api_metrics, edges_are_refused_where_none_were_saved)
{
	struct pdx_input *input = open_input(SAVED_RIPPLE, NULL);
	struct pdx_profile *profile;

	expect_failure(pdx_profile_new(&profile, input, "symbol",
				       OPTIONS(pdx_profile_options, .flags = PDX_PROFILE_EDGES),
				       &err),
		       PDX_UNSUPPORTED, "without its edges");
	pdx_input_close(input);
}

Test(api_metrics, notes_are_data)
{
	struct pdx_input *input =
		open_input(write_small_run("perf.data", (struct small_run){ .hot = 3 }), NULL);
	struct pdx_profile *profile;

	must(pdx_profile_new(&profile, input, "symbol", NULL, &err));

	const struct pdx_note *note = pdx_input_note_at(input, 0);

	cr_assert(note);
	cr_expect_str_eq(note->code, "unresolved_binary");
	cr_expect_str_eq(note->subject, "/opt/demo/app");
	cr_expect(note->amount == 3 && note->total == 3);
	expect_contains(note->remedy, "--symfs");
	cr_expect_str_eq(note->text, pdx_input_note(input, 0, NULL));
	cr_expect_null(pdx_input_note_at(input, 1));
	pdx_profile_free(profile);
	pdx_input_close(input);
}
