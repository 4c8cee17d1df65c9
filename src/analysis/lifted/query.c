#include "analysis/lifted/query.h"

#include "profile/query/gaps.h"

static enum pdx_status count_frames(struct pdx_input *input, struct pdx_query *query,
				    const struct pdx_frame_window *window, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_selector_fini) struct pdx_selector selector = { 0 };
	struct pdx_recording *recording = input->recording;

	PDX_TRY(pdx_input_need_recording(input, "--frame-marker", "times", err));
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

/* Whether the samples that may be counted all have the callers in user space. */
static bool samples_have_stacks(const struct pdx_recording *recording,
				const struct pdx_query *query, const char *marker)
{
	const struct pdx_capture_info *info = pdx_capture_info(recording->capture);
	const struct pdx_names wanted = query->filter.events;
	bool any = false;

	for (size_t i = 0; i < info->event_count; i++) {
		const struct pdx_event *event = info->events[i];
		bool may_count = !wanted.count &&
				 !(marker && pdx_names_event(marker, event->name)) &&
				 !pdx_names_event("dummy", event->name);

		for (size_t j = 0; j < wanted.count; j++)
			may_count |= pdx_names_event(wanted.items[j], event->name);
		if (may_count && (!(event->attr.sample_type & PERF_SAMPLE_CALLCHAIN) ||
				  event->attr.exclude_callchain_user))
			return false;
		any |= may_count;
	}
	return any;
}

static enum pdx_status count(struct pdx_input *input, struct pdx_query *query,
			     const struct pdx_frame_window *window, struct pdx_error *err)
{
	return window->marker ? count_frames(input, query, window, err)
			      : pdx_input_query(input, query, err);
}

/* A trace's stacks take the ordered walker, which is slow. So it runs only if they will matter. */
static enum pdx_status build(struct pdx_lifted *lifted, struct pdx_input *input,
			     struct pdx_query *query, const struct pdx_frame_window *window,
			     const struct pdx_lifted_request *request, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_diagnostics_fini) struct pdx_diagnostics diags = { 0 };

	PDX_TRY(pdx_lifted_build(lifted, &query->profile, request, &diags, err));
	if (!lifted->traced || !lifted->calls_runtime || request->without_runtime ||
	    !input->recording || query->engine == PDX_PT_ENGINE_LIBIPT) {
		pdx_diagnostics_append(input->diags, &diags, NULL);
		return PDX_OK;
	}
	pdx_lifted_fini(lifted);
	pdx_query_fini(query);
	query->details |= PDX_DETAIL_STACKS;
	query->damage_known = true;
	PDX_TRY(count(input, query, window, err));
	return pdx_lifted_build(lifted, &query->profile, request, input->diags, err);
}

enum pdx_status pdx_lifted_query(struct pdx_lifted *lifted, struct pdx_input *input,
				 struct pdx_query *query, const struct pdx_frame_window *window,
				 struct pdx_lifted_request request, struct pdx_error *err)
{
	const struct pdx_recording *recording = input->recording;

	query->details |= PDX_LIFTED_DETAILS;
	query->without_gaps = true;
	if (recording && recording->trace.present)
		query->details |= PDX_DETAIL_EDGES | PDX_DETAIL_INSN;
	if (recording && !request.without_runtime &&
	    samples_have_stacks(recording, query, window->marker))
		query->details |= PDX_DETAIL_STACKS;
	PDX_TRY(count(input, query, window, err));
	/* Code outside the lifted binary needs symbols, but no lines. */
	PDX_TRY(pdx_profile_diagnose_gaps(&query->profile, PDX_DETAIL_SYMBOL, input->diags, err));
	request.all_threads = query->filter.tids.list.count || query->filter.comms.count;
	request.resolver = pdx_input_resolver(input);
	PDX_TRY(build(lifted, input, query, window, &request, err));
	if (lifted->recognised)
		pdx_diagnose(input->diags, PDX_SEVERITY_DETAIL, LIFTER_USED,
			     .subject = lifted->lifter->name, .amount = lifted->threads);
	return pdx_sources_status(request.sources, err);
}
