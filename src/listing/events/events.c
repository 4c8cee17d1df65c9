#include "listing/events/events.h"

#include "capture/tracepoint/trace_text.h"
#include "listing/events/line.h"
#include "output/escape.h"

/* Lines wait for the texts of their tracepoints until there are this many bytes of either. */
enum { PLAIN_HELD_MAX = 64 << 10, TRACED_HELD_MAX = 512 << 10 };

struct listing {
	struct pdx_recording *recording;
	const struct pdx_events_request *request;
	struct pdx_stream *stream;
	struct pdx_address_cache *addresses;
	struct pdx_out *out;

	struct pdx_out held, waiting; /* the second has the lines whose texts are being printed */
	size_t written;		      /* of those */
	size_t raw_bytes;	      /* of the tracepoints among held */
	struct pdx_line_start start;
	struct pdx_trace_batch *batch;

	PDX_VEC(struct pdx_named_frame) frames;
	uint64_t lines, samples, chains, cut_chains, with_branches, unexplained, without_format;
};

/* It runs in the child, where errno tells that memory ran out. */
static const char *name_kernel_symbol(void *context, uint64_t *address)
{
	struct listing *listing = context;
	uint64_t until;
	const struct pdx_task *idle = pdx_machine_task(listing->recording->machine, 0, 0, &until);

	pdx_address_cache_trim(listing->addresses);

	const struct pdx_resolved_address *resolved =
		pdx_resolve_address(listing->addresses, idle, *address, PDX_NO_TIME);

	if (!resolved || !resolved->symbol)
		return NULL;
	*address -= resolved->offset;
	return resolved->symbol;
}

static void write_waiting_until(struct listing *listing, size_t end)
{
	if (end > listing->written)
		pdx_out_bytes(listing->out, listing->waiting.bytes + listing->written,
			      end - listing->written);
	listing->written = end;
}

static void insert_trace(void *context, size_t place, const char *text)
{
	struct listing *listing = context;

	write_waiting_until(listing, place);
	if (listing->request->jsonl)
		pdx_write_json_string(listing->out, text);
	else
		pdx_write_plain(listing->out, text);
}

static enum pdx_status release(struct listing *listing, struct pdx_error *err)
{
	PDX_TRY(pdx_out_flush(&listing->held, err));
	PDX_TRY(pdx_trace_batch_advance(listing->batch, insert_trace, err));
	write_waiting_until(listing, listing->waiting.used);

	struct pdx_out done = listing->waiting;

	done.used = listing->written = listing->raw_bytes = 0;
	listing->waiting = listing->held;
	listing->held = done;
	return listing->out->failure ? pdx_out_flush(listing->out, err) : PDX_OK;
}

static enum pdx_status write_line(struct listing *listing, const struct pdx_event_line *line,
				  struct pdx_error *err)
{
	size_t trace_at = listing->request->jsonl ? pdx_event_line_write_json(line, &listing->held)
						  : pdx_event_line_write_text(line, &listing->start,
									      &listing->held);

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

static bool name_frames(struct listing *listing, const struct pdx_samples *sample)
{
	pdx_vec_each (frame, &sample->stack->frames) {
		bool returns = frame->at.ends_call;
		struct pdx_named_frame named = {
			pdx_resolve_address(listing->addresses, frame->mapper, frame->ip - returns,
					    sample->record->moment),
			returns,
		};

		if (!named.resolved || !pdx_vec_push(&listing->frames, named))
			return false;
	}
	return true;
}

static struct pdx_event_line start_line(const struct pdx_record *record,
					const struct pdx_task *task, char text[PDX_NUMBER_SIZE])
{
	const char *comm = pdx_task_comm(task, text);

	return (struct pdx_event_line){ .record = record,
					.task = task,
					.comm = comm ? comm : ":-1" };
}

static enum pdx_status list_sample(void *context, const struct pdx_samples *sample,
				   struct pdx_error *err)
{
	struct listing *listing = context;
	const struct pdx_record *record = sample->record;
	uint64_t fields = record->recorder->attr.sample_type;
	bool has_data = record->parts.raw.left && record->event == record->recorder;
	struct pdx_sample_details details;
	char comm[PDX_NUMBER_SIZE];
	struct pdx_event_line line = start_line(record, sample->task, comm);

	line.resolved = fields & PERF_SAMPLE_IP ? sample->resolved : NULL;
	line.has_trace = has_data && record->event->tracepoint;
	line.has_chain = listing->request->callchain &&
			 (fields & PERF_SAMPLE_CALLCHAIN || sample->stack->frames.count);
	if (line.has_chain && pdx_unwinding_stopped(sample->stack->end))
		line.cut = sample->stack->end;
	if (listing->request->branches && pdx_sample_details(record, &details) &&
	    details.branches.left)
		line.branches = &details.branches;
	listing->with_branches += line.branches != NULL;
	listing->frames.count = 0;
	if (line.has_chain && !name_frames(listing, sample))
		return pdx_fail_memory(err);
	line.frames = listing->frames.items;
	line.frame_count = listing->frames.count;
	listing->samples++;
	listing->chains += line.has_chain;
	listing->cut_chains += line.cut != 0;
	listing->unexplained += !line.has_trace && line.resolved && line.resolved->binary &&
				!line.resolved->binary->image;
	listing->without_format +=
		has_data && !line.has_trace && record->event->attr.type == PERF_TYPE_TRACEPOINT;
	return write_line(listing, &line, err);
}

static enum pdx_status list_switch(void *listing, const struct pdx_record *record,
				   const struct pdx_task *task, const struct pdx_switch *change,
				   struct pdx_error *err)
{
	char comm[PDX_NUMBER_SIZE];
	struct pdx_event_line line = start_line(record, task, comm);

	line.change = change;
	return write_line(listing, &line, err);
}

static void diagnose(const struct listing *listing)
{
	struct pdx_diagnostics *diags = listing->recording->diags;

	if (listing->unexplained)
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, LISTED_WITHOUT_BINARY,
			     .amount = listing->unexplained, .total = listing->samples);
	if (listing->without_format)
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, LISTED_WITHOUT_FORMAT,
			     .amount = listing->without_format);
	if (listing->request->callchain && listing->samples && !listing->chains)
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, LISTED_WITHOUT_CHAINS);
	if (listing->request->branches && listing->samples && !listing->with_branches)
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, LISTED_WITHOUT_BRANCHES);
	if (listing->cut_chains)
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, LISTED_STACKS_CUT,
			     .amount = listing->cut_chains, .total = listing->chains);
	if (listing->recording->trace.present)
		pdx_diagnose(diags, PDX_SEVERITY_INFO, TRACE_NOT_LISTED);
	else if (!listing->lines)
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, NOTHING_LISTED);
}

/* A name that matches no event is a slip, not a request for an empty listing. */
static enum pdx_status check_event_names(const struct listing *listing, struct pdx_error *err)
{
	const struct pdx_capture_info *info = pdx_capture_info(listing->recording->capture);
	struct pdx_names wanted = listing->request->filter->events;

	for (size_t i = 0; i < wanted.count; i++) {
		bool found = pdx_names_event(wanted.items[i], PDX_SWITCH_EVENT);

		for (size_t j = 0; j < info->event_count && !found; j++)
			found = pdx_names_event(wanted.items[i], info->events[j]->name);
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
	const struct pdx_consumer consumer = {
		.context = listing,
		.needs = PDX_NEED_NAMES | (listing->request->callchain ? PDX_NEED_STACKS : 0),
		.threads = listing->request->threads,
		.forks = pdx_capture_tracing(recording->capture)->count,
		.take_samples = list_sample,
		.take_switch = list_switch,
	};

	PDX_TRY(check_event_names(listing, err));
	PDX_TRY(pdx_recording_read(recording, NULL, NULL, err));
	PDX_TRY(pdx_stream_open(&listing->stream, recording, listing->request->filter, err));
	listing->addresses = pdx_stream_addresses(listing->stream);
	PDX_TRY(pdx_trace_batch_new(&listing->batch, recording->capture, name_kernel_symbol,
				    listing, recording->diags, err));
	PDX_TRY(pdx_stream_run(listing->stream, &consumer, err));
	diagnose(listing);
	PDX_TRY(release(listing, err));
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
	listing->held = listing->waiting = pdx_out_to_memory();

	enum pdx_status status = list(listing, err);

	pdx_trace_batch_free(listing->batch);
	pdx_stream_close(listing->stream);
	pdx_vec_fini(&listing->frames);
	pdx_out_fini(&listing->held);
	pdx_out_fini(&listing->waiting);
	free(listing);
	return status;
}
