#include "capture/excess.h"

#include "capture/record_header.h"

enum { WORD = sizeof(uint64_t), PADDING_MAX = 255 };

struct pdx_cursor pdx_record_excess(const struct pdx_record *record, size_t trailer_size)
{
	static const struct shape {
		uint8_t size; /* with the header */
		bool named;   /* a padded string follows */
	} shapes[PDX_RECORD_TYPE_LIMIT] = {
		[PERF_RECORD_MMAP] = { 40, true },
		[PERF_RECORD_LOST] = { 24, false },
		[PERF_RECORD_COMM] = { 16, true },
		[PERF_RECORD_EXIT] = { 32, false },
		[PERF_RECORD_THROTTLE] = { 32, false },
		[PERF_RECORD_UNTHROTTLE] = { 32, false },
		[PERF_RECORD_FORK] = { 32, false },
		[PERF_RECORD_MMAP2] = { 72, true },
		[PERF_RECORD_AUX] = { 32, false },
		[PERF_RECORD_ITRACE_START] = { 16, false },
		[PERF_RECORD_LOST_SAMPLES] = { 16, false },
		[PERF_RECORD_SWITCH] = { 8, false },
		[PERF_RECORD_SWITCH_CPU_WIDE] = { 16, false },
		[PDX_RECORD_FINISHED_ROUND] = { 8, false },
		[PDX_RECORD_FINISHED_INIT] = { 8, false },
	};
	struct pdx_cursor rest = record->body;

	if (record->type >= PDX_COUNT(shapes) || !shapes[record->type].size)
		return (struct pdx_cursor){ 0 };

	size_t size = shapes[record->type].size - (size_t)PDX_RECORD_HEADER_SIZE;

	if (shapes[record->type].named && size < rest.left)
		size += strnlen((const char *)rest.next + size, rest.left - size) / WORD * WORD +
			WORD;
	return pdx_cursor_take(&rest, size + trailer_size, 1) ? rest : (struct pdx_cursor){ 0 };
}

static bool holds_only_records(struct pdx_cursor rest)
{
	struct pdx_record_header header;

	while (pdx_record_header_read(rest.next, rest.left, rest.swap, &header) &&
	       pdx_record_name(header.type))
		pdx_cursor_take(&rest, header.extent, 1);
	return !rest.left;
}

bool pdx_excess_hides_records(struct pdx_capture *capture, const struct pdx_record *record,
			      struct pdx_cursor excess)
{
	if (!excess.left || (excess.left <= PADDING_MAX && !holds_only_records(excess)))
		return false;
	pdx_fault_add(&capture->hidden_bytes, record, excess.left);
	capture->tally.unread_bytes += excess.left;
	return true;
}
