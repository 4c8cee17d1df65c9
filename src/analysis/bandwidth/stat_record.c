/* Files of perf stat record: running totals for each event, CPU and thread, in rounds. */
#include "analysis/bandwidth/counts.h"
#include "capture/capture.h"

enum { THREAD_NAME_SIZE = 16, ROUND_FINAL = 1 };

struct totals {
	uint64_t value, enabled, running;
};

struct slot {
	struct slot_key {
		uint32_t event, cpu, thread;
	} key;
	bool fresh; /* read in this round */
	struct totals before, now;
};

struct reading {
	struct pdx_stat_input *input;
	struct pdx_error *err;
	struct pdx_capture *capture;
	PDX_VEC(struct pdx_event_class) event_classes; /* by event */
	PDX_VEC(struct pdx_task_key) threads;
	struct pdx_map slots;
	PDX_VEC(uint32_t) fresh;
	PDX_VEC(struct pdx_stat_counter) counters;
	uint64_t stats, intervals, previous_time;
};

static enum pdx_status take_threads(struct reading *r, struct pdx_cursor body)
{
	uint64_t count = pdx_cursor_u64(&body);

	r->threads.count = 0;
	for (uint64_t i = 0; i < count; i++) {
		int32_t tid = (int32_t)pdx_cursor_u64(&body);
		const char *name = (const char *)pdx_cursor_take(&body, THREAD_NAME_SIZE, 1);
		struct pdx_task_key task = { .tid = PDX_NO_TID };

		if (!name)
			break;
		if (tid >= 0)
			task = (struct pdx_task_key){ pdx_intern_bytes(
							      r->input->texts, name,
							      strnlen(name, THREAD_NAME_SIZE)),
						      tid };
		if ((tid >= 0 && !task.name) || !pdx_vec_push(&r->threads, task))
			return pdx_fail_memory(r->err);
	}
	return pdx_cursor_check(&body, "THREAD_MAP", r->err);
}

static enum pdx_status take_stat(struct reading *r, struct pdx_cursor body)
{
	const struct pdx_event *event = pdx_capture_event_by_id(r->capture, pdx_cursor_u64(&body));
	struct slot_key key = { .cpu = pdx_cursor_u32(&body) };
	struct totals now;

	key.thread = pdx_cursor_u32(&body);
	now.value = pdx_cursor_u64(&body);
	now.enabled = pdx_cursor_u64(&body);
	now.running = pdx_cursor_u64(&body);
	PDX_TRY(pdx_cursor_check(&body, "STAT", r->err));
	r->stats++;
	if (!event || event->index >= r->event_classes.count) {
		pdx_diagnose(r->input->diags, PDX_SEVERITY_LOSS, STAT_EVENT_UNDESCRIBED,
			     .input = r->input->name);
		return PDX_OK;
	}
	if (r->event_classes.items[event->index].role >= PDX_MEMORY_ROLES)
		return PDX_OK;
	key.event = event->index;

	struct slot *slot = pdx_map_insert(&r->slots, &key, NULL);

	if (!slot || (!slot->fresh && !pdx_vec_push(&r->fresh, pdx_map_index(&r->slots, slot))))
		return pdx_fail_memory(r->err);
	slot->fresh = true;
	slot->now = now;
	return PDX_OK;
}

static struct pdx_stat_counter counter_of(const struct reading *r, const struct slot *slot)
{
	const struct pdx_event *event = pdx_capture_info(r->capture)->events[slot->key.event];
	double value = (double)slot->now.value - (double)slot->before.value;
	double enabled = (double)slot->now.enabled - (double)slot->before.enabled;
	double running = (double)slot->now.running - (double)slot->before.running;
	struct pdx_stat_counter counter = { .event_class = r->event_classes.items[slot->key.event],
					    .event = event->name,
					    .unit = event->unit ? event->unit : "",
					    .task.tid = PDX_NO_TID,
					    .value = NAN,
					    .running = running < enabled ? running / enabled : 1 };

	if (slot->key.thread < r->threads.count)
		counter.task = r->threads.items[slot->key.thread];
	/* Unlike perf's text, these values are not yet scaled, for multiplexing or for the unit. */
	if (running > 0 && value >= 0)
		counter.value = value / counter.running *
				(event->scale > 0 && isfinite(event->scale) ? event->scale : 1);
	return counter;
}

static enum pdx_status deliver(struct reading *r, const struct pdx_interval_info *when)
{
	r->counters.count = 0;
	pdx_vec_each (index, &r->fresh) {
		struct slot *slot = pdx_map_at(&r->slots, *index);

		if (!pdx_vec_push(&r->counters, counter_of(r, slot)))
			return pdx_fail_memory(r->err);
		slot->before = slot->now;
		slot->fresh = false;
	}
	r->fresh.count = 0;
	return pdx_counts_deliver(r->input, when, r->counters.items, r->counters.count, r->err);
}

static enum pdx_status take_round(struct reading *r, struct pdx_cursor body)
{
	bool final = pdx_cursor_u64(&body) == ROUND_FINAL;
	uint64_t time = pdx_cursor_u64(&body);
	struct pdx_interval_info when = { .seconds =
						  ((double)time - (double)r->previous_time) / 1e9,
					  .end = final ? NAN : (double)time / 1e9,
					  .pid = PDX_NO_TID };

	PDX_TRY(pdx_cursor_check(&body, "STAT_ROUND", r->err));
	if (final && r->intervals)
		return PDX_OK;
	r->intervals++;
	r->previous_time = time;
	return deliver(r, &when);
}

/* After its last interval perf reads the counters once more, and gives that reading no time. */
static enum pdx_status finish(struct reading *r)
{
	if (!r->stats && pdx_capture_tally(r->capture)->samples)
		return pdx_fail(
			r->err, PDX_UNSUPPORTED,
			"holds the samples of perf record, not the counts of perf stat record; "
			"pdx analyze reads it");
	if (!r->intervals)
		return deliver(r, &(struct pdx_interval_info){
					  .seconds = NAN, .end = NAN, .pid = PDX_NO_TID });
	pdx_vec_each (index, &r->fresh) {
		const struct slot *slot = pdx_map_at(&r->slots, *index);

		if (slot->now.value != slot->before.value)
			pdx_diagnose(r->input->diags, PDX_SEVERITY_INFO, STAT_LAST_COUNTS_UNTIMED,
				     .input = r->input->name);
	}
	return PDX_OK;
}

static enum pdx_status read_records(struct reading *r, struct pdx_reader *reader)
{
	const struct pdx_capture_info *info = pdx_capture_info(r->capture);
	const struct pdx_record *record;

	for (size_t i = 0; i < info->event_count; i++) {
		if (!pdx_stat_remember_event(r->input, info->events[i]->name) ||
		    !pdx_vec_push(&r->event_classes,
				  pdx_event_classify(info->events[i]->name, false)))
			return pdx_fail_memory(r->err);
	}
	for (;;) {
		PDX_TRY(pdx_reader_next(reader, &record, r->err));
		if (!record || (record->type == PERF_RECORD_SAMPLE && !r->stats))
			return finish(r);
		if (record->type == PDX_RECORD_THREAD_MAP)
			PDX_TRY(take_threads(r, record->body));
		else if (record->type == PDX_RECORD_STAT)
			PDX_TRY(take_stat(r, record->body));
		else if (record->type == PDX_RECORD_STAT_ROUND)
			PDX_TRY(take_round(r, record->body));
	}
}

enum pdx_status pdx_stat_read_record(struct pdx_stat_input *input, const char *path,
				     struct pdx_error *err)
{
	struct reading r = { .input = input, .err = err, .slots = PDX_MAP(struct slot) };
	struct pdx_reader *reader = NULL;

	PDX_TRY(pdx_capture_open(&r.capture, path, input->diags, err));

	enum pdx_status status = pdx_reader_open(&reader, r.capture, err);

	if (status == PDX_OK)
		status = read_records(&r, reader);
	pdx_reader_close(reader);
	pdx_capture_close(r.capture);
	pdx_vec_fini(&r.event_classes);
	pdx_vec_fini(&r.threads);
	pdx_vec_fini(&r.fresh);
	pdx_vec_fini(&r.counters);
	pdx_map_fini(&r.slots);
	return status;
}
