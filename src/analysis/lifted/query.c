#include "analysis/lifted/query.h"

#include "profile/query/gaps.h"
#include "profile/query/stack_quality.h"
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

/* Which event is counted is known only afterwards. A wrong guess costs a second pass. */
static bool expects_stacks(const struct pdx_recording *recording)
{
	const struct pdx_capture_info *info = pdx_capture_info(recording->capture);
	bool stacks = info->event_count;

	for (size_t i = 0; i < info->event_count; i++) {
		const struct pdx_event *event = info->events[i];

		if (event->name && strstr(event->name, "intel_pt"))
			return false;
		stacks &= pdx_event_has_user_stacks(event, info) ||
			  (i && pdx_names_event("dummy", event->name));
	}
	return stacks;
}

/* A trace's stacks by address cost much memory, so they wait until they will matter. */
static bool stacks_would_add(const struct pdx_lifted *lifted, const struct pdx_query *query,
			     const struct pdx_recording *recording)
{
	if (query->details & PDX_DETAIL_STACKS || !lifted->event)
		return false;
	if (lifted->traced)
		return !pdx_is_estimate(lifted->event, true) && lifted->calls_runtime &&
		       query->engine != PDX_PT_ENGINE_LIBIPT;

	const struct pdx_event *event = query->profile.events.items->recorded;

	return event && lifted->work > lifted->lifted &&
	       pdx_event_has_user_stacks(event, pdx_capture_info(recording->capture));
}

static enum pdx_status count(struct pdx_input *input, struct pdx_query *query,
			     const struct pdx_frame_window *window, struct pdx_error *err)
{
	return window->marker ? count_frames(input, query, window, err)
			      : pdx_input_query(input, query, err);
}

static bool names_threads(const struct pdx_filter *filter)
{
	return filter->tids.list.count || filter->comms.count;
}

static bool wants_stacks(const struct pdx_lifted *lifted, const struct pdx_input *input,
			 const struct pdx_query *query, const struct pdx_lifted_request *request)
{
	return input->recording && !request->without_runtime &&
	       stacks_would_add(lifted, query, input->recording);
}

/* What is amiss with lifted code goes to `found`, and is that of the last count. */
static enum pdx_status count_and_build(struct pdx_lifted *lifted, struct pdx_input *input,
				       struct pdx_query *query,
				       const struct pdx_frame_window *window,
				       struct pdx_lifted_request request,
				       struct pdx_diagnostics *found, struct pdx_error *err)
{
	pdx_diagnostics_fini(found);
	query->details |= PDX_LIFTED_DETAILS | (request.annotate ? PDX_DETAIL_INSN_TEXT : 0);
	query->without_gaps = true;
	query->guest_diags = found;

	enum pdx_status status = count(input, query, window, err);

	query->guest_diags = NULL;
	PDX_TRY(status);
	request.all_threads = names_threads(&query->filter);
	PDX_TRY(pdx_lifted_build(lifted, &query->profile, &request, err));
	if (!wants_stacks(lifted, input, query, &request))
		return PDX_OK;
	pdx_lifted_fini(lifted);
	pdx_query_fini(query);
	query->details |= PDX_DETAIL_STACKS;
	query->damage_known = true;
	return count_and_build(lifted, input, query, window, request, found, err);
}

enum pdx_status pdx_lifted_query(struct pdx_lifted *lifted, struct pdx_input *input,
				 struct pdx_query *query, const struct pdx_frame_window *window,
				 struct pdx_lifted_request request, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_diagnostics_fini) struct pdx_diagnostics found = { 0 };

	if (input->recording && !request.without_runtime && expects_stacks(input->recording))
		query->details |= PDX_DETAIL_STACKS;
	PDX_TRY(count_and_build(lifted, input, query, window, request, &found, err));
	/* Code outside the lifted binary needs symbols, but no lines. */
	PDX_TRY(pdx_profile_diagnose_gaps(&query->profile, PDX_DETAIL_SYMBOL, input->diags, err));
	pdx_diagnostics_append(input->diags, &found, NULL);
	/* The runtime in a cut stack may lack its guest caller. */
	if (lifted->runtime)
		PDX_TRY(pdx_profile_diagnose_stacks(&query->profile, PDX_SEVERITY_INFO,
						    input->diags, err));
	if (lifted->code->recognised)
		pdx_diagnose(input->diags, PDX_SEVERITY_DETAIL, LIFTER_USED,
			     .subject = lifted->code->lifter, .amount = lifted->threads);
	return PDX_OK;
}

static enum pdx_status look_for(struct pdx_lifted *lifted, struct pdx_input *input,
				struct pdx_query *done, struct pdx_query *own,
				struct pdx_lifted_request request, struct pdx_error *err)
{
	if (!done->profile.guest)
		PDX_TRY(pdx_input_name_guests(input, done, err));
	if (!done->profile.guest->recognised)
		return PDX_OK;
	request.all_threads = names_threads(&done->filter);
	PDX_TRY(pdx_lifted_build(lifted, &done->profile, &request, err));
	/* A trace must be named with its edges, and before any condition drops a part of it. */
	if (!lifted->traced && !wants_stacks(lifted, input, done, &request))
		return PDX_OK;
	*own = pdx_query_beside(done, lifted->traced ? 0 : PDX_DETAIL_STACKS);
	own->without_trace = false;
	own->engine = done->engine;
	pdx_lifted_fini(lifted);
	return count_and_build(lifted, input, own, &(struct pdx_frame_window){ 0 }, request,
			       done->guest_diags, err);
}

enum pdx_status pdx_lifted_look_for(struct pdx_lifted *lifted, struct pdx_input *input,
				    struct pdx_query *done, struct pdx_query *own,
				    struct pdx_lifted_request request,
				    struct pdx_diagnostics *diags, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_diagnostics_fini) struct pdx_diagnostics found = { 0 };

	done->guest_diags = &found;

	enum pdx_status status = look_for(lifted, input, done, own, request, err);

	done->guest_diags = NULL;
	if (lifted->code)
		pdx_diagnostics_append(diags, &found, NULL);
	return status;
}
