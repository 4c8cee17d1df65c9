/* Cut stacks and waits get frames of their own, in every view of a profile that has them. */
#include "analysis/calls/neighbours.h"
#include "analysis/calls/tree.h"
#include "analysis/calls/write.h"
#include "api/helpers.h"
#include "export/pprof/pprof.h"
#include "profile/input.h"
#include "profile/query/flames.h"

/* fractal.data has 613 samples in draw_row, and 130 in checksum on the thread `summarise`. */
static struct pdx_input *mark_threads(struct pdx_query *query, enum pdx_stack_end end)
{
	struct pdx_input *input = open_input(FRACTAL, FRACTAL_SYMFS);

	query->details = PDX_PPROF_DETAILS;
	must(pdx_input_query(input, query, &err));
	pdx_vec_each (context, &query->profile.contexts) {
		bool second = pdx_equal(context->comm, "summarise");

		context->stack_end = second ? end : PDX_STACK_WHOLE;
		context->wait = second ? PDX_WAIT_UNTOLD : PDX_WAIT_SLEEPING;
	}
	return input;
}

/* Folded lines, the tree and the callers of _start, and then the strings of pprof. */
static const char *every_view(enum pdx_stack_end end)
{
	PDX_CLEANUP(pdx_query_fini) struct pdx_query query = { 0 };
	PDX_CLEANUP(pdx_flame_fini) struct pdx_flame flame = { 0 };
	PDX_CLEANUP(pdx_out_fini) struct pdx_out out = pdx_out_to_memory();
	PDX_CLEANUP(pdx_out_fini) struct pdx_out pprof = pdx_out_to_memory();
	struct pdx_input *input = mark_threads(&query, end);
	PDX_CLEANUP(pdx_calls_view_fini)
	struct pdx_calls_view view = { &(struct pdx_calls_request){ 0 }, &query.profile,
				       pdx_cost_of_counts(&query.profile), .total.count = 743 };

	must(pdx_flame_add_stacks(&flame, &query.profile, &view.cost, PDX_FLAME_CALLERS, &err));
	must(pdx_flame_write_folded(&flame, 0, &out, &err));
	must(pdx_calls_grow_tree(&view, &err));
	must(pdx_calls_write_csv(&view, &out, &err));
	view.request = &(struct pdx_calls_request){ .symbol = "_start" };
	must(pdx_calls_find_neighbours(&view, NULL, &err));
	must(pdx_calls_write_csv(&view, &out, &err));
	must(pdx_write_pprof(&pprof, &query.profile, &view.cost, input->recording, &err));
	pdx_input_close(input);
	return formatted(
		"%s%s", pdx_out_text(&out),
		run_ok("gzip -d <%s | grep -aoE '\\[cut\\]|wait|sleeping' | sed 's/^/pprof /'",
		       write_scratch("pprof", pprof.bytes, pprof.used)));
}

Test(stack_marks, where_unwinding_stopped_or_a_thread_waited)
{
	static const char *const parts[] = {
		";draw_row;[sleeping] 613\n",
		"\nsummarise;[cut];_start;",
		"\n0,[cut],130,",
		"\n0,_start,613,",
		",[sleeping],613,",
		"\ncaller,[cut],130,",
		"\noutermost,_start,613,",
		"pprof [cut]\n",
		"pprof sleeping\n",
	};
	const char *views = every_view(PDX_STACK_DUMP_TOO_SHORT);

	for (size_t i = 0; i < PDX_COUNT(parts); i++)
		expect_contains(views, parts[i]);
}

Test(stack_marks, the_chains_of_the_kernel_stay_as_written)
{
	expect_lacks(every_view(PDX_STACK_NO_FRAME_POINTER), "[cut]");
}
