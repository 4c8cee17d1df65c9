#include "export/perfetto/perfetto.h"

#include "base/number.h"
#include "export/perfetto/sampled.h"
#include "export/perfetto/tracks.h"
#include "listing/pt/words.h"
#include "pt/packet/clock.h"

#define ARGUMENTS(...) ((const struct pdx_perfetto_argument[]){ __VA_ARGS__, { 0 } })
#define NUMBER(name, value) \
	{ \
		name, value, PDX_PERFETTO_NUMBER, NULL \
	}

enum clock { CLOCK_OF_RECORDS, CLOCK_OF_TSC, CLOCK_OF_INSTRUCTIONS };

struct exporter {
	struct pdx_recording *recording;
	const struct pdx_pt_config *config;
	struct pdx_selector selector;
	struct pdx_timeline *timeline;
	enum clock clock;
	size_t period; /* the one of the selected ranges of time that has been reached */

	struct pdx_perfetto trace;
	struct pdx_tracks tracks;
	struct pdx_slicer slicer;
	uint64_t samples, timeless; /* left out */
};

/* An item, with the place and the time at which it is drawn. */
struct mark {
	const struct pdx_item *item;
	struct pdx_thread_tracks *thread;
	struct pdx_cpu_tracks *cpu; /* or NULL */
	uint64_t time;
};

static enum clock choose_clock(const struct pdx_recording *recording)
{
	const struct pdx_pt_config *config = &recording->trace.config;

	if (config->timed)
		return CLOCK_OF_RECORDS;
	if (config->tsc && config->time_mult)
		return CLOCK_OF_TSC;
	pdx_diagnose(recording->diags, PDX_SEVERITY_WARNING, TIMELINE_UNTIMED);
	return CLOCK_OF_INSTRUCTIONS;
}

/* PDX_NO_TIME if it has none on the clock of the trace. */
static uint64_t time_of(const struct exporter *ex, const struct pdx_item *item)
{
	if (item->kind != PDX_ITEM_TRACE)
		return ex->clock == CLOCK_OF_RECORDS ? item->time : PDX_NO_TIME;
	if (ex->clock == CLOCK_OF_INSTRUCTIONS)
		return item->event->instructions;
	if (!item->event->tsc)
		return PDX_NO_TIME;
	return ex->clock == CLOCK_OF_TSC ? pdx_pt_nanoseconds(ex->config, item->event->tsc)
					 : item->time;
}

/* Each slice ends where its thread was last seen. */
static void end_slices(struct exporter *ex)
{
	pdx_map_each (struct pdx_thread_tracks, thread, &ex->tracks.threads)
		pdx_slices_end(&ex->slicer, &thread->slices, thread->time);
	pdx_map_each (struct pdx_cpu_tracks, cpu, &ex->tracks.cpus)
		pdx_tracks_run(&ex->tracks, cpu, NULL, cpu->time);
}

static void draw_instant(struct exporter *ex, uint32_t track, const struct mark *mark,
			 const char *name, const char *category,
			 const struct pdx_perfetto_argument *arguments)
{
	pdx_perfetto_instant(&ex->trace, track, mark->time,
			     pdx_perfetto_label(&ex->trace, name, category), arguments);
}

static void draw_trouble(struct exporter *ex, const struct mark *mark, const char *cause)
{
	draw_instant(ex, mark->thread->slices.track, mark, "trace error", "error",
		     ARGUMENTS({ .name = "cause", .text = cause }));
}

static void draw_switch(struct exporter *ex, const struct mark *mark)
{
	const struct pdx_switch *change = &mark->item->change;
	struct pdx_perfetto_argument arguments[3] = { 0 }, *next = arguments;

	if (mark->cpu) {
		*next++ = (struct pdx_perfetto_argument)NUMBER("cpu", (uint64_t)mark->cpu->key);
		pdx_tracks_run(&ex->tracks, mark->cpu, change->out ? NULL : mark->item->task,
			       mark->time);
	}
	if (change->out)
		*next = (struct pdx_perfetto_argument){ "preempted", change->preempted,
							PDX_PERFETTO_BOOL, NULL };
	draw_instant(ex, pdx_tracks_side(&ex->tracks, mark->thread, NULL, PDX_TRACK_SWITCHES, NULL),
		     mark, change->out ? "switch out" : "switch in", "switch", arguments);
}

/* The hex form is text, since Perfetto in a browser cuts a pointer to 32 bits. */
static void draw_ptwrite(struct exporter *ex, const struct mark *mark)
{
	uint64_t payload = mark->item->event->value;
	char text[sizeof(payload) + 1], hex[PDX_NUMBER_SIZE] = "0x";

	pdx_put_hex(hex + 2, payload);
	pdx_pt_payload_text(payload, text);
	draw_instant(ex, mark->thread->slices.track, mark, "ptwrite", "ptwrite",
		     ARGUMENTS(NUMBER("payload", payload), { .name = "hex", .text = hex },
			       { .name = *text ? "text" : NULL, .text = text }));
}

static void draw_speed(struct exporter *ex, const struct mark *mark)
{
	uint64_t ratio = mark->item->event->value;
	bool known = pdx_pt_speed(ex->config, 1).megahertz;
	uint32_t track = pdx_tracks_side(&ex->tracks, mark->thread, mark->cpu, PDX_TRACK_SPEED,
					 known ? "MHz" : "x bus clock");

	pdx_perfetto_count(&ex->trace, track, mark->time,
			   known ? pdx_pt_speed(ex->config, ratio).megahertz : ratio);
}

static void draw_power(struct exporter *ex, const struct mark *mark)
{
	struct pdx_pt_power power = pdx_pt_power(mark->item->event->value);
	uint32_t track =
		pdx_tracks_side(&ex->tracks, mark->thread, mark->cpu, PDX_TRACK_POWER, NULL);

	switch (mark->item->event->kind) {
	case PDX_PT_EVENT_MWAIT:
		draw_instant(ex, track, mark, "mwait", "power",
			     ARGUMENTS(NUMBER("hints", power.hints),
				       NUMBER("extensions", power.extensions)));
		break;
	case PDX_PT_EVENT_PWRE:
		draw_instant(ex, track, mark, "pwre", "power",
			     ARGUMENTS(NUMBER("cstate", power.cstate),
				       NUMBER("sub_cstate", power.sub_cstate),
				       { "hw", power.by_hardware, PDX_PERFETTO_BOOL, NULL }));
		break;
	case PDX_PT_EVENT_PWRX:
		draw_instant(ex, track, mark, "pwrx", "power",
			     ARGUMENTS(NUMBER("deepest_cstate", power.deepest_cstate),
				       NUMBER("last_cstate", power.last_cstate),
				       NUMBER("wake_reason", power.wake_reason)));
		break;
	default:
		draw_instant(ex, track, mark, "exstop", "power", NULL);
		break;
	}
}

/* Where the stack was lost, so are the slices. Only a gap comes with no event that says so. */
static void follow_breaks(struct exporter *ex, const struct mark *mark)
{
	const struct pdx_call_stack *stack = mark->item->stack;
	struct pdx_thread_tracks *thread = mark->thread;

	if (PDX_UNLIKELY(stack->breaks != thread->breaks) && thread->slices.stays.count) {
		pdx_slices_end(&ex->slicer, &thread->slices, thread->time);
		if (stack->space == thread->space && mark->item->event->kind != PDX_PT_EVENT_ERROR)
			draw_trouble(ex, mark, "the trace resumes after a gap");
	}
	thread->breaks = stack->breaks;
	thread->space = stack->space;
}

static bool address_selected(struct exporter *ex, const struct pdx_item *item)
{
	const struct pdx_resolved_address *resolved =
		pdx_item_resolve(ex->slicer.addresses, item, pdx_item_ip(item));

	ex->trace.out_of_memory |= !resolved;
	return resolved &&
	       pdx_filter_code(&ex->selector.filter, pdx_dso_name(resolved), resolved->symbol);
}

static void draw_event(struct exporter *ex, struct mark *mark)
{
	const struct pdx_item *item = mark->item;
	struct pdx_thread_tracks *thread = mark->thread;

	/* The clocks of two CPUs may disagree a little, and Perfetto sorts by time. */
	mark->time = PDX_MAX(mark->time, thread->time);
	follow_breaks(ex, mark);
	thread->time = mark->time;
	switch (item->event->kind) {
	case PDX_PT_EVENT_BRANCH:
		if (mark->cpu && ex->clock == CLOCK_OF_RECORDS)
			pdx_tracks_run(&ex->tracks, mark->cpu, item->event->task, item->time);
		pdx_slices_follow(&ex->slicer, &thread->slices, item, mark->time);
		break;
	case PDX_PT_EVENT_PTWRITE:
		if (address_selected(ex, item))
			draw_ptwrite(ex, mark);
		break;
	case PDX_PT_EVENT_CBR:
		draw_speed(ex, mark);
		break;
	case PDX_PT_EVENT_ERROR:
		draw_trouble(ex, mark, pdx_pt_error_text(item));
		break;
	default:
		draw_power(ex, mark);
		break;
	}
}

static void take_item(struct exporter *ex, const struct pdx_item *item)
{
	bool traced = item->kind == PDX_ITEM_TRACE;
	const struct pdx_task *task = traced ? item->event->task : item->task;
	struct mark mark = { .item = item, .time = time_of(ex, item) };
	bool selected = pdx_selects_context(&ex->selector, task, item->cpu);

	if (PDX_UNLIKELY(item->kind == PDX_ITEM_SAMPLE || mark.time == PDX_NO_TIME)) {
		*(item->kind == PDX_ITEM_SAMPLE ? &ex->samples : &ex->timeless) += selected;
		return;
	}
	/* A guest's own switches are not those of the host's CPUs. */
	if (!traced && item->machine_pid)
		return;
	for (; ex->period + 1 < ex->selector.times.list.count &&
	       mark.time > ex->selector.times.list.items[ex->period].last;
	     ex->period++)
		end_slices(ex);
	mark.thread = pdx_tracks_of_thread(&ex->tracks, task, item->cpu);
	mark.cpu = item->cpu == PDX_NO_ID ? NULL : pdx_tracks_of_cpu(&ex->tracks, item->cpu);
	if (!mark.thread || (!mark.cpu && item->cpu != PDX_NO_ID)) {
		ex->trace.out_of_memory = true;
		return;
	}
	if (!selected) {
		pdx_slices_end(&ex->slicer, &mark.thread->slices, mark.thread->time);
		if (mark.cpu)
			pdx_tracks_run(&ex->tracks, mark.cpu, NULL, mark.cpu->time);
		return;
	}
	if (mark.thread->task != task)
		pdx_tracks_describe(&ex->tracks, mark.thread, task);
	if (traced)
		draw_event(ex, &mark);
	else if (item->kind == PDX_ITEM_SWITCH)
		draw_switch(ex, &mark);
	else
		draw_trouble(ex, &mark, pdx_pt_error_text(item));
}

static void diagnose(const struct exporter *ex)
{
	struct pdx_diagnostics *diags = ex->recording->diags;

	if (!ex->trace.events && !ex->slicer.too_short && ex->recording->trace.streams.count)
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, TIMELINE_EMPTY);
	pdx_perfetto_diagnose_size(&ex->trace, diags);
	if (ex->slicer.too_deep)
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, TIMELINE_TOO_DEEP,
			     .amount = ex->slicer.too_deep,
			     .detail = PDX_GROUPED(PDX_DEEPEST_SLICE));
	if (ex->slicer.min_duration)
		pdx_diagnose(diags, PDX_SEVERITY_INFO, TIMELINE_LACKS_SHORT_CALLS,
			     .amount = ex->slicer.too_short, .total = ex->slicer.ended,
			     .detail = PDX_GROUPED(ex->slicer.min_duration));
	if (ex->timeless)
		pdx_diagnose(
			diags, PDX_SEVERITY_WARNING, TIMELINE_LACKS_UNTIMED, .amount = ex->timeless,
			.remedy = ex->config->timed ? NULL
						    : "for context switches, use perf record -T");
	if (ex->samples)
		pdx_diagnose(diags, PDX_SEVERITY_INFO, TIMELINE_LACKS_SAMPLES,
			     .amount = ex->samples);
}

static enum pdx_status draw(struct exporter *ex, struct pdx_error *err)
{
	const struct pdx_item *item;

	while (!ex->trace.out->failure && !ex->trace.out_of_memory) {
		PDX_TRY(pdx_timeline_next(ex->timeline, &item, err));
		if (!item)
			break;
		take_item(ex, item);
	}
	end_slices(ex);
	pdx_tracks_describe_processes(&ex->tracks);
	if (ex->trace.out_of_memory)
		return pdx_fail_memory(err);
	if (!ex->trace.out->failure)
		diagnose(ex);
	return PDX_OK;
}

static void exporter_fini(struct exporter *ex)
{
	pdx_timeline_close(ex->timeline);
	pdx_selector_fini(&ex->selector);
	pdx_slicer_fini(&ex->slicer);
	pdx_tracks_fini(&ex->tracks);
	pdx_perfetto_fini(&ex->trace);
}

/*
 * The part of a filter that the timeline may apply. A thread that moves to another CPU, takes
 * another name or calls another function must still be seen, so that its slices end.
 */
static struct pdx_filter timeline_filter(const struct pdx_filter *filter,
					 const struct pdx_pt_config *config)
{
	bool whole_trace = config->event && pdx_filter_event(filter, config->event->name);

	return (struct pdx_filter){
		.pids = filter->pids,
		.tids = filter->tids,
		.time = filter->time,
		.events = whole_trace ? (struct pdx_names){ 0 } : filter->events,
	};
}

enum pdx_status pdx_write_perfetto(struct pdx_out *out, struct pdx_recording *recording,
				   const struct pdx_filter *filter, uint64_t min_duration,
				   struct pdx_error *err)
{
	PDX_TRY(pdx_recording_read(recording, NULL, NULL, err));
	if (!recording->trace.present && min_duration)
		pdx_diagnose(recording->diags, PDX_SEVERITY_WARNING, OPTION_IGNORED,
			     .subject = "--min-duration",
			     .detail = "a capture without Intel PT, which has no calls");
	if (!recording->trace.present)
		return pdx_error_in_file(pdx_perfetto_draw_samples(out, recording, filter, err),
					 recording->path, err);

	struct pdx_filter passed_on = timeline_filter(filter, &recording->trace.config);
	struct pdx_timeline_request request = {
		.filter = &passed_on, .records = true, .stacks = true, .from_start = true
	};
	PDX_CLEANUP(exporter_fini)
	struct exporter ex = {
		.recording = recording,
		.config = &recording->trace.config,
		.tracks = pdx_tracks(&ex.trace),
		.slicer = { .trace = &ex.trace, .filter = filter, .min_duration = min_duration }
	};

	request.itrace.kinds = PDX_PT_WANT(PDX_PT_EVENT_BRANCH) |
			       PDX_PT_WANT(PDX_PT_EVENT_PTWRITE) | PDX_PT_WANT(PDX_PT_EVENT_CBR) |
			       PDX_PT_WANT(PDX_PT_EVENT_MWAIT) | PDX_PT_WANT(PDX_PT_EVENT_PWRE) |
			       PDX_PT_WANT(PDX_PT_EVENT_EXSTOP) | PDX_PT_WANT(PDX_PT_EVENT_PWRX) |
			       PDX_PT_WANT(PDX_PT_EVENT_ERROR);
	PDX_TRY(pdx_timeline_open(&ex.timeline, recording, &request, err));
	PDX_TRY(pdx_recording_select(recording, filter, &ex.selector, err));
	ex.slicer.addresses = pdx_timeline_addresses(ex.timeline);
	ex.clock = choose_clock(recording);
	pdx_perfetto_init(&ex.trace, out);
	return draw(&ex, err);
}
