/* The records of one file, in its own order, as stretches of bytes. Undoes perf's compression. */
#ifndef PDX_CAPTURE_STREAM_H
#define PDX_CAPTURE_STREAM_H

#include <zstd.h>

#include "capture/frame.h"

/* Decompressed bytes. They are freed when their last user lets go. */
struct pdx_block {
	size_t users;
	size_t size;
	size_t *held;	 /* the sum of the sizes of all live blocks */
	uint64_t offset; /* of the compressed record */
	uint8_t bytes[];
};

void pdx_block_release(struct pdx_block *block); /* accepts NULL */

struct pdx_stretch {
	const uint8_t *next, *end;
	struct pdx_block *block; /* NULL in a mapped file */
};

struct pdx_stream {
	struct pdx_capture *capture;
	const struct pdx_data_file *data;
	size_t *held;
	struct pdx_stretch outer; /* what is left of the file */
	struct pdx_stretch inner; /* what has been decompressed but not taken */
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed; /* what is left of the latest compressed record */
	bool draining;	      /* that record may yield more */
	bool broken;	      /* no further compressed record can be read */
	uint64_t packed_offset, unpacked_size;
	uint8_t *buffer;
};

void pdx_stream_init(struct pdx_stream *stream, struct pdx_capture *capture,
		     const struct pdx_data_file *data, size_t *held);
void pdx_stream_fini(struct pdx_stream *stream);

/*
 * Yields bytes that start with a whole record, or NULL at the end. The caller moves `next` past
 * the records that it takes, and in a mapped file must stop before a compressed one.
 */
enum pdx_status pdx_stream_next(struct pdx_stream *stream, struct pdx_stretch **stretch,
				struct pdx_error *err);

static inline bool pdx_is_compressed(uint32_t type)
{
	return type == PDX_RECORD_COMPRESSED || type == PDX_RECORD_COMPRESSED2;
}

#endif
