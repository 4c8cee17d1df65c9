/* The records of one file, in its own order, as ranges of bytes. Undoes perf's compression. */
#ifndef PDX_CAPTURE_STREAM_H
#define PDX_CAPTURE_STREAM_H

#include "base/decompress.h"
#include "capture/record_header.h"

/* Decompressed or reordered bytes. They are freed when their last user lets go. */
struct pdx_chunk {
	size_t users;
	size_t size;
	size_t *held;	 /* the sum of the sizes of all live chunks */
	uint64_t offset; /* in the file, of what it was made from */
	uint8_t bytes[];
};

/* It has one user. NULL if memory ran out. */
struct pdx_chunk *pdx_chunk_new(size_t size, size_t *held, uint64_t offset);
void pdx_chunk_release(struct pdx_chunk *chunk); /* accepts NULL */

struct pdx_record_range {
	const uint8_t *next, *end;
	struct pdx_chunk *chunk; /* NULL in a mapped file */
};

struct pdx_record_stream {
	struct pdx_capture *capture;
	const struct pdx_data_file *data;
	size_t *held;
	struct pdx_record_range outer;	       /* what is left of the file */
	struct pdx_record_range inner;	       /* what has been decompressed but not taken */
	struct pdx_decompressor *decompressor; /* NULL before the first compressed record */
	bool draining;			       /* the latest compressed record may yield more */
	bool broken;			       /* no further compressed record can be read */
	uint64_t compressed_offset;	       /* of that record */
	uint64_t decompressed_size;	       /* of all so far */
	uint8_t *buffer;
};

void pdx_record_stream_init(struct pdx_record_stream *stream, struct pdx_capture *capture,
			    const struct pdx_data_file *data, size_t *held);
void pdx_record_stream_fini(struct pdx_record_stream *stream);

/*
 * Yields bytes that start with a whole record, or NULL at the end. The caller moves `next` past
 * the records that it takes, and in a mapped file must stop before a compressed one.
 */
enum pdx_status pdx_record_stream_next(struct pdx_record_stream *stream,
				       struct pdx_record_range **range, struct pdx_error *err);

#endif
