/*
 * `perf record --tail-synthesize`, which `--overwrite` implies, describes the threads and their
 * mappings after the samples. That holds from the start, or from when the process got its program.
 */
#include "capture/order.h"
#include "capture/pages.h"

struct process {
	int32_t key; /* the pid */
	uint64_t since;
};

static bool is_announced(const struct pdx_capture_info *info)
{
	bool announced = false;

	/* perf takes any beginning of an option that no other has. */
	for (size_t i = 0; i < info->command_line.count; i++)
		announced |= pdx_starts_with(info->command_line.items[i], "--ta") ||
			     pdx_starts_with(info->command_line.items[i], "--ov");
	for (size_t i = 0; i < info->event_count; i++)
		announced |= info->events[i]->attr.write_backward;
	return announced;
}

static bool is_mapping(uint32_t type)
{
	return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2;
}

/* False unless the record describes a thread or a mapping. */
static bool pid_of(const uint8_t *record, const struct pdx_record_header *header, bool swap,
		   int32_t *pid)
{
	if (header->size < PDX_RECORD_HEADER_SIZE + 4 * sizeof(uint32_t) ||
	    (!is_mapping(header->type) && header->type != PERF_RECORD_COMM &&
	     header->type != PERF_RECORD_FORK))
		return false;
	*pid = (int32_t)pdx_get32(record + PDX_RECORD_HEADER_SIZE, swap);
	return true;
}

static bool starts_address_space(const uint8_t *record, uint32_t type, bool swap)
{
	const uint8_t *pids = record + PDX_RECORD_HEADER_SIZE;

	if (type == PERF_RECORD_FORK)
		return pdx_load32(pids) != pdx_load32(pids + sizeof(uint32_t));
	return type == PERF_RECORD_COMM &&
	       pdx_get16(record + PDX_RECORD_MISC_AT, swap) & PERF_RECORD_MISC_COMM_EXEC;
}

/* Finds the end of the last record that was not synthesized. False if memory ran out. */
static bool find_start(struct pdx_order *order, struct pdx_map *processes, uint64_t *start)
{
	const struct pdx_data_file *data = &order->capture->files.items[0];
	struct pdx_record_header header;
	uint64_t at = data->start, released = 0;

	for (; pdx_record_header_read(data->bytes + at, data->end - at, order->swap, &header);
	     at += header.extent) {
		const uint8_t *record = data->bytes + at;
		uint64_t time = pdx_order_key(order, record, 0, order->swap);
		int32_t pid;

		pdx_release_pages_behind(data, &released, at);
		if (time || pdx_holds_events(header.type) ||
		    header.type == PDX_RECORD_FINISHED_ROUND)
			*start = at + header.extent;
		if (!time || !pid_of(record, &header, order->swap, &pid) ||
		    !starts_address_space(record, header.type, order->swap))
			continue;

		struct process *process = pdx_map_insert(processes, &pid, NULL);

		if (!process)
			return false;
		process->since = PDX_MAX(process->since, time + 1);
	}
	if (at != data->end)
		*start = data->end;
	return true;
}

/* Cuts the tail into parts that hold from one time. False if memory ran out. */
static bool add_parts(struct pdx_capture *capture, const struct pdx_map *processes, uint64_t at)
{
	const struct pdx_data_file *data = &capture->files.items[0];
	struct pdx_record_header header;
	bool describes = false;

	for (; pdx_record_header_read(data->bytes + at, data->end - at, capture->swap, &header);
	     at += header.extent) {
		const uint8_t *record = data->bytes + at;
		uint16_t mode = pdx_get16(record + PDX_RECORD_MISC_AT, capture->swap) &
				PERF_RECORD_MISC_CPUMODE_MASK;
		struct pdx_tail_part part = { at, at + header.extent, 0 };
		int32_t pid;

		if (pid_of(record, &header, capture->swap, &pid)) {
			const struct process *process = pdx_map_find(processes, &pid);

			part.time = process ? process->since : 0;
			describes = true;
		} else if (header.type == PERF_RECORD_LOST_SAMPLES) {
			part.time = PDX_NO_TIME - 1; /* its place tells what it counts */
		}
		capture->info.maps_kernel |=
			is_mapping(header.type) && mode == PERF_RECORD_MISC_KERNEL;
		if (capture->tail.count && pdx_vec_last(&capture->tail)->time == part.time)
			pdx_vec_last(&capture->tail)->end = part.end;
		else if (!pdx_vec_push(&capture->tail, part))
			return false;
	}
	if (!describes)
		capture->tail.count = 0;
	return true;
}

enum pdx_status pdx_tail_find(struct pdx_capture *capture, struct pdx_error *err)
{
	if (!is_announced(&capture->info) && !(capture->starts_bare && capture->info.timed))
		return PDX_OK;

	PDX_CLEANUP(pdx_map_fini) struct pdx_map processes = PDX_MAP(struct process);
	PDX_CLEANUP(pdx_order_fini) struct pdx_order order;
	uint64_t start = capture->files.items[0].end;

	PDX_TRY(pdx_order_init(&order, capture, err));
	return find_start(&order, &processes, &start) && add_parts(capture, &processes, start)
		       ? PDX_OK
		       : pdx_fail_memory(err);
}
