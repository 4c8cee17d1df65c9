/* Finding where one record ends and the next begins. */
#ifndef PDX_CAPTURE_FRAME_H
#define PDX_CAPTURE_FRAME_H

#include "capture/internal.h"

struct pdx_frame {
	uint32_t type;
	uint32_t size;	 /* as the record's header says */
	uint64_t extent; /* with the payload that follows some records */
};

/* How much follows an AUXTRACE or TRACING_DATA record, all of which must be there. */
static inline uint64_t pdx_payload_size(const uint8_t *record, uint32_t type, uint32_t size,
					bool swap)
{
	const uint8_t *body = record + PDX_RECORD_HEADER_SIZE;

	if (type == PDX_RECORD_AUXTRACE && size >= PDX_AUXTRACE_RECORD_SIZE)
		return PDX_MIN(pdx_get64(body, swap), UINT64_MAX - size);
	/* simpleperf puts its tracing data inside the record. */
	if (type == PDX_RECORD_TRACING_DATA && size >= 12 && size <= 16)
		return pdx_get32(body, swap);
	return 0;
}

/* False unless a whole record is there. frame->size is then below 8 if no more bytes can help. */
static inline bool pdx_frame(const uint8_t *record, size_t left, bool swap, struct pdx_frame *frame)
{
	if (PDX_UNLIKELY(left < PDX_RECORD_HEADER_SIZE)) {
		*frame = (struct pdx_frame){ 0, PDX_RECORD_HEADER_SIZE, PDX_RECORD_HEADER_SIZE };
		return false;
	}
	frame->type = pdx_get32(record, swap);
	frame->extent = frame->size = pdx_get16(record + PDX_RECORD_SIZE_AT, swap);
	if (PDX_UNLIKELY(frame->size < PDX_RECORD_HEADER_SIZE || frame->size > left))
		return false;
	if (PDX_LIKELY(frame->type < PDX_RECORD_ATTR))
		return true;
	frame->extent += pdx_payload_size(record, frame->type, frame->size, swap);
	return frame->extent <= left;
}

#endif
