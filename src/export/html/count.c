/* All that the page shows of a recording, from one pass over its records. */
#include "export/html/parts.h"
#include "recording/stacks/reader.h"

static enum pdx_status count_samples(struct pdx_html_data *data, struct pdx_error *err)
{
	struct pdx_consumer activity = pdx_activity_of_records(&data->activity);
	struct pdx_overview_request request = *data->request;
	struct pdx_query *query = request.query;

	request.stack_details = PDX_DETAIL_SYMBOL | PDX_DETAIL_COMM;
	query->details |= PDX_DETAIL_ADDRESS | PDX_DETAIL_INSN_TEXT | PDX_DETAIL_FUNCTION;
	query->consumers = &activity;

	enum pdx_status status = pdx_overview_count(&data->overview, &request, err);

	query->consumers = NULL;
	return status;
}

/* Stacks by function are far fewer than by instruction, so they are a query of their own. */
static enum pdx_status walk_trace(struct pdx_html_data *data, struct pdx_error *err)
{
	struct pdx_consumer activity = pdx_activity_of_trace(&data->activity);

	pdx_query_fini(&data->overview.stacks);
	data->overview.stacks.without_trace = false;
	data->overview.stacks.consumers = data->recording->trace.config.timed ? &activity : NULL;

	enum pdx_status status = pdx_input_query(data->request->input, &data->overview.stacks, err);

	data->overview.stacks.consumers = NULL;
	return status;
}

enum pdx_status pdx_html_count(struct pdx_html_data *data, struct pdx_error *err)
{
	PDX_TRY(count_samples(data, err));
	data->profile = &data->request->query->profile;
	data->total = pdx_profile_basis(data->profile).total;
	if (!data->profile->entries.count)
		return PDX_OK;
	data->event = data->profile->events.items;
	if (!data->recording)
		data->why_no_stacks = "Call stacks: a saved profile holds none.";
	else if (pdx_is_estimate(data->event->name, data->event->traced))
		data->why_no_stacks = "Call stacks: an estimate from branch records has none.";
	else if (data->event->traced)
		return walk_trace(data, err);
	else if (!pdx_event_has_stacks(data->event->recorded,
				       pdx_capture_info(data->recording->capture)))
		data->why_no_stacks =
			"Call stacks: the samples have no call chains; perf record -g adds them.";
	return PDX_OK;
}
