#include "capture/stream.h"

#include "capture/compressed.h"

enum { BUFFER_SIZE = 256 << 10, INNER_RECORD_MAX = 4 << 20 };

struct pdx_chunk *pdx_chunk_new(size_t size, size_t *held, uint64_t offset)
{
	struct pdx_chunk *chunk = malloc(sizeof(*chunk) + size);

	if (!chunk)
		return NULL;
	*chunk = (struct pdx_chunk){ 1, size, held, offset };
	*held += sizeof(*chunk) + size;
	return chunk;
}

void pdx_chunk_release(struct pdx_chunk *chunk)
{
	if (chunk && !--chunk->users) {
		*chunk->held -= sizeof(*chunk) + chunk->size;
		free(chunk);
	}
}

void pdx_record_stream_init(struct pdx_record_stream *stream, struct pdx_capture *capture,
			    const struct pdx_data_file *data, size_t *held)
{
	*stream = (struct pdx_record_stream){
		.capture = capture,
		.data = data,
		.outer = { data->bytes + data->start, data->bytes + data->end, NULL },
	};
	stream->held = held;
}

void pdx_record_stream_fini(struct pdx_record_stream *stream)
{
	pdx_chunk_release(stream->inner.chunk);
	pdx_decompressor_free(stream->decompressor);
	free(stream->buffer);
}

static size_t range_size(const struct pdx_record_range *range)
{
	return range->next ? (size_t)(range->end - range->next) : 0;
}

static uint64_t outer_offset(const struct pdx_record_stream *stream)
{
	return (uint64_t)(stream->outer.next - stream->data->bytes);
}

/* One zstd stream runs through all compressed records, so none after a fault can be read. */
static void stop_decompressing(struct pdx_record_stream *stream, const char *cause)
{
	pdx_diagnose(stream->capture->diags, PDX_SEVERITY_LOSS, COMPRESSED_RECORDS_DAMAGED,
		     .input = stream->data->name, .offset = stream->compressed_offset,
		     .detail = cause);
	stream->broken = true;
	stream->draining = false;
	stream->inner.next = stream->inner.end;
}

/* A record can straddle chunks, so the new chunk starts with the unread rest of the old one. */
static enum pdx_status add_chunk(struct pdx_record_stream *stream, size_t fresh,
				 struct pdx_error *err)
{
	size_t carried = range_size(&stream->inner);
	struct pdx_chunk *chunk =
		pdx_chunk_new(carried + fresh, stream->held, stream->compressed_offset);

	if (!chunk)
		return pdx_fail_memory(err);
	if (carried)
		memcpy(chunk->bytes, stream->inner.next, carried);
	memcpy(chunk->bytes + carried, stream->buffer, fresh);
	pdx_chunk_release(stream->inner.chunk);
	stream->inner =
		(struct pdx_record_range){ chunk->bytes, chunk->bytes + chunk->size, chunk };
	return PDX_OK;
}

static enum pdx_status decompress_more(struct pdx_record_stream *stream, struct pdx_error *err)
{
	size_t size;
	enum pdx_status status = pdx_decompressor_read(stream->decompressor, stream->buffer,
						       BUFFER_SIZE, &size, err);

	if (status == PDX_NO_MEMORY)
		return status;
	if (status != PDX_OK || (!size && pdx_decompressor_unused(stream->decompressor))) {
		stop_decompressing(stream, status ? err->message : "one holds no zstd data");
		return PDX_OK;
	}
	stream->draining = size == BUFFER_SIZE || pdx_decompressor_unused(stream->decompressor);
	stream->decompressed_size += size;
	if (pdx_expands_too_far(outer_offset(stream), stream->decompressed_size))
		return pdx_fail_at(err, PDX_TOO_LARGE, stream->compressed_offset,
				   "the compressed records grow more than %d times",
				   PDX_EXPANSION_MAX);
	return size ? add_chunk(stream, size, err) : PDX_OK;
}

static enum pdx_status take_compressed(struct pdx_record_stream *stream,
				       const struct pdx_record_header *header,
				       struct pdx_error *err)
{
	struct pdx_cursor body = pdx_cursor(stream->outer.next + PDX_RECORD_HEADER_SIZE,
					    header->size - PDX_RECORD_HEADER_SIZE, 0);

	body.swap = stream->capture->swap;
	if (header->type == PDX_RECORD_COMPRESSED2)
		body = pdx_cursor_part(&body, pdx_cursor_u64(&body));
	pdx_tally_count_type(stream->capture, header->type);
	stream->compressed_offset = outer_offset(stream);
	stream->outer.next += header->size;
	if (body.failed && !stream->broken)
		stop_decompressing(stream, "one holds less than it says");
	if (stream->broken) {
		stream->capture->tally.unread_bytes += header->size;
		return PDX_OK;
	}
	if (!stream->decompressor)
		PDX_TRY(pdx_decompressor_new(&stream->decompressor, PDX_CODEC_ZSTD, err));
	if (!stream->buffer && !(stream->buffer = malloc(BUFFER_SIZE)))
		return pdx_fail_memory(err);
	pdx_decompressor_feed(stream->decompressor, body.next, body.left);
	stream->draining = body.left != 0;
	return PDX_OK;
}

/* With `perf record -o - >FILE 2>&1`, perf's last words follow the records. */
static bool is_perf_message(const struct pdx_record_range *rest)
{
	static const char message[] = "[ perf record:";

	return range_size(rest) >= strlen(message) &&
	       memcmp(rest->next, message, strlen(message)) == 0;
}

static void finish(struct pdx_record_stream *stream, const struct pdx_record_header *header)
{
	struct pdx_capture *capture = stream->capture;
	size_t rest = range_size(&stream->outer);

	if (range_size(&stream->inner))
		stop_decompressing(stream, "they end in the middle of a record");
	if (is_perf_message(&stream->outer)) {
		pdx_diagnose(capture->diags, PDX_SEVERITY_WARNING, PERF_MESSAGES_SKIPPED,
			     .input = stream->data->name, .offset = outer_offset(stream));
	} else if (rest) {
		capture->tally.unread_bytes += rest;
		pdx_diagnose(capture->diags, PDX_SEVERITY_LOSS, RECORDS_UNREADABLE,
			     .input = stream->data->name, .offset = outer_offset(stream),
			     .amount = rest,
			     .detail = header->size < PDX_RECORD_HEADER_SIZE
					       ? "is smaller than its own header"
					       : "is cut short");
	}
	stream->outer.next = stream->outer.end;
}

enum pdx_status pdx_record_stream_next(struct pdx_record_stream *stream,
				       struct pdx_record_range **range, struct pdx_error *err)
{
	bool swap = stream->capture->swap;
	struct pdx_record_header header;

	for (;;) {
		*range = &stream->inner;
		if (pdx_record_header_read(stream->inner.next, range_size(&stream->inner), swap,
					   &header))
			return PDX_OK;
		if (header.size < PDX_RECORD_HEADER_SIZE || header.extent > INNER_RECORD_MAX)
			stop_decompressing(stream, "they hold a record of an impossible size");
		if (stream->draining) {
			PDX_TRY(pdx_error_in_file(decompress_more(stream, err), stream->data->name,
						  err));
			continue;
		}
		*range = &stream->outer;
		if (!pdx_record_header_read(stream->outer.next, range_size(&stream->outer), swap,
					    &header))
			break;
		if (!pdx_is_compressed(header.type))
			return PDX_OK;
		PDX_TRY(take_compressed(stream, &header, err));
	}
	finish(stream, &header);
	*range = NULL;
	return PDX_OK;
}
