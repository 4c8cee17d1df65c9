/* Records that do a header's job. A pipe has them anywhere, a file before its first sample. */
#include "base/out.h"
#include "capture/pages.h"
#include "capture/record_header.h"

struct scan {
	struct pdx_capture *capture;
	struct pdx_out pieces; /* of a record that simpleperf split up */
	bool described;	       /* some thread or mapping has been */

	/* `perf record` ends a round after each batch of records, and only then. */
	bool has_rounds;
	bool reordered; /* `perf inject` has written it, and moved or dropped the rounds */
	bool round_has_samples;
	uint64_t round_start;
};

static enum pdx_status read_attr(struct pdx_capture *capture, struct pdx_cursor *body,
				 struct pdx_error *err)
{
	struct pdx_cursor start = *body;

	pdx_cursor_u32(&start);

	uint32_t size = pdx_cursor_u32(&start);
	struct pdx_cursor attr = pdx_cursor_part(body, PDX_MAX(size, PERF_ATTR_SIZE_VER0));

	PDX_TRY(pdx_cursor_check(&attr, "an event's attr", err));
	return pdx_event_add(capture, attr, *body, err);
}

static void read_feature(struct pdx_capture *capture, struct pdx_cursor *body)
{
	uint64_t feature = pdx_cursor_u64(body);

	if (body->failed || feature >= PDX_FEATURE_LIMIT)
		return;
	capture->features[feature] = *body;
	capture->info.stat |= feature == PDX_FEATURE_STAT;
}

static void read_event_update(struct pdx_capture *capture, struct pdx_cursor *body)
{
	uint64_t what = pdx_cursor_u64(body);
	struct pdx_event_layout *layout = pdx_layout_of_id(capture, pdx_cursor_u64(body));

	if (!layout)
		return;
	if (what == PDX_EVENT_UPDATE_SCALE) {
		uint64_t bits = pdx_cursor_u64(body);

		memcpy(&layout->event.scale, &bits, sizeof(bits));
		return;
	}

	const char *text = pdx_cursor_string(body);

	if (what == PDX_EVENT_UPDATE_NAME && *text)
		layout->event.name = text;
	else if (what == PDX_EVENT_UPDATE_UNIT && *text)
		layout->event.unit = text;
}

/* A second table may follow that of the ids, to say which stand for a guest's events. */
static enum pdx_status read_id_index(struct pdx_capture *capture, struct pdx_cursor *body,
				     struct pdx_error *err)
{
	uint64_t count = pdx_cursor_u64(body);
	struct pdx_cursor ids =
		pdx_cursor_part(body, PDX_MIN(count, UINT16_MAX) * PDX_ID_INDEX_ENTRY_SIZE);

	while (ids.left && !ids.failed) {
		uint64_t id = pdx_cursor_u64(&ids);
		struct pdx_id_origin *origin = pdx_map_insert(&capture->origins, &id, NULL);

		if (!origin)
			return pdx_fail_memory(err);

		uint64_t buffer = pdx_cursor_u64(&ids);

		if (buffer < UINT16_MAX)
			capture->buffer_count = PDX_MAX(capture->buffer_count, buffer + 1);
		origin->cpu = (int32_t)pdx_cursor_u64(&ids);
		pdx_cursor_u64(&ids); /* the thread */
		origin->machine_pid = (int32_t)pdx_cursor_u64(body);
		origin->vcpu = (int32_t)pdx_cursor_u64(body);
		capture->has_guests |= origin->machine_pid != 0;
	}
	return PDX_OK;
}

/* simpleperf names the ids of the events that it opened after writing the header. */
static enum pdx_status read_event_ids(struct pdx_capture *capture, struct pdx_cursor *body,
				      struct pdx_error *err)
{
	for (uint64_t count = pdx_cursor_u64(body); count && body->left >= 16; count--) {
		uint64_t index = pdx_cursor_u64(body);
		uint64_t id = pdx_cursor_u64(body);

		if (index < capture->events.count)
			PDX_TRY(pdx_event_add_id(capture, pdx_layout_at(capture, index), id, err));
	}
	return PDX_OK;
}

static void read_tracing_data(struct pdx_capture *capture, struct pdx_cursor *body,
			      struct pdx_cursor payload)
{
	uint32_t size = pdx_cursor_u32(body);
	struct pdx_cursor data = payload.left ? payload : pdx_cursor_part(body, size);

	if (!data.failed)
		capture->features[PDX_FEATURE_TRACING_DATA] = data;
}

static enum pdx_status join_pieces(struct scan *scan, uint64_t offset, struct pdx_error *err)
{
	struct pdx_cursor joined = pdx_cursor(scan->pieces.bytes, scan->pieces.used, offset);

	PDX_TRY(pdx_out_flush(&scan->pieces, err));
	scan->pieces.used = 0;
	if (pdx_cursor_u32(&joined) != PDX_RECORD_SIMPLEPERF_TRACING_DATA)
		return PDX_OK;
	pdx_cursor_u32(&joined);
	joined.next = pdx_arena_copy(&scan->capture->arena, joined.next, joined.left);
	if (!joined.next)
		return pdx_fail_memory(err);
	read_tracing_data(scan->capture, &joined, (struct pdx_cursor){ 0 });
	return PDX_OK;
}

static enum pdx_status read_record(struct scan *scan, struct pdx_cursor record,
				   const struct pdx_record_header *header, struct pdx_error *err)
{
	struct pdx_capture *capture = scan->capture;
	uint16_t misc = pdx_get16(record.next + PDX_RECORD_MISC_AT, record.swap);

	pdx_cursor_take(&record, 1, PDX_RECORD_HEADER_SIZE);

	struct pdx_cursor body = pdx_cursor_part(&record, header->size - PDX_RECORD_HEADER_SIZE);

	switch (header->type) {
	case PDX_RECORD_ATTR:
		return capture->info.pipe_mode ? read_attr(capture, &body, err) : PDX_OK;
	case PDX_RECORD_BUILD_ID:
		return pdx_build_id_add(capture, misc, &body, err);
	case PDX_RECORD_ID_INDEX:
		return read_id_index(capture, &body, err);
	case PDX_RECORD_SIMPLEPERF_EVENT_ID:
		return read_event_ids(capture, &body, err);
	case PDX_RECORD_SIMPLEPERF_SPLIT_END:
		return join_pieces(scan, body.offset, err);
	case PDX_RECORD_SIMPLEPERF_SPLIT:
		pdx_out_bytes(&scan->pieces, body.next, body.left);
		break;
	case PDX_RECORD_FEATURE:
		read_feature(capture, &body);
		break;
	case PDX_RECORD_EVENT_UPDATE:
		read_event_update(capture, &body);
		break;
	case PDX_RECORD_TRACING_DATA:
	case PDX_RECORD_SIMPLEPERF_TRACING_DATA:
		read_tracing_data(capture, &body, record);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		capture->info.maps_kernel |=
			(misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
		break;
	case PDX_RECORD_STAT_CONFIG:
		capture->info.stat = true;
		break;
	case PDX_RECORD_COMPRESSED:
	case PDX_RECORD_COMPRESSED2:
		capture->info.compressed = true;
		break;
	default:
		break;
	}
	return PDX_OK;
}

static void follow_rounds(struct scan *scan, const struct pdx_record_header *header, uint64_t at)
{
	switch (header->type) {
	case PDX_RECORD_FINISHED_ROUND:
		scan->reordered |= at == scan->round_start;
		scan->has_rounds |= scan->round_has_samples &&
				    scan->capture->features[PDX_FEATURE_COMMAND_LINE].left;
		scan->round_has_samples = false;
		scan->round_start = at + header->size;
		break;
	case PDX_RECORD_FINISHED_INIT:
		scan->has_rounds = true;
		scan->round_start = at + header->size;
		break;
	case PDX_RECORD_BUILD_ID:
		scan->reordered = true;
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
		scan->described = true;
		break;
	default:
		scan->round_has_samples |= pdx_is_compressed(header->type);
	}
}

enum pdx_status pdx_header_records_read(struct pdx_capture *capture, struct pdx_error *err)
{
	const struct pdx_data_file *data = &capture->files.items[0];
	struct scan scan = { .capture = capture, .pieces = pdx_out_to_memory() };
	enum pdx_status status = PDX_OK;
	struct pdx_record_header header;
	uint64_t at = data->start, released = 0;

	for (; status == PDX_OK; at += header.extent) {
		if (!pdx_record_header_read(data->bytes + at, data->end - at, capture->swap,
					    &header))
			break;
		pdx_release_pages_behind(data, &released, at);
		if (header.type != PERF_RECORD_SAMPLE) {
			struct pdx_cursor record = pdx_cursor(data->bytes + at, header.extent, at);

			record.swap = capture->swap;
			status = read_record(&scan, record, &header, err);
			follow_rounds(&scan, &header, at);
		} else if (scan.round_has_samples) {
			continue;
		} else {
			scan.round_has_samples = true;
		}
		if (!pdx_holds_events(header.type))
			continue;
		capture->starts_bare |= !scan.described;
		if (!capture->info.pipe_mode)
			break;
	}
	capture->ends_in_round =
		at == data->end && scan.round_has_samples && scan.has_rounds && !scan.reordered;
	pdx_out_fini(&scan.pieces);
	return status;
}
