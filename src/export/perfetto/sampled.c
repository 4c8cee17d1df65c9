#include "export/perfetto/sampled.h"

#include "export/perfetto/stacks.h"
#include "export/perfetto/tracks.h"

struct event_session {
	uint32_t key; /* the event's index */
	uint32_t session;
};

struct event_count {
	struct {
		uint32_t session;
		int32_t cpu;
	} key;
	uint64_t counted;
};

struct sample_exporter {
	struct pdx_recording *recording;
	struct pdx_selector selector;
	struct pdx_stream *stream;
	struct pdx_schedule schedule;

	struct pdx_perfetto trace;
	struct pdx_tracks tracks;
	struct pdx_perfetto_stacks stacks;
	struct pdx_map sessions, counts;
	uint64_t timeless; /* samples that are left out */
};

static void sample_exporter_fini(struct sample_exporter *ex)
{
	pdx_stream_close(ex->stream);
	pdx_selector_fini(&ex->selector);
	pdx_schedule_fini(&ex->schedule);
	pdx_tracks_fini(&ex->tracks);
	pdx_perfetto_stacks_fini(&ex->stacks);
	pdx_map_fini(&ex->sessions);
	pdx_map_fini(&ex->counts);
	pdx_perfetto_fini(&ex->trace);
}

static enum pdx_status status_of(const struct sample_exporter *ex, struct pdx_error *err)
{
	return ex->trace.out_of_memory ? pdx_fail_memory(err) : PDX_OK;
}

/* 0 if memory ran out. */
static uint32_t track_of(struct sample_exporter *ex, const struct pdx_task *task, int32_t cpu)
{
	struct pdx_thread_tracks *thread = pdx_tracks_of_thread(&ex->tracks, task, cpu);

	if (thread && thread->task != task)
		pdx_tracks_describe(&ex->tracks, thread, task);
	ex->trace.out_of_memory |= !thread;
	return thread ? thread->slices.track : 0;
}

static enum pdx_status take_sample(void *context, const struct pdx_samples *sample,
				   struct pdx_error *err)
{
	struct sample_exporter *ex = context;
	const struct pdx_record *record = sample->record;

	if (record->time == PDX_NO_TIME) {
		ex->timeless++;
		return PDX_OK;
	}

	struct event_session *event = pdx_map_insert(&ex->sessions, &record->event->index, NULL);

	if (!event)
		return pdx_fail_memory(err);
	if (!event->session)
		event->session = pdx_perfetto_session(&ex->trace, record->event->name);

	struct event_count wanted = { .key = { event->session, record->cpu } };
	struct event_count *count = pdx_map_insert(&ex->counts, &wanted.key, NULL);
	uint32_t stack = pdx_perfetto_stack_of(&ex->stacks, event->session, sample);

	if (!count || !stack || !track_of(ex, sample->task, record->cpu))
		return pdx_fail_memory(err);
	count->counted += sample->items->period;
	pdx_perfetto_sample(
		&ex->trace,
		&(struct pdx_perfetto_sample){
			.time = record->time,
			.counted = count->counted,
			.session = event->session,
			.stack = stack,
			.pid = sample->task->pid > 0 ? sample->task->pid : sample->task->tid,
			.tid = sample->task->tid,
			.cpu = record->cpu,
			.mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK,
		});
	return status_of(ex, err);
}

/* NULL if the filter leaves it out, or if memory ran out. */
static const struct pdx_task *selected_task(struct sample_exporter *ex, int32_t pid, int32_t tid,
					    int32_t cpu, uint64_t time)
{
	const struct pdx_task *task = pdx_machine_sample_task(
		ex->recording->machine,
		&(struct pdx_record){ .pid = pid, .tid = tid, .time = time, .moment = time });

	ex->trace.out_of_memory |= !task;
	return task && pdx_selects_context(&ex->selector, task, cpu) ? task : NULL;
}

static void draw_state(struct sample_exporter *ex, const struct pdx_task *task, const char *name,
		       uint64_t start, uint64_t end)
{
	uint32_t track = start < end ? track_of(ex, task, 0) : 0;

	if (!track)
		return;
	pdx_perfetto_begin(&ex->trace, track, start, pdx_perfetto_label(&ex->trace, name, "state"));
	pdx_perfetto_end(&ex->trace, track, end);
}

static enum pdx_status take_interval(void *context, const struct pdx_run_interval *run,
				     struct pdx_error *err)
{
	struct sample_exporter *ex = context;
	const struct pdx_task *task = selected_task(ex, run->pid, run->tid, run->cpu, run->end - 1);

	if (task)
		draw_state(ex, task, run->unknown ? "unknown" : "running", run->start, run->end);
	if (task && !run->unknown && run->cpu != PDX_NO_ID) {
		struct pdx_cpu_tracks *cpu = pdx_tracks_of_cpu(&ex->tracks, run->cpu);

		if (!cpu)
			return pdx_fail_memory(err);
		pdx_tracks_run(&ex->tracks, cpu, task, run->start);
		pdx_tracks_run(&ex->tracks, cpu, NULL, run->end);
	}
	return status_of(ex, err);
}

static enum pdx_status take_wait(void *context, const struct pdx_wait_interval *wait,
				 struct pdx_error *err)
{
	struct sample_exporter *ex = context;
	const struct pdx_ranges *times = &ex->selector.times;
	const char *name = wait->bounds == PDX_WAIT_OVER_LOSS ? "unknown"
			   : wait->wait == PDX_WAIT_ANY	      ? "off CPU"
							      : pdx_wait_name(wait->wait);

	/* One without a return comes as an unknown interval too. */
	if (wait->bounds == PDX_WAIT_NO_RETURN || wait->bounds == PDX_WAIT_NO_START)
		return PDX_OK;

	const struct pdx_task *task =
		selected_task(ex, wait->pid, wait->tid, wait->cpu, wait->start);

	if (!task)
		return status_of(ex, err);
	if (!times->list.count)
		draw_state(ex, task, name, wait->start, wait->end);
	pdx_vec_each (range, &times->list)
		draw_state(ex, task, name, PDX_MAX(wait->start, range->first),
			   PDX_MIN(wait->end, range->last));
	return status_of(ex, err);
}

static bool has_times(const struct pdx_capture *capture)
{
	const struct pdx_capture_info *info = pdx_capture_info(capture);
	bool found = pdx_capture_tally(capture)->first_sample_time != PDX_NO_TIME;

	for (size_t i = 0; i < info->event_count; i++)
		found |= info->timed && info->events[i]->attr.context_switch;
	return found;
}

static void diagnose(const struct sample_exporter *ex)
{
	struct pdx_diagnostics *diags = ex->recording->diags;

	if (!ex->trace.events)
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, NOTHING_SELECTED,
			     .subject = ex->recording->path);
	if (ex->timeless)
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, TIMELINE_LACKS_UNTIMED,
			     .amount = ex->timeless);
	pdx_perfetto_diagnose_size(&ex->trace, diags);
}

enum pdx_status pdx_perfetto_draw_samples(struct pdx_out *out, struct pdx_recording *recording,
					  const struct pdx_filter *filter, struct pdx_error *err)
{
	PDX_CLEANUP(sample_exporter_fini)
	struct sample_exporter ex = { .recording = recording,
				      .schedule.watcher = { take_wait, &ex },
				      .tracks = pdx_tracks(&ex.trace),
				      .stacks = pdx_perfetto_stacks(&ex.trace),
				      .sessions = PDX_MAP(struct event_session),
				      .counts = PDX_MAP(struct event_count) };
	struct pdx_consumer consumer = { .context = &ex,
					 .needs = PDX_NEED_STACKS | PDX_NEED_NAMES,
					 .take_samples = take_sample,
					 .take_interval = take_interval,
					 .schedule = &ex.schedule };

	if (!has_times(recording->capture))
		return pdx_fail(
			err, PDX_UNSUPPORTED,
			"holds no Intel PT trace, and no samples or switches with times, to make a timeline of; record with perf record -T -g --switch-events");
	PDX_TRY(pdx_recording_select(recording, filter, &ex.selector, err));
	PDX_TRY(pdx_stream_open(&ex.stream, recording, filter, err));
	ex.stacks.addresses = pdx_stream_addresses(ex.stream);
	pdx_perfetto_init(&ex.trace, out);
	PDX_TRY(pdx_stream_run(ex.stream, &consumer, err));
	pdx_tracks_describe_processes(&ex.tracks);
	diagnose(&ex);
	return status_of(&ex, err);
}
