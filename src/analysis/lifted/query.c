#include "analysis/lifted/query.h"

#include "profile/query/gaps.h"
#include "recording/stacks/reader.h"

static enum pdx_status count_frames(struct pdx_input *input, struct pdx_query *query,
				    const struct pdx_frame_window *window, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_selector_fini) struct pdx_selector selector = { 0 };
	struct pdx_recording *recording = input->recording;

	if (!recording)
		return pdx_input_need_recording(input, "--frame-marker", "times", err);
	PDX_TRY(pdx_recording_select(recording, &query->filter, &selector, err));
	PDX_TRY(pdx_frame_window_apply(window, recording, &selector.times, err));
	query->filter.times = &selector.times;

	/* The marker may be the first event, but it is not the one to count. */
	const char *event = pdx_frame_window_other_event(window, recording);

	if (event && !query->filter.events.count &&
	    !(recording->trace.present && recording->trace.config.branches)) {
		query->filter.events = (struct pdx_names){ &event, 1 };
		pdx_diagnose(input->diags, PDX_SEVERITY_INFO, EVENT_BESIDE_MARKER,
			     .subject = event);
	}

	enum pdx_status status = pdx_input_query(input, query, err);

	query->filter = selector.filter;
	return status;
}

enum { TRACE_DETAILS = PDX_DETAIL_EDGES | PDX_DETAIL_INSN_TEXT };

/* Which event is counted is known only afterwards. A wrong guess costs a second pass. */
static unsigned guess_details(const struct pdx_recording *recording, bool without_runtime)
{
	const struct pdx_capture_info *info = pdx_capture_info(recording->capture);
	bool stacks = info->event_count && !without_runtime;

	for (size_t i = 0; i < info->event_count; i++) {
		const struct pdx_event *event = info->events[i];

		if (event->name && strstr(event->name, "intel_pt"))
			return TRACE_DETAILS;
		stacks &= pdx_event_has_user_stacks(event, info) ||
			  (i && pdx_names_event("dummy", event->name));
	}
	return stacks ? PDX_DETAIL_STACKS : 0;
}

/* A trace's stacks take the ordered walker, which is slow. So they wait until they will matter. */
static unsigned needed_details(const struct pdx_lifted *lifted, const struct pdx_query *query,
			       const struct pdx_capture_info *info, bool without_runtime)
{
	unsigned details = lifted->traced ? TRACE_DETAILS : 0;
	bool stacks = lifted->traced && !pdx_is_estimate(lifted->event, true) &&
		      lifted->calls_runtime && query->engine != PDX_PT_ENGINE_LIBIPT;

	pdx_vec_each (event, &query->profile.events)
		stacks |= event->name == lifted->event && event->recorded &&
			  pdx_event_has_user_stacks(event->recorded, info) &&
			  lifted->work > lifted->lifted;
	return details | (stacks && !without_runtime ? PDX_DETAIL_STACKS : 0);
}

static enum pdx_status count(struct pdx_input *input, struct pdx_query *query,
			     const struct pdx_frame_window *window, struct pdx_error *err)
{
	return window->marker ? count_frames(input, query, window, err)
			      : pdx_input_query(input, query, err);
}

/* Counts again for as long as the report shows that further details would add to it. */
static enum pdx_status build(struct pdx_lifted *lifted, struct pdx_input *input,
			     struct pdx_query *query, const struct pdx_frame_window *window,
			     const struct pdx_lifted_request *request, struct pdx_error *err)
{
	for (;;) {
		PDX_CLEANUP(pdx_diagnostics_fini) struct pdx_diagnostics diags = { 0 };

		PDX_TRY(pdx_lifted_build(lifted, &query->profile, request, &diags, err));

		unsigned needed =
			input->recording
				? needed_details(lifted, query,
						 pdx_capture_info(input->recording->capture),
						 request->without_runtime)
				: 0;

		if (!(needed & ~query->details)) {
			pdx_diagnostics_append(input->diags, &diags, NULL);
			return PDX_OK;
		}
		pdx_lifted_fini(lifted);
		pdx_query_fini(query);
		query->details |= needed;
		query->damage_known = true;
		PDX_TRY(count(input, query, window, err));
	}
}

enum pdx_status pdx_lifted_query(struct pdx_lifted *lifted, struct pdx_input *input,
				 struct pdx_query *query, const struct pdx_frame_window *window,
				 struct pdx_lifted_request request, struct pdx_error *err)
{
	query->details |= PDX_LIFTED_DETAILS | (request.annotate ? PDX_DETAIL_INSN_TEXT : 0);
	query->without_gaps = true;
	if (input->recording)
		query->details |= guess_details(input->recording, request.without_runtime);
	PDX_TRY(count(input, query, window, err));
	/* Code outside the lifted binary needs symbols, but no lines. */
	PDX_TRY(pdx_profile_diagnose_gaps(&query->profile, PDX_DETAIL_SYMBOL, input->diags, err));
	request.all_threads = query->filter.tids.list.count || query->filter.comms.count;
	request.executions = true;
	request.resolver = pdx_input_resolver(input);
	PDX_TRY(build(lifted, input, query, window, &request, err));
	if (lifted->recognised)
		pdx_diagnose(input->diags, PDX_SEVERITY_DETAIL, LIFTER_USED,
			     .subject = lifted->lifter->name, .amount = lifted->threads);
	return pdx_sources_status(request.sources, err);
}
