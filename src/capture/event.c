/* Events: their attrs, their ids, and where their records keep each field. */
#include <stddef.h>

#include "capture/off_cpu.h"

/* perf adds this to an id for each event that it makes of a trace. */
enum { INJECTED_ID_MIN = 1000000000 };

static void reverse_bytes(uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size / 2; i++) {
		uint8_t byte = bytes[i];

		bytes[i] = bytes[size - 1 - i];
		bytes[size - 1 - i] = byte;
	}
}

static uint8_t reverse_bits(uint8_t byte)
{
	unsigned reversed = 0;

	for (unsigned bit = 0; bit < 8; bit++)
		reversed |= (byte >> bit & 1U) << (7 - bit);
	return (uint8_t)reversed;
}

static void swap_attr(struct perf_event_attr *attr)
{
	/* The width of each member in turn; 0 stands for the word of flags. */
	static const uint8_t widths[] = { 4, 4, 8, 8, 8, 8, 0, 4, 4, 8, 8,
					  8, 8, 4, 4, 8, 4, 2, 2, 4, 4 };
	uint8_t *bytes = (uint8_t *)attr;
	size_t at = 0;

	for (size_t i = 0; at < sizeof(*attr); i++) {
		size_t width = i < PDX_COUNT(widths) ? widths[i] : 8;

		reverse_bytes(bytes + at, width);
		at += width;
		for (size_t flags = width ? 0 : 8; flags; flags--, at++)
			bytes[at] = reverse_bits(bytes[at]);
	}
	/* Mirroring the flags has also exchanged the two bits of this one. */
	attr->precise_ip = (attr->precise_ip >> 1 | attr->precise_ip << 1) & 3;
}

/* If the event has this field, adds its word to *size and returns the new size; else 0. */
static uint8_t add_field(uint64_t sample_type, uint64_t field, uint8_t *size)
{
	if (!(sample_type & field))
		return 0;
	*size += sizeof(uint64_t);
	return *size;
}

static struct pdx_field_offsets sample_offsets(uint64_t type)
{
	/* The header is one word too, so the size after adding a field is that field's offset. */
	struct pdx_field_offsets offsets = { 0 };
	uint8_t identifier = add_field(type, PERF_SAMPLE_IDENTIFIER, &offsets.size);

	offsets.ip = add_field(type, PERF_SAMPLE_IP, &offsets.size);
	offsets.tid = add_field(type, PERF_SAMPLE_TID, &offsets.size);
	offsets.time = add_field(type, PERF_SAMPLE_TIME, &offsets.size);
	offsets.address = add_field(type, PERF_SAMPLE_ADDR, &offsets.size);
	offsets.id = add_field(type, PERF_SAMPLE_ID, &offsets.size);
	add_field(type, PERF_SAMPLE_STREAM_ID, &offsets.size);
	offsets.cpu = add_field(type, PERF_SAMPLE_CPU, &offsets.size);
	offsets.period = add_field(type, PERF_SAMPLE_PERIOD, &offsets.size);
	offsets.size += PDX_RECORD_HEADER_SIZE;
	if (identifier)
		offsets.id = identifier;
	return offsets;
}

static struct pdx_field_offsets trailer_offsets(uint64_t type)
{
	struct pdx_field_offsets offsets = { 0 };
	uint8_t identifier = add_field(type, PERF_SAMPLE_IDENTIFIER, &offsets.size);

	offsets.cpu = add_field(type, PERF_SAMPLE_CPU, &offsets.size);
	add_field(type, PERF_SAMPLE_STREAM_ID, &offsets.size);
	offsets.id = add_field(type, PERF_SAMPLE_ID, &offsets.size);
	offsets.time = add_field(type, PERF_SAMPLE_TIME, &offsets.size);
	offsets.tid = add_field(type, PERF_SAMPLE_TID, &offsets.size);
	if (identifier)
		offsets.id = identifier;
	return offsets;
}

enum pdx_status pdx_event_add_id(struct pdx_capture *capture, struct pdx_event_layout *layout,
				 uint64_t id, struct pdx_error *err)
{
	if (capture->ids.count >= PDX_EVENT_IDS_MAX)
		return pdx_fail(err, PDX_TOO_LARGE, "the events have more than %d ids",
				PDX_EVENT_IDS_MAX);

	struct pdx_event_id *entry = pdx_map_insert(&capture->ids, &id, NULL);

	if (!entry)
		return pdx_fail_memory(err);
	entry->layout = layout;
	capture->injected |= id >= INJECTED_ID_MIN;
	return PDX_OK;
}

enum pdx_status pdx_event_add(struct pdx_capture *capture, struct pdx_cursor attr,
			      struct pdx_cursor ids, struct pdx_error *err)
{
	if (capture->events.count >= PDX_EVENTS_MAX)
		return pdx_fail_at(err, PDX_TOO_LARGE, attr.offset, "there are more than %d events",
				   PDX_EVENTS_MAX);

	struct pdx_event_layout *layout = pdx_arena_new(&capture->arena, struct pdx_event_layout);

	if (!layout || !pdx_vec_push(&capture->events, &layout->event))
		return pdx_fail_memory(err);

	struct pdx_event *event = &layout->event;

	event->index = (uint32_t)capture->events.count - 1;
	memcpy(&event->attr, attr.next, PDX_MIN(attr.left, sizeof(event->attr)));
	if (capture->swap)
		swap_attr(&event->attr);

	uint64_t type = event->attr.sample_type;

	layout->fields = type;
	layout->has_branch_counters = event->attr.branch_sample_type & PDX_BRANCH_COUNTERS;
	layout->sample = sample_offsets(type);
	layout->trailer = trailer_offsets(event->attr.sample_id_all ? type : 0);
	layout->has_parts = type & (PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
				    PERF_SAMPLE_AUX);
	while (ids.left >= sizeof(uint64_t))
		PDX_TRY(pdx_event_add_id(capture, layout, pdx_cursor_u64(&ids), err));
	return PDX_OK;
}

struct pdx_event_layout *pdx_layout_of_id(const struct pdx_capture *capture, uint64_t id)
{
	const struct pdx_event_id *entry = pdx_map_find(&capture->ids, &id);

	return entry ? entry->layout : NULL;
}

const struct pdx_event *pdx_capture_event_by_id(const struct pdx_capture *capture, uint64_t id)
{
	const struct pdx_event_layout *layout = pdx_layout_of_id(capture, id);

	return layout ? &layout->event : NULL;
}

/* A record's id says which layout it has, so every layout must keep the id in one place. */
static enum pdx_status check_ids_agree(const struct pdx_capture *capture, struct pdx_error *err)
{
	const struct pdx_event_layout *first = pdx_layout_at(capture, 0);

	for (size_t i = 1; i < capture->events.count && !capture->info.stat; i++) {
		const struct pdx_event_layout *other = pdx_layout_at(capture, i);

		if (other->sample.id != first->sample.id)
			return pdx_fail(
				err, PDX_MALFORMED,
				"the samples of events 1 and %zu keep their ids in different places, so none can be told apart; the header is damaged",
				i + 1);
		if (!first->sample.id)
			pdx_diagnose(capture->diags, PDX_SEVERITY_WARNING, SAMPLES_WITHOUT_ID,
				     .input = capture->files.items[0].name);
	}
	return PDX_OK;
}

static void find_tracepoint(const struct pdx_capture *capture, struct pdx_event_layout *layout)
{
	const struct pdx_tracepoint *found =
		pdx_tracing_find(&capture->tracing, layout->event.attr.config);

	layout->event.tracepoint = found;
	if (!found || !pdx_equal(found->name, "sched:sched_switch"))
		return;
	layout->sched_switch.previous = pdx_tracepoint_field(found, "prev_pid");
	layout->sched_switch.state = pdx_tracepoint_field(found, "prev_state");
	if (layout->sched_switch.previous && layout->sched_switch.state)
		layout->sched_switch.next = pdx_tracepoint_field(found, "next_pid");
}

/* If any member of a group asks for branch counters, the kernel writes them for all. */
static void share_branch_counters(struct pdx_capture *capture)
{
	struct pdx_cursor groups = capture->features[PDX_FEATURE_GROUP_DESC];
	uint64_t end = 0;

	for (uint32_t count = pdx_cursor_u32(&groups); count; count--) {
		pdx_cursor_part(&groups, pdx_cursor_u32(&groups)); /* the name */

		uint64_t leader = pdx_cursor_u32(&groups), members = pdx_cursor_u32(&groups);
		bool any = false;

		if (groups.failed || leader < end || leader + members > capture->events.count)
			return;
		end = leader + members;
		for (size_t i = leader; i < end; i++)
			any |= pdx_layout_at(capture, i)->has_branch_counters;
		for (size_t i = leader; i < end; i++)
			pdx_layout_at(capture, i)->has_branch_counters = any;
	}
}

/* The section of the events' names repeats their attrs, which shows damage to either copy. */
static void check_attr_copies(const struct pdx_capture *capture)
{
	struct pdx_cursor cur = capture->features[PDX_FEATURE_EVENT_DESC];
	uint32_t count = pdx_cursor_u32(&cur), attr_size = pdx_cursor_u32(&cur);

	for (size_t i = 0; count == capture->events.count && i < count; i++) {
		const struct pdx_event_layout *layout = pdx_layout_at(capture, i);
		const struct perf_event_attr *attr = &layout->event.attr;
		struct pdx_cursor copy = pdx_cursor_part(&cur, attr_size);
		uint64_t id_count = pdx_cursor_u32(&cur), offset = copy.offset;
		bool same = pdx_cursor_u32(&copy) == attr->type;

		pdx_cursor_u32(&copy); /* the size */
		same &= pdx_cursor_u64(&copy) == attr->config;
		same &= pdx_cursor_u64(&copy) == attr->sample_period;
		same &= pdx_cursor_u64(&copy) == layout->fields;
		pdx_cursor_part(&cur, pdx_cursor_u32(&cur)); /* the name */
		pdx_cursor_take(&cur, id_count, sizeof(uint64_t));
		if (same || cur.failed || copy.failed)
			continue;
		pdx_diagnose(capture->diags, PDX_SEVERITY_WARNING, EVENT_COPIES_DIFFER,
			     .input = capture->files.items[0].name, .offset = offset,
			     .subject = layout->event.name);
		return;
	}
}

enum pdx_status pdx_events_finish(struct pdx_capture *capture, struct pdx_error *err)
{
	if (!capture->events.count)
		return pdx_fail_at(err, PDX_TRUNCATED, capture->files.items[0].start,
				   "the capture describes no event; it is cut short or damaged");
	for (size_t i = 0; i < capture->events.count; i++) {
		struct pdx_event_layout *layout = pdx_layout_at(capture, i);
		struct pdx_event *event = &layout->event;

		if (event->attr.type == PERF_TYPE_TRACEPOINT)
			find_tracepoint(capture, layout);
		if (!event->name)
			event->name = pdx_event_default_name(capture, event);
		if (!event->name)
			return pdx_fail_memory(err);
		capture->info.timed |= layout->trailer.time != 0;
		pdx_off_cpu_recognize(capture, layout);
	}
	share_branch_counters(capture);
	check_attr_copies(capture);
	capture->info.events = (const struct pdx_event *const *)capture->events.items;
	capture->info.event_count = capture->events.count;
	return check_ids_agree(capture, err);
}
