/* Stacks by time on and off the CPU. The same pass times the calls of the hottest function. */
#include "analysis/calls/durations.h"
#include "export/html/parts.h"

enum { SLOWEST_CALLS = 10 };

static bool is_timed_trace(const struct pdx_html_data *data)
{
	return data->event->traced && data->event->offers & PDX_OFFER(PDX_QUANTITY_TIME);
}

static bool has_waits(const struct pdx_html_data *data)
{
	if (data->event->traced)
		return is_timed_trace(data) && data->overview.schedule.threads.count;

	const struct pdx_event *source = pdx_wait_source(data->recording->capture);

	return source && source->yielded;
}

static enum pdx_status choose_function(struct pdx_html_data *data, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups groups = { 0 };

	/* Such filters act on the finished profile, which has no single calls. */
	if (pdx_html_is_of_some_code(data))
		return PDX_OK;
	PDX_TRY(pdx_profile_group_by(data->profile, "symbol", &groups, err));
	pdx_vec_each (row, &groups.rows)
		if (!data->times.timed_function && !pdx_cell_is_unknown(&row->values[0]))
			data->times.timed_function = row->values[0].text;
	return PDX_OK;
}

enum pdx_status pdx_html_count_times(struct pdx_html_data *data, struct pdx_error *err)
{
	static const char *const metrics[2][2] = { { NULL, "offcpu" }, { "time", "time,offcpu" } };
	bool timed = is_timed_trace(data), waited = has_waits(data);

	if (!timed && !waited)
		return PDX_OK;
	data->times = pdx_query_beside(data->request->query,
				       PDX_DETAIL_STACKS | PDX_DETAIL_SYMBOL | PDX_DETAIL_COMM);
	data->times.metrics = (struct pdx_names){ &metrics[timed][waited], 1 };
	data->times.without_trace = !timed;
	if (timed)
		PDX_TRY(choose_function(data, err));

	enum pdx_status status = pdx_input_query(data->request->input, &data->times, err);

	if (status == PDX_UNSUPPORTED || status == PDX_NOT_FOUND) {
		pdx_html_omit(data, "Flame graphs of time: %s.", err->message);
		return PDX_OK;
	}
	data->has_time = timed;
	data->has_waits = waited;
	return status;
}

enum pdx_status pdx_html_add_durations(struct pdx_html_data *data, struct pdx_error *err)
{
	/* The command that lists a call has its own --tid and --time, which the user's would widen.
	 */
	const char *input = data->request->arguments.input;
	const struct pdx_calls_request request = { .symbol = data->times.timed_function,
						   .input_arguments = input ? input : "",
						   .top = SLOWEST_CALLS };
	const struct pdx_calls_view view = { .request = &request, .profile = &data->times.profile };

	if (!data->has_time || !view.profile->durations.timed)
		return PDX_OK;
	pdx_json_object(&data->json, "timed");
	pdx_json_string(&data->json, "symbol", request.symbol);
	PDX_TRY(pdx_durations_write_json(&view, &data->json, err));
	pdx_json_end_object(&data->json);
	return PDX_OK;
}
