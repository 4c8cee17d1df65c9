#include "capture/stream.h"

#include <inttypes.h>

#include "base/number.h"
#include "capture/unpack.h"

enum { BUFFER_SIZE = 256 << 10, INNER_RECORD_MAX = 4 << 20 };

void pdx_block_release(struct pdx_block *block)
{
	if (block && !--block->users) {
		*block->held -= sizeof(*block) + block->size;
		free(block);
	}
}

void pdx_stream_init(struct pdx_stream *stream, struct pdx_capture *capture,
		     const struct pdx_data_file *data, size_t *held)
{
	*stream = (struct pdx_stream){
		.capture = capture,
		.data = data,
		.outer = { data->bytes + data->start, data->bytes + data->end, NULL },
	};
	stream->held = held;
}

void pdx_stream_fini(struct pdx_stream *stream)
{
	pdx_block_release(stream->inner.block);
	ZSTD_freeDStream(stream->zstd);
	free(stream->buffer);
}

static size_t stretch_size(const struct pdx_stretch *stretch)
{
	return stretch->next ? (size_t)(stretch->end - stretch->next) : 0;
}

static uint64_t outer_offset(const struct pdx_stream *stream)
{
	return (uint64_t)(stream->outer.next - stream->data->bytes);
}

/* One zstd stream runs through all compressed records, so none after a fault can be read. */
static void give_up_unpacking(struct pdx_stream *stream, const char *cause)
{
	pdx_note(stream->capture->diags, PDX_SEVERITY_LOSS,
		 "%s: offset 0x%" PRIx64 ": the compressed records from here on are unreadable: %s",
		 stream->data->name, stream->packed_offset, cause);
	stream->broken = true;
	stream->draining = false;
	stream->inner.next = stream->inner.end;
}

/* Makes a block of the record that the last one left unfinished, and of what came since. */
static enum pdx_status add_block(struct pdx_stream *stream, size_t fresh, struct pdx_error *err)
{
	size_t carried = stretch_size(&stream->inner);
	struct pdx_block *block = malloc(sizeof(*block) + carried + fresh);

	if (!block)
		return pdx_fail_memory(err);
	*block = (struct pdx_block){ 1, carried + fresh, stream->held, stream->packed_offset };
	*stream->held += sizeof(*block) + block->size;
	if (carried)
		memcpy(block->bytes, stream->inner.next, carried);
	memcpy(block->bytes + carried, stream->buffer, fresh);
	pdx_block_release(stream->inner.block);
	stream->inner = (struct pdx_stretch){ block->bytes, block->bytes + block->size, block };
	return PDX_OK;
}

static enum pdx_status unpack_more(struct pdx_stream *stream, struct pdx_error *err)
{
	if (!stream->zstd) {
		stream->zstd = ZSTD_createDStream();
		stream->buffer = malloc(BUFFER_SIZE);
	}
	if (!stream->zstd || !stream->buffer)
		return pdx_fail_memory(err);

	ZSTD_outBuffer out = { stream->buffer, BUFFER_SIZE, 0 };
	size_t result = ZSTD_decompressStream(stream->zstd, &out, &stream->packed);

	if (ZSTD_isError(result)) {
		give_up_unpacking(stream, ZSTD_getErrorName(result));
		return PDX_OK;
	}
	stream->draining = stream->packed.pos < stream->packed.size || out.pos == out.size;
	stream->unpacked_size += out.pos;
	if (pdx_expands_too_far(outer_offset(stream), stream->unpacked_size))
		return pdx_fail_at(err, PDX_TOO_LARGE, stream->packed_offset,
				   "the compressed records grow more than %d times",
				   PDX_EXPANSION_MAX);
	return out.pos ? add_block(stream, out.pos, err) : PDX_OK;
}

static void take_compressed(struct pdx_stream *stream, const struct pdx_frame *frame)
{
	struct pdx_cursor body = pdx_cursor(stream->outer.next + PDX_RECORD_HEADER_SIZE,
					    frame->size - PDX_RECORD_HEADER_SIZE, 0);

	body.swap = stream->capture->swap;
	if (frame->type == PDX_RECORD_COMPRESSED2)
		body = pdx_cursor_part(&body, pdx_cursor_u64(&body));
	pdx_tally_count_type(stream->capture, frame->type);
	stream->packed_offset = outer_offset(stream);
	stream->outer.next += frame->size;
	if (body.failed && !stream->broken)
		give_up_unpacking(stream, "one holds less than it says");
	if (stream->broken) {
		stream->capture->tally.unread_bytes += frame->size;
		return;
	}
	stream->packed = (ZSTD_inBuffer){ body.next, body.left, 0 };
	stream->draining = body.left != 0;
}

/* With `perf record -o - >FILE 2>&1`, perf's last words follow the records. */
static bool is_perf_message(const struct pdx_stretch *rest)
{
	static const char message[] = "[ perf record:";

	return stretch_size(rest) >= strlen(message) &&
	       memcmp(rest->next, message, strlen(message)) == 0;
}

static void finish(struct pdx_stream *stream, const struct pdx_frame *frame)
{
	struct pdx_capture *capture = stream->capture;
	size_t rest = stretch_size(&stream->outer);

	if (stretch_size(&stream->inner))
		give_up_unpacking(stream, "they end in the middle of a record");
	if (is_perf_message(&stream->outer)) {
		pdx_note(capture->diags, PDX_SEVERITY_WARNING,
			 "%s: offset 0x%" PRIx64 ": skipped perf's own messages after the records",
			 stream->data->name, outer_offset(stream));
	} else if (rest) {
		capture->tally.unread_bytes += rest;
		pdx_note(capture->diags, PDX_SEVERITY_LOSS,
			 "%s: offset 0x%" PRIx64
			 ": a record %s; the last %s byte%s could not be read",
			 stream->data->name, outer_offset(stream),
			 frame->size < PDX_RECORD_HEADER_SIZE ? "is smaller than its own header"
							      : "is cut short",
			 PDX_GROUPED(rest), pdx_plural(rest));
	}
	stream->outer.next = stream->outer.end;
}

enum pdx_status pdx_stream_next(struct pdx_stream *stream, struct pdx_stretch **stretch,
				struct pdx_error *err)
{
	bool swap = stream->capture->swap;
	struct pdx_frame frame;

	for (;;) {
		*stretch = &stream->inner;
		if (pdx_frame(stream->inner.next, stretch_size(&stream->inner), swap, &frame))
			return PDX_OK;
		if (frame.size < PDX_RECORD_HEADER_SIZE || frame.extent > INNER_RECORD_MAX)
			give_up_unpacking(stream, "they hold a record of an impossible size");
		if (stream->draining) {
			PDX_TRY(pdx_error_in_file(unpack_more(stream, err), stream->data->name,
						  err));
			continue;
		}
		*stretch = &stream->outer;
		if (!pdx_frame(stream->outer.next, stretch_size(&stream->outer), swap, &frame))
			break;
		if (!pdx_is_compressed(frame.type))
			return PDX_OK;
		take_compressed(stream, &frame);
	}
	finish(stream, &frame);
	*stretch = NULL;
	return PDX_OK;
}
