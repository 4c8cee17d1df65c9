#include "analysis/calls/query.h"
#include "api/options.h"

struct pdx_call_summary {
	struct pdx_query query; /* only its profile outlasts the making */
	PDX_VEC(struct pdx_relative) relatives;
	PDX_VEC(struct pdx_slow_call) slowest;
	struct pdx_arena arena;
};

static enum pdx_status publish(struct pdx_call_summary *calls, const struct pdx_calls_view *view,
			       struct pdx_error *err)
{
	static const enum pdx_relation relations[] = {
		[PDX_ROLE_FUNCTION] = PDX_RELATION_SELF,
		[PDX_ROLE_CALLER] = PDX_RELATION_CALLER,
		[PDX_ROLE_OUTERMOST] = PDX_RELATION_OUTERMOST,
		[PDX_ROLE_CALLEE] = PDX_RELATION_CALLEE,
	};

	pdx_vec_each (row, &view->neighbours) {
		struct pdx_relative relative = { .relation = relations[row->role],
						 .symbol =
							 pdx_arena_string(&calls->arena, row->name),
						 .count = row->amount.count,
						 .weight = row->amount.weight,
						 .has_calls = row->has_calls,
						 .calls = row->calls };

		if (!relative.symbol || !pdx_vec_push(&calls->relatives, relative))
			return pdx_fail_memory(err);
	}
	pdx_vec_each (call, &view->profile->durations.slowest) {
		struct pdx_slow_call slow = { call->pid, call->tid, call->time, call->duration };

		if (!pdx_vec_push(&calls->slowest, slow))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}

static enum pdx_status build(struct pdx_call_summary *calls, struct pdx_input *input,
			     const char *symbol, const struct pdx_profile_options *given,
			     struct pdx_error *err)
{
	PDX_CLEANUP(pdx_filter_fini) struct pdx_filter filter = { 0 };
	PDX_CLEANUP(pdx_calls_view_fini) struct pdx_calls_view view = { 0 };
	struct pdx_profile_options options = { 0 };
	struct pdx_calls_request request = { .symbol = symbol };

	PDX_TRY(pdx_options_read(&options, sizeof(options), given, "pdx_profile_options", err));
	PDX_TRY(pdx_options_check_bits(options.flags, 0, "flags of calls", err));
	PDX_TRY(pdx_options_filter(&calls->arena, options.selection, &filter, err));
	PDX_TRY(pdx_options_copy_list(&calls->arena, options.events, &filter.events, err));
	PDX_TRY(pdx_input_need_recording(input, "pdx_calls_new", "call stacks", err));
	calls->query = (struct pdx_query){ .filter = filter,
					   .metrics = { &options.metrics, options.metrics != NULL },
					   .threads = pdx_options_threads(options.threads) };
	PDX_TRY(pdx_calls_query(&view, input, &calls->query, &request, err));
	return publish(calls, &view, err);
}

enum pdx_status pdx_calls_new(struct pdx_call_summary **calls, struct pdx_input *input,
			      const char *symbol, const struct pdx_profile_options *options,
			      struct pdx_error *err)
{
	struct pdx_call_summary *made = calloc(1, sizeof(*made));
	enum pdx_status status =
		made ? build(made, input, symbol, options, err) : pdx_fail_memory(err);

	*calls = status == PDX_OK ? made : NULL;
	if (status != PDX_OK)
		pdx_calls_free(made);
	return status;
}

void pdx_calls_free(struct pdx_call_summary *calls)
{
	if (!calls)
		return;
	pdx_query_fini(&calls->query);
	pdx_vec_fini(&calls->relatives);
	pdx_vec_fini(&calls->slowest);
	pdx_arena_fini(&calls->arena);
	free(calls);
}

const struct pdx_relative *pdx_calls_relative_at(const struct pdx_call_summary *calls, size_t index)
{
	return index < calls->relatives.count ? &calls->relatives.items[index] : NULL;
}

const struct pdx_slow_call *pdx_calls_slowest_at(const struct pdx_call_summary *calls, size_t index)
{
	return index < calls->slowest.count ? &calls->slowest.items[index] : NULL;
}

uint64_t pdx_calls_percentile(const struct pdx_call_summary *calls, unsigned percent)
{
	const struct pdx_durations *durations = &calls->query.profile.durations;

	return durations->calls ? pdx_durations_percentile(durations, PDX_MIN(percent, 100U), false)
				: 0;
}
