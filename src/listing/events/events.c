#include "listing/events/events.h"

#include <stdio.h>

#include "base/number.h"
#include "capture/tracepoint/trace_text.h"
#include "listing/events/line.h"
#include "output/escape.h"
#include "output/real.h"
#include "output/table.h"

/* Lines wait for the texts of their tracepoints until there are this many bytes of either. */
enum { PLAIN_HELD_MAX = 64 << 10, TRACED_HELD_MAX = 4 << 20 };

struct listing {
	struct pdx_recording *recording;
	const struct pdx_events_request *request;
	struct pdx_ranges times;
	struct pdx_out *out;

	struct pdx_out held;
	size_t written;	  /* of held */
	size_t raw_bytes; /* of the tracepoints among held */
	struct pdx_trace_batch *batch;

	PDX_VEC(struct pdx_call_frame) frames;
	uint64_t lines, samples, chains, unexplained, without_format;
	struct pdx_spots spots;
};

static const char *name_kernel_symbol(void *context, uint64_t *address)
{
	struct listing *listing = context;
	uint64_t until;
	const struct pdx_task *idle = pdx_machine_task(listing->recording->machine, 0, 0, &until);
	const struct pdx_spot *spot = pdx_spots_find(&listing->spots, idle, *address, PDX_NO_TIME);

	if (!spot || !spot->symbol)
		return NULL;
	*address -= spot->offset;
	return spot->symbol;
}

static void write_held_until(struct listing *listing, size_t end)
{
	if (end > listing->written)
		pdx_out_bytes(listing->out, listing->held.bytes + listing->written,
			      end - listing->written);
	listing->written = end;
}

static void insert_trace(void *context, size_t place, const char *text)
{
	struct listing *listing = context;

	write_held_until(listing, place);
	if (listing->request->jsonl)
		pdx_write_json_string(listing->out, text);
	else
		pdx_write_plain(listing->out, text);
}

static enum pdx_status release(struct listing *listing, struct pdx_error *err)
{
	PDX_TRY(pdx_out_flush(&listing->held, err));
	PDX_TRY(pdx_trace_batch_run(listing->batch, insert_trace, err));
	write_held_until(listing, listing->held.used);
	listing->held.used = listing->written = listing->raw_bytes = 0;
	return listing->out->failure ? pdx_out_flush(listing->out, err) : PDX_OK;
}

static enum pdx_status write_line(struct listing *listing, const struct pdx_event_line *line,
				  struct pdx_error *err)
{
	size_t trace_at = listing->request->jsonl ? pdx_event_line_write_json(line, &listing->held)
						  : pdx_event_line_write_text(line, &listing->held);

	listing->lines++;
	if (line->has_trace) {
		PDX_TRY(pdx_trace_batch_add(listing->batch, line->record, trace_at, err));
		listing->raw_bytes += line->record->parts.raw.left;
	}
	if (listing->held.used + listing->raw_bytes <
	    (listing->raw_bytes ? TRACED_HELD_MAX : PLAIN_HELD_MAX))
		return PDX_OK;
	return release(listing, err);
}

/* Each part of a chain starts where that side was stopped, and goes on with return addresses. */
static bool find_frames(struct listing *listing, const struct pdx_task *task,
			const struct pdx_record *sample)
{
	struct pdx_cursor chain = sample->parts.callchain;
	bool returns = false, on_host = true;

	while (chain.left >= sizeof(uint64_t)) {
		uint64_t address = pdx_cursor_u64(&chain);

		if (address >= (uint64_t)PERF_CONTEXT_MAX) {
			on_host = address == (uint64_t)PERF_CONTEXT_KERNEL ||
				  address == (uint64_t)PERF_CONTEXT_USER;
			returns = false;
			continue;
		}

		struct pdx_call_frame frame = {
			pdx_spots_find(&listing->spots, on_host ? task : &pdx_unmapped_task,
				       address - returns, sample->moment),
			returns,
		};

		if (!frame.spot || !pdx_vec_push(&listing->frames, frame))
			return false;
		returns = true;
	}
	return true;
}

static bool selects_place(const struct pdx_filter *filter, const struct pdx_spot *spot)
{
	if (!spot)
		return !filter->dsos.count && !filter->symbols.count;
	return pdx_filter_dso(filter, spot->binary ? spot->binary->path : PDX_UNKNOWN) &&
	       pdx_filter_symbol(filter, spot->symbol ? spot->symbol : PDX_UNKNOWN);
}

static enum pdx_status list_sample(struct listing *listing, const struct pdx_task *task,
				   struct pdx_event_line *line, struct pdx_error *err)
{
	const struct pdx_record *sample = line->record;
	uint64_t fields = sample->recorder->attr.sample_type;

	pdx_spots_trim(&listing->spots);
	if (fields & PERF_SAMPLE_IP) {
		line->spot = pdx_spots_find(&listing->spots, task, sample->ip, sample->moment);
		if (!line->spot)
			return pdx_fail_memory(err);
	}
	if (!selects_place(listing->request->filter, line->spot))
		return PDX_OK;

	bool has_data = sample->parts.raw.left && sample->event == sample->recorder;

	line->has_trace = has_data && sample->event->tracepoint;
	line->has_chain = listing->request->callchain && fields & PERF_SAMPLE_CALLCHAIN;
	listing->frames.count = 0;
	if (line->has_chain && !find_frames(listing, task, sample))
		return pdx_fail_memory(err);
	line->frames = listing->frames.items;
	line->frame_count = listing->frames.count;
	listing->samples++;
	listing->chains += line->has_chain;
	listing->unexplained +=
		!line->has_trace && line->spot && line->spot->binary && !line->spot->binary->image;
	listing->without_format +=
		has_data && !line->has_trace && sample->event->attr.type == PERF_TYPE_TRACEPOINT;
	return write_line(listing, line, err);
}

static enum pdx_status visit(void *context, const struct pdx_record *record, struct pdx_error *err)
{
	struct listing *listing = context;
	const struct pdx_filter *filter = listing->request->filter;
	struct pdx_event_line line = { .record = record };
	struct pdx_switch change;
	char stand_in[PDX_NUMBER_SIZE];

	if (record->type != PERF_RECORD_SAMPLE) {
		if (!pdx_switch_parse(record, &change) || !selects_place(filter, NULL))
			return PDX_OK;
		line.change = &change;
	}
	if (!pdx_filter_event(filter, line.change ? PDX_SWITCH_EVENT : record->event->name) ||
	    !pdx_filter_cpu(filter, record->cpu) ||
	    !pdx_ranges_contain(&listing->times, record->time))
		return PDX_OK;

	const struct pdx_task *task = pdx_machine_sample_task(listing->recording->machine, record);

	if (!task)
		return pdx_fail_memory(err);
	if (!pdx_filter_thread(filter, record->pid, record->tid, task->comm))
		return PDX_OK;
	line.comm = task->comm;
	if (!line.comm) {
		snprintf(stand_in, sizeof(stand_in), ":%d", record->tid);
		line.comm = stand_in;
	}
	return line.change ? write_line(listing, &line, err)
			   : list_sample(listing, task, &line, err);
}

static void write_notes(const struct listing *listing)
{
	struct pdx_diagnostics *diags = listing->recording->diags;

	if (listing->unexplained)
		pdx_note(diags, PDX_SEVERITY_LOSS,
			 "%s of the samples are " PDX_UNKNOWN
			 ", in binaries that were not found; pdx info says which, and what to do",
			 PDX_PERCENT(listing->unexplained, listing->samples));
	if (listing->without_format)
		pdx_note(
			diags, PDX_SEVERITY_LOSS,
			"the capture lacks the formats for %s tracepoint sample%s, whose fields are therefore not shown",
			PDX_GROUPED(listing->without_format), pdx_plural(listing->without_format));
	if (listing->request->callchain && listing->samples && !listing->chains)
		pdx_note(diags, PDX_SEVERITY_WARNING,
			 "the capture holds no call chains; record with perf record -g");
	if (listing->recording->trace.present)
		pdx_note(diags, PDX_SEVERITY_INFO,
			 "the capture holds an Intel PT trace too, which pdx pt lists");
	else if (!listing->lines)
		pdx_note(diags, PDX_SEVERITY_WARNING,
			 "nothing to list; pdx info shows what the capture holds");
}

/* A name that matches no event is a slip, not a request for an empty listing. */
static enum pdx_status check_event_names(const struct listing *listing, struct pdx_error *err)
{
	const struct pdx_capture_info *info = pdx_capture_info(listing->recording->capture);
	struct pdx_names wanted = listing->request->filter->events;

	for (size_t i = 0; i < wanted.count; i++) {
		struct pdx_filter one = { .events = { &wanted.items[i], 1 } };
		bool found = pdx_filter_event(&one, PDX_SWITCH_EVENT);

		for (size_t j = 0; j < info->event_count && !found; j++)
			found = pdx_filter_event(&one, info->events[j]->name);
		if (!found)
			return pdx_error_in_file(
				pdx_fail(err, PDX_NOT_FOUND,
					 "has no event called '%s'; pdx info lists its events",
					 wanted.items[i]),
				listing->recording->path, err);
	}
	return PDX_OK;
}

static enum pdx_status list(struct listing *listing, struct pdx_error *err)
{
	struct pdx_recording *recording = listing->recording;

	PDX_TRY(check_event_names(listing, err));

	/* With the machine's whole history known, a spot knows when its mapping ends. */
	PDX_TRY(pdx_recording_read(recording, NULL, NULL, err));
	PDX_TRY(pdx_recording_times(recording, listing->request->filter, &listing->times, err));
	PDX_TRY(pdx_trace_batch_new(&listing->batch, recording->capture, name_kernel_symbol,
				    listing, recording->diags, err));
	PDX_TRY(pdx_recording_read(recording, visit, listing, err));
	write_notes(listing);
	return release(listing, err);
}

enum pdx_status pdx_events_write(struct pdx_recording *recording,
				 const struct pdx_events_request *request, struct pdx_out *out,
				 struct pdx_error *err)
{
	struct listing *listing = calloc(1, sizeof(*listing));

	if (!listing)
		return pdx_fail_memory(err);
	listing->recording = recording;
	listing->request = request;
	listing->out = out;
	listing->held = pdx_out_to_memory();
	listing->spots.resolver = recording->resolver;

	enum pdx_status status = list(listing, err);

	pdx_trace_batch_free(listing->batch);
	pdx_spots_fini(&listing->spots);
	pdx_ranges_fini(&listing->times);
	pdx_vec_fini(&listing->frames);
	pdx_out_fini(&listing->held);
	free(listing);
	return status;
}
