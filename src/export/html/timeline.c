/* When the busiest threads ran: from context switches, else from the samples or the trace. */
#include <math.h>

#include "export/html/parts.h"

enum { MOST_LANES = 64, MOST_BINS = 1000 };

struct thread {
	int32_t key;	/* the tid */
	uint64_t total; /* nanoseconds on a CPU, samples or instructions */
	const char *comm;
	double *bins;
	double *unknown; /* nanoseconds for which the switches do not tell whether it ran */
};

struct lanes {
	struct pdx_html_data *data;
	int32_t source; /* of the activity that is shown */
	struct pdx_selector selector;
	struct pdx_map threads; /* in the end, only those with a lane */
	size_t thread_count;
	struct pdx_range span;
	uint64_t step; /* nanoseconds in a bin */
	size_t bin_count;
	struct pdx_arena arena;
};

static void lanes_fini(struct lanes *lanes)
{
	pdx_selector_fini(&lanes->selector);
	pdx_map_fini(&lanes->threads);
	pdx_arena_fini(&lanes->arena);
}

static enum pdx_status add_thread(struct lanes *lanes, struct thread more, struct pdx_error *err)
{
	bool added;
	struct thread *thread = pdx_map_insert(&lanes->threads, &more.key, &added);

	if (!thread)
		return pdx_fail_memory(err);
	if (added)
		*thread = more;
	else
		thread->total = pdx_saturating_add(thread->total, more.total);
	return PDX_OK;
}

static enum pdx_status find_switching_threads(struct lanes *lanes, struct pdx_error *err)
{
	pdx_vec_each (times, &lanes->data->overview.schedule.threads)
		if (times->on_cpu || (times->unknown && lanes->data->overview.schedule.returns))
			PDX_TRY(add_thread(lanes,
					   (struct thread){ .key = times->tid,
							    .total = times->on_cpu,
							    .comm = times->comm },
					   err));
	return PDX_OK;
}

/* A thread that was renamed goes by the name under which it did most. */
static enum pdx_status find_counted_threads(struct lanes *lanes, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups groups = { 0 };

	PDX_TRY(pdx_profile_group_by(lanes->data->profile, "tid,comm", &groups, err));
	pdx_vec_each (row, &groups.rows) {
		const struct pdx_cell *cells = row->values;
		struct thread thread = {
			.key = cells[0].type == PDX_CELL_ID ? (int32_t)cells[0].id : PDX_NO_ID,
			.total = row->amount.count,
			.comm = cells[1].text,
		};

		PDX_TRY(add_thread(lanes, thread, err));
	}
	return PDX_OK;
}

static int compare_threads(const void *left, const void *right)
{
	const struct thread *a = left, *b = right;

	return a->total != b->total ? PDX_COMPARE(b->total, a->total) : PDX_COMPARE(a->key, b->key);
}

/* Keeps the busiest threads, in that order, and gives each its bins. */
static enum pdx_status choose_lanes(struct lanes *lanes, struct pdx_error *err)
{
	struct thread busiest[MOST_LANES];
	size_t count = PDX_MIN(lanes->threads.count, MOST_LANES);

	lanes->thread_count = lanes->threads.count;
	qsort(lanes->threads.entries, lanes->threads.count, sizeof(*busiest), compare_threads);
	memcpy(busiest, lanes->threads.entries, count * sizeof(*busiest));
	pdx_map_clear(&lanes->threads);
	for (size_t i = 0; i < count; i++) {
		busiest[i].bins = pdx_arena_alloc(&lanes->arena, MOST_BINS, sizeof(double));
		busiest[i].unknown = pdx_arena_alloc(&lanes->arena, MOST_BINS, sizeof(double));
		if (!busiest[i].bins || !busiest[i].unknown)
			return pdx_fail_memory(err);
		busiest[i].total = 0;
		PDX_TRY(add_thread(lanes, busiest[i], err));
	}
	return PDX_OK;
}

/* False if no time passes within the selection. */
static bool divide_time(struct lanes *lanes, struct pdx_range span, size_t bins)
{
	const struct pdx_ranges *times = &lanes->selector.times;

	if (times->list.count) {
		span.first = PDX_MAX(span.first, times->list.items[0].first);
		span.last = PDX_MIN(span.last, pdx_vec_last(&times->list)->last);
	}
	if (span.first >= span.last || span.last == PDX_NO_TIME)
		return false;
	lanes->span = span;
	lanes->step = (span.last - span.first) / bins + 1;
	lanes->bin_count = (span.last - span.first) / lanes->step + 1;
	return true;
}

/* A trace may begin a little before the first record, and end after the last. */
static uint64_t offset_of(const struct lanes *lanes, uint64_t time)
{
	return PDX_MIN(PDX_MAX(time, lanes->span.first), lanes->span.last) - lanes->span.first;
}

/* Shares each bin of the activity among those of its lane that it overlaps. */
static void fill_lanes(struct lanes *lanes)
{
	const struct pdx_activity *activity = &lanes->data->activity;

	pdx_map_each (struct pdx_activity_bin, bin, &activity->bins) {
		struct thread *thread = pdx_map_find(&lanes->threads, &bin->key.tid);
		uint64_t start = bin->key.number << activity->shift;
		uint64_t first = offset_of(lanes, start);
		uint64_t end = offset_of(lanes, start | ((UINT64_C(1) << activity->shift) - 1)) + 1;
		bool unknown = bin->key.source == PDX_ACTIVITY_UNKNOWN;

		if (!thread || (unknown ? PDX_ACTIVITY_ON_CPU : bin->key.source) != lanes->source)
			continue;
		thread->total = pdx_saturating_add(thread->total, unknown ? 0 : bin->amount);
		for (uint64_t at = first, length; at < end; at += length) {
			length = PDX_MIN(lanes->step - at % lanes->step, end - at);
			(unknown ? thread->unknown : thread->bins)[at / lanes->step] +=
				(double)bin->amount * (double)length / (double)(end - first);
		}
	}
}

static double percent_of_step(const struct lanes *lanes, double nanoseconds)
{
	return fmin(100, ceil(100 * nanoseconds / (double)lanes->step));
}

static void write_unknown(const struct lanes *lanes, const struct thread *thread)
{
	struct pdx_json *json = &lanes->data->json;
	size_t count = lanes->bin_count;

	while (count && thread->unknown[count - 1] <= 0)
		count--;
	pdx_json_array(json, "unknown");
	for (size_t i = 0; i < count; i++)
		pdx_json_count(json, NULL, (uint64_t)percent_of_step(lanes, thread->unknown[i]));
	pdx_json_end_array(json);
}

/*
 * Time on a CPU is written in hundredths of a bin, rounded up so that a short run shows. Counts are
 * rounded so that they still add up.
 */
static void write_lane(const struct lanes *lanes, const struct thread *thread)
{
	struct pdx_json *json = &lanes->data->json;
	double sum = 0;

	pdx_json_object(json, NULL);
	pdx_json_string(json, "name", thread->comm ? thread->comm : PDX_UNKNOWN);
	pdx_json_signed(json, "tid", thread->key);
	pdx_json_array(json, "bins");
	for (size_t i = 0; i < lanes->bin_count; i++) {
		double value = lanes->source == PDX_ACTIVITY_ON_CPU
				       ? percent_of_step(lanes, thread->bins[i])
				       : round(sum + thread->bins[i]) - round(sum);

		pdx_json_count(json, NULL, (uint64_t)value);
		sum += thread->bins[i];
	}
	pdx_json_end_array(json);
	write_unknown(lanes, thread);
	pdx_json_count(json, "total", thread->total);
	pdx_json_end_object(json);
}

static void write_lanes(const struct lanes *lanes)
{
	struct pdx_html_data *data = lanes->data;
	struct pdx_json *json = &data->json;

	pdx_json_object(json, "timeline");
	pdx_json_string(json, "origin",
			lanes->source == PDX_ACTIVITY_ON_CPU   ? "switches"
			: lanes->source == PDX_ACTIVITY_TRACED ? "trace"
							       : "samples");
	pdx_json_count(json, "start", lanes->span.first);
	pdx_json_count(json, "step", lanes->step);
	pdx_json_array(json, "lanes");
	pdx_map_each (struct thread, thread, &lanes->threads)
		write_lane(lanes, thread);
	pdx_json_end_array(json);
	pdx_json_bool(json, "allCode", pdx_html_is_of_some_code(data));
	pdx_json_end_object(json);
	if (lanes->thread_count > MOST_LANES)
		pdx_html_omit(data, "Timeline: the %s least busy of %s threads.",
			      PDX_GROUPED(lanes->thread_count - MOST_LANES),
			      PDX_GROUPED(lanes->thread_count));
}

static enum pdx_status leave_out(struct pdx_html_data *data, const char *reason)
{
	pdx_html_omit(data, "Timeline: %s.", reason);
	return PDX_OK;
}

enum pdx_status pdx_html_add_timeline(struct pdx_html_data *data, struct pdx_error *err)
{
	static const char timeless[] = "the capture spans no time; perf record -T records times";
	PDX_CLEANUP(lanes_fini)
	struct lanes lanes = { .data = data,
			       .source = PDX_ACTIVITY_ON_CPU,
			       .threads = PDX_MAP(struct thread) };

	if (!data->recording)
		return leave_out(data, "a saved profile holds no times");

	const struct pdx_capture_tally *tally = pdx_capture_tally(data->recording->capture);
	struct pdx_range span = { tally->first_time, tally->last_time };
	size_t bins = MOST_BINS;

	PDX_TRY(pdx_recording_select(data->recording, &data->request->query->filter,
				     &lanes.selector, err));
	PDX_TRY(find_switching_threads(&lanes, err));
	if (!lanes.threads.count) {
		if (!data->event || pdx_is_estimate(data->event->name, data->event->traced))
			return PDX_OK;
		if (data->event->traced && !data->recording->trace.config.timed)
			return leave_out(data, timeless);
		lanes.source = data->event->traced ? PDX_ACTIVITY_TRACED
						   : (int32_t)data->event->recorded->index;
		PDX_TRY(find_counted_threads(&lanes, err));
	}
	if (lanes.source >= 0) {
		/* Bins that hold a sample each would show only the sampling clock. */
		bins = PDX_MIN(MOST_BINS, data->total.count / 8 + 1);
		span = data->recording->times;
	}
	if (!divide_time(&lanes, span, bins))
		return leave_out(data, timeless);
	PDX_TRY(choose_lanes(&lanes, err));
	fill_lanes(&lanes);
	write_lanes(&lanes);
	return PDX_OK;
}
