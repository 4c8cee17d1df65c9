#include "pt/journal/plan.h"

/*
 * Large segments spare a thread's cache the changes between writing and reading. But the reader
 * holds a page of every stream, and a segment in which a selection ends is walked slowly.
 */
enum { SMALLEST_SEGMENT = 32 << 10, LARGEST_SEGMENT = 256 << 10, BYTES_OF_ALL_STREAMS = 512 << 10 };
enum { LEAST_SEGMENTS = 32 };

static size_t segment_size(const struct pdx_pt_journal_request *request)
{
	const struct pdx_pt_trace *trace = request->trace;
	size_t share = PDX_MIN(BYTES_OF_ALL_STREAMS / PDX_MAX(trace->streams.count, 1),
			       trace->bytes / LEAST_SEGMENTS);

	return request->times->list.count
		       ? SMALLEST_SEGMENT
		       : PDX_MAX(PDX_MIN(share, LARGEST_SEGMENT), SMALLEST_SEGMENT);
}

/* 0 if it is not known. */
static uint64_t time_of(const struct pdx_pt_config *config, struct pdx_pt_scanner ahead)
{
	struct pdx_pt_packet packet;

	pdx_pt_scan(&ahead, &packet);

	uint64_t tsc = packet.kind == PDX_PT_PSB ? pdx_pt_psb_tsc(config, &ahead) : 0;

	return tsc && config->timed ? pdx_pt_nanoseconds(config, tsc) : 0;
}

/* The time of the nth segment after one, in its stream; UINT64_MAX if there is none. */
static uint64_t later_time(const struct pdx_pt_config *config, const struct pdx_pt_segment *segment,
			   unsigned n)
{
	for (; n; n--, segment++)
		if (segment->end == UINT64_MAX)
			return UINT64_MAX;

	uint64_t time = time_of(config, segment->start);

	return time ? time : UINT64_MAX;
}

static enum pdx_pt_selection select_between(const struct pdx_ranges *times, uint64_t first,
					    uint64_t last)
{
	if (!times->list.count)
		return PDX_PT_SELECT_ALL;
	if (last < first)
		return PDX_PT_SELECT_SOME;
	pdx_vec_each (range, &times->list)
		if (range->first <= last && range->last >= first)
			return range->first <= first && range->last >= last ? PDX_PT_SELECT_ALL
									    : PDX_PT_SELECT_SOME;
	return PDX_PT_SELECT_NONE;
}

static int compare_assignments(const void *left, const void *right)
{
	const struct pdx_pt_assignment *a = left, *b = right;
	int order = PDX_COMPARE(a->start, b->start);

	order = order ? order : PDX_COMPARE(a->segment.stream, b->segment.stream);
	return order ? order : PDX_COMPARE(a->segment.end, b->segment.end);
}

static bool assign(struct pdx_pt_plan *plan, const struct pdx_pt_journal_request *request,
		   const struct pdx_pt_segments *segments)
{
	const struct pdx_pt_config *config = &request->trace->config;
	const struct pdx_pt_stream *stream = NULL;
	uint64_t start = 0;

	pdx_vec_each (segment, &segments->list) {
		uint64_t time = time_of(config, segment->start);

		/* Whatever its times say, a stream is read in its own order. */
		start = segment->stream == stream ? PDX_MAX(start, time) : time;
		stream = segment->stream;

		uint64_t next =
			segment->end == UINT64_MAX ? UINT64_MAX : time_of(config, segment[1].start);
		struct pdx_pt_assignment assignment = { .segment = *segment,
							.start = start,
							.next_start = config->timed
									      ? PDX_MAX(start, next)
									      : 0,
							.bound = later_time(config, segment, 2) };

		assignment.selection = select_between(request->times, time, assignment.bound);
		if (assignment.selection == PDX_PT_SELECT_NONE &&
		    (!request->from_start || time > pdx_vec_last(&request->times->list)->last))
			continue;
		if (!pdx_vec_push(&plan->list, assignment))
			return false;
	}
	pdx_vec_sort(&plan->list, compare_assignments);
	return true;
}

bool pdx_pt_make_plan(struct pdx_pt_plan *plan, const struct pdx_pt_journal_request *request)
{
	struct pdx_pt_segments segments = { 0 };
	bool made = pdx_pt_cut_segments(request->trace, segment_size(request), &segments) &&
		    assign(plan, request, &segments);

	pdx_vec_fini(&segments.list);
	return made;
}
