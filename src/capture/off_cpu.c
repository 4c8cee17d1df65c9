#include "capture/off_cpu.h"

#include "capture/event_match.h"

void pdx_off_cpu_recognize(struct pdx_capture *capture, struct pdx_event_layout *layout)
{
	struct pdx_event *event = &layout->event;
	struct pdx_capture_info *info = &capture->info;

	if (event->attr.type != PERF_TYPE_SOFTWARE ||
	    event->attr.config != PERF_COUNT_SW_BPF_OUTPUT ||
	    !pdx_names_event("offcpu-time", event->name))
		return;
	event->off_cpu = capture->has_off_cpu = true;
	if (layout->fields & PERF_SAMPLE_RAW)
		event->attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD |
					   PERF_SAMPLE_CALLCHAIN;
	/* perf takes the made-up times for real ones when it writes the header. */
	if (info->last_sample_time >= PDX_OFF_CPU_SUM_TIME)
		info->first_sample_time = info->last_sample_time = PDX_NO_TIME;
}

bool pdx_off_cpu_note_thread(struct pdx_map *threads, const struct pdx_record *record)
{
	if (record->type != PERF_RECORD_COMM && record->type != PERF_RECORD_FORK)
		return true;

	struct pdx_cursor body = record->body;
	int32_t pid = (int32_t)pdx_cursor_u32(&body);

	if (record->type == PERF_RECORD_FORK)
		pdx_cursor_u32(&body); /* the parent */

	int32_t tid = (int32_t)pdx_cursor_u32(&body);
	struct pdx_off_cpu_thread *thread = pdx_map_insert(threads, &tid, NULL);

	if (thread)
		thread->pid = pid;
	return thread != NULL;
}

bool pdx_off_cpu_unpack(const struct pdx_map *threads, struct pdx_record *sample)
{
	struct pdx_cursor raw = sample->parts.raw;
	int32_t first = (int32_t)pdx_cursor_u32(&raw), second = (int32_t)pdx_cursor_u32(&raw);
	const struct pdx_off_cpu_thread *thread = pdx_map_find(threads, &first);

	/* The pid should come first, but some versions exchange the two in single waits. */
	bool exchanged = thread && thread->pid == second;

	sample->pid = exchanged ? second : first;
	sample->tid = exchanged ? first : second;
	sample->period = pdx_cursor_u64(&raw);

	uint64_t depth = pdx_cursor_u64(&raw);
	struct pdx_cursor chain =
		pdx_cursor_part(&raw, PDX_MIN(depth, UINT16_MAX) * sizeof(uint64_t));

	sample->parts = (struct pdx_sample_parts){ .callchain = chain };
	do
		sample->ip = pdx_cursor_u64(&chain);
	while (sample->ip >= (uint64_t)PERF_CONTEXT_MAX);
	sample->misc = PERF_RECORD_MISC_USER;
	return !raw.failed;
}
