#include "analysis/lifted/frames.h"

#include <stdio.h>

#include "base/number.h"
#include "base/out.h"

struct scan {
	const struct pdx_frame_window *window;
	const struct pdx_event *marker;
	uint64_t frames;
	struct pdx_range span;
	bool untimed, skips;
};

static bool is_marker(const struct pdx_frame_window *window, const struct pdx_event *event)
{
	return pdx_names_event(window->marker, event->name);
}

static enum pdx_status find_marker(const struct pdx_frame_window *window,
				   const struct pdx_capture_info *info,
				   const struct pdx_event **marker, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out names = pdx_out_to_memory();

	for (size_t i = 0; i < info->event_count; i++) {
		*marker = info->events[i];
		if (is_marker(window, *marker))
			return PDX_OK;
		pdx_out_printf(&names, "%s%s", i ? ", " : "", (*marker)->name);
	}

	const char *text = pdx_out_text(&names);

	if (!text)
		return pdx_fail_memory(err);
	return pdx_fail(
		err, PDX_NOT_FOUND,
		"the frame marker %s was not recorded; add it with perf record -e, or choose "
		"one of: %s",
		window->marker, text);
}

static enum pdx_status visit(void *context, const struct pdx_record *record, struct pdx_error *err)
{
	struct scan *scan = context;

	(void)err;
	if (record->type != PERF_RECORD_SAMPLE || record->event != scan->marker)
		return PDX_OK;
	scan->untimed |= record->time == PDX_NO_TIME;
	scan->skips |= record->period > 1;
	if (scan->frames == scan->window->start)
		scan->span.first = record->time;
	if (scan->frames == scan->window->end)
		scan->span.last = record->time - (record->time > 0);
	scan->frames++;
	return PDX_OK;
}

static enum pdx_status narrow(struct pdx_ranges *times, struct pdx_range span,
			      struct pdx_error *err)
{
	size_t kept = 0;

	if (!times->list.count && !pdx_vec_push(&times->list, span))
		return pdx_fail_memory(err);
	pdx_vec_each (range, &times->list) {
		struct pdx_range both = { PDX_MAX(range->first, span.first),
					  PDX_MIN(range->last, span.last) };

		if (both.first <= both.last)
			times->list.items[kept++] = both;
	}
	times->list.count = kept;
	return kept ? PDX_OK
		    : pdx_fail(err, PDX_NOT_FOUND, "the selected frames and times do not overlap");
}

static enum pdx_status apply(const struct pdx_frame_window *window, struct pdx_recording *recording,
			     struct pdx_ranges *times, struct pdx_error *err)
{
	struct scan scan = { .window = window, .span = { 0, UINT64_MAX } };

	PDX_TRY(find_marker(window, pdx_capture_info(recording->capture), &scan.marker, err));
	PDX_TRY(pdx_recording_read(recording, visit, &scan, err));
	if (!scan.frames)
		return pdx_fail(err, PDX_NOT_FOUND, "the frame marker %s never fired",
				window->marker);
	if (scan.untimed)
		return pdx_fail(err, PDX_UNSUPPORTED,
				"the frame marker %s has no times; record with perf record -T",
				window->marker);
	if (window->start >= scan.frames)
		return pdx_fail(err, PDX_NOT_FOUND,
				"--start %s is past the last frame, which is %s",
				PDX_GROUPED(window->start), PDX_GROUPED(scan.frames - 1));
	if (scan.skips)
		pdx_diagnose(recording->diags, PDX_SEVERITY_WARNING, FRAME_MARKER_SKIPS,
			     .subject = scan.marker->name);

	uint64_t end = PDX_MIN(window->end, scan.frames);
	char frames[3 * PDX_NUMBER_SIZE];

	snprintf(frames, sizeof(frames), "%s to %s", PDX_GROUPED(window->start),
		 PDX_GROUPED(end - 1));
	pdx_diagnose(recording->diags, PDX_SEVERITY_INFO, FRAMES_CHOSEN,
		     .subject = scan.marker->name, .amount = end - window->start,
		     .total = scan.frames, .detail = frames);
	return narrow(times, scan.span, err);
}

enum pdx_status pdx_frame_window_apply(const struct pdx_frame_window *window,
				       struct pdx_recording *recording, struct pdx_ranges *times,
				       struct pdx_error *err)
{
	return pdx_error_in_file(apply(window, recording, times, err), recording->name, err);
}

const char *pdx_frame_window_other_event(const struct pdx_frame_window *window,
					 const struct pdx_recording *recording)
{
	const struct pdx_capture_info *info = pdx_capture_info(recording->capture);

	for (size_t i = 0; i < info->event_count; i++)
		if (info->events[i]->samples && !is_marker(window, info->events[i]))
			return info->events[i]->name;
	return NULL;
}
