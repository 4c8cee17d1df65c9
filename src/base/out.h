/*
 * Buffered output, to a descriptor or to memory.
 *
 * Writing never reports failure. The first one is remembered, later output is discarded, and
 * pdx_out_flush() returns it. A long listing polls `failure` to stop early.
 */
#ifndef PDX_BASE_OUT_H
#define PDX_BASE_OUT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

struct pdx_out {
	char *bytes;
	size_t used, capacity;
	int fd;		  /* -1 for memory */
	int failure;	  /* an errno value */
	const char *name; /* for messages */
};

static inline struct pdx_out pdx_out_to_fd(int fd, const char *name)
{
	return (struct pdx_out){ .fd = fd, .name = name };
}

/* What is written stays in `bytes`. */
static inline struct pdx_out pdx_out_to_memory(void)
{
	return (struct pdx_out){ .fd = -1 };
}

/* Writes out what is buffered. PDX_CLOSED for a closed pipe, else PDX_IO or PDX_NO_MEMORY. */
enum pdx_status pdx_out_flush(struct pdx_out *out, struct pdx_error *err);

/* Frees the buffer without flushing it. The descriptor stays open. */
void pdx_out_fini(struct pdx_out *out);

/* Everything written to memory so far, with a NUL after it. NULL after a failure. */
const char *pdx_out_text(struct pdx_out *out);

bool pdx_out_make_room(struct pdx_out *out, size_t size);

/* For hot loops: room for size (> 0) bytes, or NULL after a failure. Write, then commit. */
static inline char *pdx_out_reserve(struct pdx_out *out, size_t size)
{
	if (PDX_UNLIKELY(size > out->capacity - out->used) && !pdx_out_make_room(out, size))
		return NULL;
	return out->bytes + out->used;
}

static inline void pdx_out_commit(struct pdx_out *out, const char *end)
{
	out->used = (size_t)(end - out->bytes);
}

static inline void pdx_out_bytes(struct pdx_out *out, const void *bytes, size_t size)
{
	char *room = size ? pdx_out_reserve(out, size) : NULL;

	if (room) {
		memcpy(room, bytes, size);
		out->used += size;
	}
}

static inline void pdx_out_string(struct pdx_out *out, const char *text)
{
	pdx_out_bytes(out, text, strlen(text));
}

static inline void pdx_out_char(struct pdx_out *out, char c)
{
	pdx_out_bytes(out, &c, 1);
}

/* For a writer that fails on its own: makes the next flush fail with this errno value. */
static inline void pdx_out_fail(struct pdx_out *out, int failure)
{
	out->failure = out->failure ? out->failure : failure;
}

void pdx_out_repeat(struct pdx_out *out, char c, size_t count);
void pdx_out_decimal(struct pdx_out *out, uint64_t value);
void pdx_out_signed(struct pdx_out *out, int64_t value);
void pdx_out_hex(struct pdx_out *out, uint64_t value); /* without 0x */
PDX_PRINTF(2, 3) void pdx_out_printf(struct pdx_out *out, const char *format, ...);

#endif
