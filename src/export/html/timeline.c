/* When the busiest threads ran: from context switches, else from the samples or the trace. */
#include "recording/timeline.h"
#include "export/html/parts.h"

enum { MOST_LANES = 64, MOST_BINS = 1000 };

struct thread {
	int32_t key; /* the tid */
	int32_t pid;
	uint64_t total; /* nanoseconds on a CPU, samples or instructions */
	const char *comm;
	uint64_t *bins;
};

struct lanes {
	struct pdx_html_data *data;
	struct pdx_recording *recording;
	const struct pdx_filter *filter;
	const struct pdx_event *event; /* whose samples are shown */
	struct pdx_ranges times;
	struct pdx_map threads; /* in the end, only those with a lane */
	size_t thread_count;
	struct pdx_range span;
	uint64_t step; /* nanoseconds in a bin */
	size_t bin_count;
	struct pdx_arena arena;
};

static void lanes_fini(struct lanes *lanes)
{
	pdx_ranges_fini(&lanes->times);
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
	pdx_vec_each (times, &lanes->data->request->source->schedule->threads) {
		uint64_t until;
		const struct pdx_task *task = pdx_machine_task(
			lanes->recording->machine, times->tid, times->last_seen, &until);
		struct thread thread = { times->tid, times->pid, times->on_cpu, task->comm, NULL };

		if (times->on_cpu &&
		    pdx_filter_thread(lanes->filter, times->pid, times->tid, task->comm))
			PDX_TRY(add_thread(lanes, thread, err));
	}
	return PDX_OK;
}

/* A thread that was renamed goes by the name under which it did most. */
static enum pdx_status find_counted_threads(struct lanes *lanes, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups groups = { 0 };

	PDX_TRY(pdx_html_group(lanes->data, "tid,pid,comm", &groups, err));
	pdx_vec_each (row, &groups.rows) {
		const struct pdx_cell *cells = row->values;
		struct thread thread = {
			.key = cells[0].type == PDX_CELL_ID ? (int32_t)cells[0].id : PDX_NO_ID,
			.pid = cells[1].type == PDX_CELL_ID ? (int32_t)cells[1].id : PDX_NO_ID,
			.total = row->amount.count,
			.comm = cells[2].text,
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
		busiest[i].bins = pdx_arena_alloc(&lanes->arena, MOST_BINS, sizeof(uint64_t));
		if (!busiest[i].bins)
			return pdx_fail_memory(err);
		memset(busiest[i].bins, 0, MOST_BINS * sizeof(uint64_t));
		PDX_TRY(add_thread(lanes, busiest[i], err));
	}
	return PDX_OK;
}

/* False if no time passes within the selection. */
static bool divide_time(struct lanes *lanes, struct pdx_range span, size_t bins)
{
	if (lanes->times.list.count) {
		span.first = PDX_MAX(span.first, lanes->times.list.items[0].first);
		span.last = PDX_MIN(span.last, pdx_vec_last(&lanes->times.list)->last);
	}
	if (span.first >= span.last || span.last == PDX_NO_TIME)
		return false;
	lanes->span = span;
	lanes->step = (span.last - span.first) / bins + 1;
	lanes->bin_count = (span.last - span.first) / lanes->step + 1;
	return true;
}

static void add_moment(struct lanes *lanes, int32_t tid, uint64_t time, uint64_t count)
{
	struct thread *thread = pdx_map_find(&lanes->threads, &tid);

	if (thread && time >= lanes->span.first && time <= lanes->span.last)
		thread->bins[(time - lanes->span.first) / lanes->step] += count;
}

static void add_stretch(struct lanes *lanes, int32_t tid, uint64_t start, uint64_t end)
{
	start = PDX_MAX(start, lanes->span.first);
	end = PDX_MIN(end, lanes->span.last);
	while (start < end) {
		uint64_t room = lanes->step - (start - lanes->span.first) % lanes->step;
		uint64_t length = PDX_MIN(room, end - start);

		add_moment(lanes, tid, start, length);
		start += length;
	}
}

static enum pdx_status take_interval(void *context, const struct pdx_run_interval *run,
				     struct pdx_error *err)
{
	struct lanes *lanes = context;

	(void)err;
	if (!pdx_map_find(&lanes->threads, &run->tid) || !pdx_filter_cpu(lanes->filter, run->cpu))
		return PDX_OK;
	if (!lanes->times.list.count)
		add_stretch(lanes, run->tid, run->start, run->end);
	pdx_vec_each (range, &lanes->times.list)
		add_stretch(lanes, run->tid, PDX_MAX(run->start, range->first),
			    PDX_MIN(run->end, range->last));
	return PDX_OK;
}

static enum pdx_status take_switch(void *schedule, const struct pdx_record *record,
				   struct pdx_error *err)
{
	return pdx_schedule_add(schedule, record, err);
}

static enum pdx_status fill_from_switches(struct lanes *lanes, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_schedule_fini) struct pdx_schedule schedule = { 0 };

	pdx_schedule_init(&schedule, lanes->recording->capture);
	schedule.take_interval = take_interval;
	schedule.context = lanes;
	PDX_TRY(pdx_recording_read(lanes->recording, take_switch, &schedule, err));
	return pdx_schedule_finish(&schedule, err);
}

static enum pdx_status take_sample(void *context, const struct pdx_record *record,
				   struct pdx_error *err)
{
	struct lanes *lanes = context;

	if (record->type != PERF_RECORD_SAMPLE || record->event != lanes->event ||
	    !pdx_filter_cpu(lanes->filter, record->cpu) ||
	    !pdx_ranges_contain(&lanes->times, record->time))
		return PDX_OK;

	const struct pdx_task *task = pdx_machine_sample_task(lanes->recording->machine, record);
	char text[PDX_NUMBER_SIZE];

	if (!task)
		return pdx_fail_memory(err);
	if (pdx_filter_thread(lanes->filter, task->pid, task->tid, pdx_task_comm(task, text)))
		add_moment(lanes, task->tid, record->time, 1);
	return PDX_OK;
}

static enum pdx_status fill_from_trace(struct lanes *lanes, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_diagnostics_fini) struct pdx_diagnostics repeated = { 0 };
	struct pdx_diagnostics *diags = lanes->recording->diags;
	struct pdx_filter filter = *lanes->filter;
	struct pdx_timeline_request request = {
		.filter = &filter,
		.itrace = { .kinds = PDX_PT_WANT(PDX_PT_EVENT_RUN) },
	};
	struct pdx_timeline *timeline;
	const struct pdx_item *item;

	filter.events.count = 0;
	lanes->recording->diags = &repeated;

	enum pdx_status status = pdx_timeline_open(&timeline, lanes->recording, &request, err);

	while (status == PDX_OK && (status = pdx_timeline_next(timeline, &item, err)) == PDX_OK &&
	       item) {
		/* The trace may begin a little before the first record, and end after the last. */
		uint64_t time = PDX_MIN(PDX_MAX(item->time, lanes->span.first), lanes->span.last);

		add_moment(lanes, item->task->tid, time, item->event->count);
	}
	pdx_timeline_close(timeline);
	lanes->recording->diags = diags;
	return status;
}

/* Time on a CPU is written in hundredths of a bin, rounded up so that a short run shows. */
static void write_lane(const struct lanes *lanes, const struct thread *thread, bool switches)
{
	struct pdx_json *json = &lanes->data->json;
	uint64_t total = 0;

	pdx_json_object(json, NULL);
	pdx_json_string(json, "name", thread->comm ? thread->comm : PDX_UNKNOWN);
	pdx_json_signed(json, "tid", thread->key);
	pdx_json_array(json, "bins");
	for (size_t i = 0; i < lanes->bin_count; i++) {
		uint64_t value = thread->bins[i];

		total = pdx_saturating_add(total, value);
		if (switches && value)
			value = (uint64_t)(((__uint128_t)value * 100 - 1) / lanes->step) + 1;
		pdx_json_count(json, NULL, value);
	}
	pdx_json_end_array(json);
	pdx_json_count(json, "total", total);
	pdx_json_end_object(json);
}

static void write_lanes(const struct lanes *lanes, bool switches)
{
	struct pdx_html_data *data = lanes->data;
	struct pdx_json *json = &data->json;

	pdx_json_object(json, "timeline");
	pdx_json_string(json, "origin", switches ? "switches" : lanes->event ? "samples" : "trace");
	pdx_json_count(json, "start", lanes->span.first);
	pdx_json_count(json, "step", lanes->step);
	pdx_json_array(json, "lanes");
	pdx_map_each (struct thread, thread, &lanes->threads)
		write_lane(lanes, thread, switches);
	pdx_json_end_array(json);
	pdx_json_bool(json, "allCode", lanes->filter->dsos.count || lanes->filter->symbols.count);
	pdx_json_end_object(json);
	if (lanes->thread_count > MOST_LANES)
		pdx_note(&data->omissions, PDX_SEVERITY_INFO,
			 "Timeline: the %s least busy of %s threads.",
			 PDX_GROUPED(lanes->thread_count - MOST_LANES),
			 PDX_GROUPED(lanes->thread_count));
}

static enum pdx_status leave_out(struct pdx_html_data *data, const char *reason)
{
	pdx_note(&data->omissions, PDX_SEVERITY_INFO, "Timeline: %s.", reason);
	return PDX_OK;
}

static enum pdx_status add_lanes(struct lanes *lanes, struct pdx_error *err)
{
	static const char timeless[] = "the capture spans no time; perf record -T records times";
	struct pdx_html_data *data = lanes->data;
	const struct pdx_capture_tally *tally = pdx_capture_tally(lanes->recording->capture);
	struct pdx_range span = { tally->first_time, tally->last_time };
	size_t bins = MOST_BINS;

	PDX_TRY(find_switching_threads(lanes, err));

	bool switches = lanes->threads.count;

	if (!switches && !data->event)
		return PDX_OK;
	if (!switches && lanes->event) {
		/* Bins that hold a sample each would show only the sampling clock. */
		bins = PDX_MIN(MOST_BINS, data->total.count / 8 + 1);
		span = lanes->recording->times;
	} else if (!switches && !lanes->recording->trace.config.timed) {
		return leave_out(data, timeless);
	} else if (!switches && !pdx_html_trace_is_short(data)) {
		return leave_out(data, "this trace is too long to walk in time order quickly; "
				       "perf record --switch-events makes that needless");
	}
	if (!switches)
		PDX_TRY(find_counted_threads(lanes, err));
	if (!divide_time(lanes, span, bins))
		return leave_out(data, timeless);
	PDX_TRY(choose_lanes(lanes, err));
	if (switches)
		PDX_TRY(fill_from_switches(lanes, err));
	else if (lanes->event)
		PDX_TRY(pdx_recording_read(lanes->recording, take_sample, lanes, err));
	else
		PDX_TRY(fill_from_trace(lanes, err));
	write_lanes(lanes, switches);
	return PDX_OK;
}

enum pdx_status pdx_html_add_timeline(struct pdx_html_data *data, struct pdx_error *err)
{
	PDX_CLEANUP(lanes_fini)
	struct lanes lanes = {
		.data = data,
		.recording = data->request->recording,
		.filter = data->request->filter,
		.event = pdx_html_sampled_event(data),
		.threads = PDX_MAP(struct thread),
	};

	if (!lanes.recording)
		return leave_out(data, "a saved profile holds no times");
	PDX_TRY(pdx_recording_times(lanes.recording, lanes.filter, &lanes.times, err));
	return add_lanes(&lanes, err);
}
