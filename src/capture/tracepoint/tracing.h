/* A capture's tracing data: the format of each tracepoint that it recorded. */
#ifndef PDX_CAPTURE_TRACEPOINT_TRACING_H
#define PDX_CAPTURE_TRACEPOINT_TRACING_H

#include "base/arena.h"
#include "capture/capture.h"

enum pdx_field_storage {
	PDX_FIELD_INLINE,
	PDX_FIELD_DATA_LOC, /* holds the offset and size of the value */
	PDX_FIELD_REL_LOC,  /* the same, but the offset is from the field's end */
};

struct pdx_trace_field {
	const char *name;
	uint32_t offset, size;
	uint32_t element_size; /* of an array; 0 if the field is a single number */
	enum pdx_field_storage storage;
	bool is_signed, is_text, is_pointer;
};

struct pdx_tracepoint {
	uint64_t id;
	const char *system;
	const char *name; /* "sched:sched_switch" */
	struct pdx_span format;
	const struct pdx_trace_field *fields; /* without those that all tracepoints share */
	size_t field_count;
	size_t size; /* of raw data that has every field */
};

/* A zeroed one describes nothing. */
struct pdx_tracing {
	bool big_endian;
	unsigned long_size;
	uint32_t page_size;
	struct pdx_span printk_formats;
	struct pdx_tracepoint *tracepoints; /* by id */
	size_t count;
};

const struct pdx_tracing *pdx_capture_tracing(const struct pdx_capture *capture);

/* Damage fails the cursor, and keeps the formats before it. The bytes stay borrowed. */
enum pdx_status pdx_tracing_parse(struct pdx_tracing *tracing, struct pdx_cursor *cur,
				  struct pdx_arena *arena, struct pdx_error *err);

/* These yield NULL if there is none. */
const struct pdx_tracepoint *pdx_tracing_find(const struct pdx_tracing *tracing, uint64_t id);
const struct pdx_trace_field *pdx_tracepoint_field(const struct pdx_tracepoint *tracepoint,
						   const char *name);

/* The bytes of a field's value in a sample's raw data; a failed cursor if they are not there. */
struct pdx_cursor pdx_field_bytes(const struct pdx_trace_field *field, struct pdx_cursor raw);

/* Reads a number of 1, 2, 4 or 8 bytes. */
uint64_t pdx_field_number(struct pdx_cursor *bytes, uint32_t size, bool is_signed);

#endif
