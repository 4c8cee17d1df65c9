#include "pt/trace.h"

#include "base/map.h"
#include "pt/config.h"
#include "pt/splice.h"

/* A stream while its records arrive. */
struct source {
	struct source_key {
		int32_t cpu, tid;
	} key;
	struct pdx_pt_stream stream;
	struct pdx_pt_announced announced;
	bool sampled;
};

struct pdx_pt_collector {
	struct pdx_map sources;
	struct pdx_arena copies; /* of trace that came out of compressed records */
	struct pdx_pt_losses losses;
	uint64_t partial_records;
	bool described; /* there was an AUXTRACE_INFO record, usable or not */
};

static struct pdx_pt_collector *collector_of(struct pdx_pt_trace *trace)
{
	if (!trace->collector && (trace->collector = calloc(1, sizeof(*trace->collector))))
		trace->collector->sources = PDX_MAP(struct source);
	return trace->collector;
}

static struct source *source_of(struct pdx_pt_trace *trace, int32_t cpu, int32_t tid)
{
	bool by_cpu = cpu != PDX_NO_ID && (trace->config.per_cpu || !trace->present);
	struct source_key key = { by_cpu ? cpu : PDX_NO_ID, by_cpu ? PDX_NO_ID : tid };
	struct source *source =
		collector_of(trace) ? pdx_map_insert(&trace->collector->sources, &key, NULL) : NULL;

	if (source) {
		source->stream.cpu = key.cpu;
		source->stream.tid = tid;
	}
	return source;
}

static enum pdx_status add_chunk(struct pdx_pt_trace *trace, struct source *source,
				 struct pdx_pt_chunk chunk, struct pdx_cursor data, bool lasting,
				 struct pdx_error *err)
{
	if (!source)
		return pdx_fail_memory(err);
	if (!data.left)
		return PDX_OK;
	chunk.bytes = lasting ? data.next
			      : pdx_arena_copy(&trace->collector->copies, data.next, data.left);
	chunk.size = data.left;
	chunk.offset = data.offset;
	if (!chunk.bytes || !pdx_vec_push(&source->stream.chunks, chunk))
		return pdx_fail_memory(err);
	return PDX_OK;
}

static enum pdx_status add_buffer(struct pdx_pt_trace *trace, const struct pdx_record *record,
				  struct pdx_error *err)
{
	struct pdx_pt_chunk chunk = { .sample_tid = PDX_NO_ID, .sample_time = PDX_NO_TIME };
	struct pdx_cursor body = record->body;

	pdx_cursor_u64(&body); /* size */
	chunk.position = pdx_cursor_u64(&body);
	chunk.reference = pdx_cursor_u64(&body);
	pdx_cursor_u32(&body); /* the buffer's number */

	int32_t tid = (int32_t)pdx_cursor_u32(&body);
	int32_t cpu = (int32_t)pdx_cursor_u32(&body);

	PDX_TRY(pdx_cursor_check(&body, "AUXTRACE", err));
	return add_chunk(trace, source_of(trace, cpu, tid), chunk, record->payload, record->lasting,
			 err);
}

static enum pdx_status add_sample(struct pdx_pt_trace *trace, const struct pdx_record *record,
				  struct pdx_error *err)
{
	struct pdx_pt_chunk chunk = { .sample_tid = record->tid, .sample_time = record->time };
	struct source *source = source_of(trace, record->buffer_cpu, record->tid);

	if (source)
		source->sampled = true;
	return add_chunk(trace, source, chunk, record->parts.aux, record->lasting, err);
}

static enum pdx_status add_announcement(struct pdx_pt_trace *trace, const struct pdx_record *record,
					struct pdx_error *err)
{
	struct pdx_cursor body = record->body;
	uint64_t offset = pdx_cursor_u64(&body);
	uint64_t size = pdx_cursor_u64(&body);
	uint64_t flags = pdx_cursor_u64(&body);

	PDX_TRY(pdx_cursor_check(&body, "AUX", err));

	struct source *source = source_of(trace, record->cpu, record->tid);

	if (!source)
		return pdx_fail_memory(err);

	struct pdx_pt_announced *announced = &source->announced;
	bool stream_known = record->cpu != PDX_NO_ID || !trace->config.per_cpu;

	trace->collector->partial_records += !!(flags & PERF_AUX_FLAG_PARTIAL);
	/* A buffer that overwrites itself is not meant to be read whole. */
	if (stream_known && !(flags & PERF_AUX_FLAG_OVERWRITE) && offset + size > offset) {
		announced->start = announced->end ? PDX_MIN(announced->start, offset) : offset;
		announced->end = PDX_MAX(announced->end, offset + size);
	}
	if (!(flags & PERF_AUX_FLAG_TRUNCATED))
		return PDX_OK;
	trace->truncations++;
	return pdx_vec_push(&announced->truncations, offset + size) ? PDX_OK : pdx_fail_memory(err);
}

static enum pdx_status add_record(struct pdx_pt_trace *trace, const struct pdx_capture *capture,
				  const struct pdx_record *record, struct pdx_diagnostics *diags,
				  struct pdx_error *err)
{
	switch (record->type) {
	case PDX_RECORD_AUXTRACE_INFO:
		if (trace->present)
			return PDX_OK;
		if (!collector_of(trace))
			return pdx_fail_memory(err);
		trace->collector->described = true;
		PDX_TRY(pdx_pt_config_read(&trace->config, record->body, pdx_capture_info(capture),
					   diags, err));
		trace->present = true;
		return PDX_OK;
	case PDX_RECORD_AUXTRACE:
		return add_buffer(trace, record, err);
	case PERF_RECORD_AUX:
		return add_announcement(trace, record, err);
	case PERF_RECORD_SAMPLE:
		return record->parts.aux.left ? add_sample(trace, record, err) : PDX_OK;
	default:
		return PDX_OK;
	}
}

enum pdx_status pdx_pt_trace_add(struct pdx_pt_trace *trace, const struct pdx_capture *capture,
				 const struct pdx_record *record, struct pdx_diagnostics *diags,
				 struct pdx_error *err)
{
	enum pdx_status status = add_record(trace, capture, record, diags, err);

	if (status == PDX_OK || status == PDX_NO_MEMORY)
		return status;
	pdx_diagnose(diags, PDX_SEVERITY_LOSS, TRACE_LEFT_OUT,
		     .offset = err->offset == PDX_NO_OFFSET ? 0 : err->offset,
		     .detail = err->message);
	return PDX_OK;
}

static int compare_offsets(const void *a, const void *b)
{
	return PDX_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static int compare_streams(const void *a, const void *b)
{
	const struct pdx_pt_stream *left = a, *right = b;

	return left->cpu != right->cpu ? PDX_COMPARE(left->cpu, right->cpu)
				       : PDX_COMPARE(left->tid, right->tid);
}

/* Moves the source's stream into the trace. False if memory ran out. */
static bool finish_source(struct pdx_pt_trace *trace, struct source *source)
{
	struct pdx_pt_losses *losses = &trace->collector->losses;
	uint64_t position = 0;
	bool snapshots = source->sampled || trace->config.snapshot;

	pdx_vec_sort(&source->announced.truncations, compare_offsets);
	if (!(snapshots ? pdx_pt_splice_snapshots(&source->stream, losses)
			: pdx_pt_splice_buffers(&source->stream, &source->announced, losses)))
		return false;
	if (!source->stream.chunks.count)
		return true;
	pdx_vec_each (chunk, &source->stream.chunks) {
		chunk->position = position;
		position += chunk->size + chunk->padding;
		trace->bytes += chunk->size;
	}
	if (!pdx_vec_push(&trace->streams, source->stream))
		return false;
	source->stream = (struct pdx_pt_stream){ 0 };
	return true;
}

static void explain_losses(const struct pdx_pt_trace *trace, struct pdx_diagnostics *diags)
{
	const struct pdx_pt_losses *losses = &trace->collector->losses;

	if (trace->truncations)
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, TRACE_BUFFER_FULL,
			     .amount = trace->truncations);
	if (trace->collector->partial_records)
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, TRACE_PARTIAL,
			     .amount = trace->collector->partial_records);
	if (losses->missing_bytes)
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, TRACE_BYTES_MISSING,
			     .amount = losses->missing_bytes);
	if (losses->zeroed_bytes.amount)
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, TRACE_ZEROED,
			     .offset = losses->zeroed_bytes.offset,
			     .amount = losses->zeroed_bytes.amount);
	if (losses->steps_back.amount)
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, TRACE_OUT_OF_ORDER,
			     .offset = losses->steps_back.offset,
			     .amount = losses->steps_back.amount);
}

enum pdx_status pdx_pt_trace_finish(struct pdx_pt_trace *trace, struct pdx_diagnostics *diags,
				    struct pdx_error *err)
{
	if (!trace->collector)
		return PDX_OK;
	pdx_map_each (struct source, source, &trace->collector->sources) {
		if (source->stream.chunks.count && !trace->collector->described)
			pdx_diagnose(diags, PDX_SEVERITY_LOSS, TRACE_UNDESCRIBED);
		if (trace->present && !finish_source(trace, source))
			return pdx_fail_memory(err);
	}
	pdx_vec_sort(&trace->streams, compare_streams);
	if (trace->present)
		explain_losses(trace, diags);
	return PDX_OK;
}

enum pdx_status pdx_pt_trace_from_bytes(struct pdx_pt_trace *trace, const uint8_t *bytes,
					size_t size, struct pdx_error *err)
{
	struct pdx_pt_stream stream = { .cpu = PDX_NO_ID, .tid = PDX_NO_ID };
	struct pdx_pt_chunk chunk = {
		.bytes = bytes, .size = size, .sample_tid = PDX_NO_ID, .sample_time = PDX_NO_TIME
	};

	*trace = (struct pdx_pt_trace){
		.present = true,
		.config = { .branches = true,
			    .return_compression = true,
			    .kernel = true,
			    .user = true },
		.bytes = size,
	};
	if (pdx_vec_push(&stream.chunks, chunk) && pdx_vec_push(&trace->streams, stream))
		return PDX_OK;
	pdx_vec_fini(&stream.chunks);
	return pdx_fail_memory(err);
}

void pdx_pt_trace_fini(struct pdx_pt_trace *trace)
{
	pdx_vec_each (stream, &trace->streams)
		pdx_vec_fini(&stream->chunks);
	pdx_vec_fini(&trace->streams);
	if (trace->collector) {
		pdx_map_each (struct source, source, &trace->collector->sources) {
			pdx_vec_fini(&source->stream.chunks);
			pdx_vec_fini(&source->announced.truncations);
		}
		pdx_map_fini(&trace->collector->sources);
		pdx_arena_fini(&trace->collector->copies);
		free(trace->collector);
	}
	*trace = (struct pdx_pt_trace){ 0 };
}
