/* Finding where one record ends and the next begins. */
#ifndef PDX_CAPTURE_RECORD_HEADER_H
#define PDX_CAPTURE_RECORD_HEADER_H

#include "capture/internal.h"

struct pdx_record_header {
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

/*
 * Reads the header of the record that starts `left` bytes before the end. False unless the whole
 * record is there; header->size is then below 8 if it is damaged, rather than cut short.
 */
static inline bool pdx_record_header_read(const uint8_t *record, size_t left, bool swap,
					  struct pdx_record_header *header)
{
	if (PDX_UNLIKELY(left < PDX_RECORD_HEADER_SIZE)) {
		*header = (struct pdx_record_header){ 0, PDX_RECORD_HEADER_SIZE,
						      PDX_RECORD_HEADER_SIZE };
		return false;
	}
	header->type = pdx_get32(record, swap);
	header->extent = header->size = pdx_get16(record + PDX_RECORD_SIZE_AT, swap);
	if (PDX_UNLIKELY(header->size < PDX_RECORD_HEADER_SIZE || header->size > left))
		return false;
	if (PDX_LIKELY(header->type < PDX_RECORD_ATTR))
		return true;
	header->extent += pdx_payload_size(record, header->type, header->size, swap);
	return header->extent <= left;
}

static inline bool pdx_is_compressed(uint32_t type)
{
	return type == PDX_RECORD_COMPRESSED || type == PDX_RECORD_COMPRESSED2;
}

/* The records that do a header's job precede the first of these, except in a pipe. */
static inline bool pdx_holds_events(uint32_t type)
{
	return type == PERF_RECORD_SAMPLE || type == PDX_RECORD_AUXTRACE || pdx_is_compressed(type);
}

#endif
