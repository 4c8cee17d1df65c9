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

enum pdx_status pdx_lifted_query(struct pdx_lifted *lifted, struct pdx_input *input,
				 struct pdx_query *query, const struct pdx_frame_window *window,
				 struct pdx_lifted_request request, struct pdx_error *err)
{
	query->details |= PDX_LIFTED_DETAILS;
	query->without_gaps = true;
	PDX_TRY(window->marker ? count_frames(input, query, window, err)
			       : pdx_input_query(input, query, err));
	/* Code outside the lifted binary needs symbols, but no lines. */
	PDX_TRY(pdx_profile_diagnose_gaps(&query->profile, PDX_DETAIL_SYMBOL, input->diags, err));
	request.all_threads = query->filter.tids.list.count || query->filter.comms.count;
	request.resolver = pdx_input_resolver(input);
	PDX_TRY(pdx_lifted_build(lifted, &query->profile, &request, input->diags, err));
	if (lifted->recognised)
		pdx_diagnose(input->diags, PDX_SEVERITY_DETAIL, LIFTER_USED,
			     .subject = lifted->lifter->name, .amount = lifted->threads);
	return pdx_sources_status(request.sources, err);
}
