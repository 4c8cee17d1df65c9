/*
 * Decompression, of whole buffers and of streams. Every function tells three failures apart:
 * PDX_MALFORMED (the data is damaged), PDX_TRUNCATED (it is cut short) and PDX_NO_MEMORY.
 */
#ifndef PDX_BASE_DECOMPRESS_H
#define PDX_BASE_DECOMPRESS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum pdx_codec { PDX_CODEC_GZIP, PDX_CODEC_ZLIB, PDX_CODEC_ZSTD, PDX_CODEC_XZ };

/* For data that must hold exactly `size` bytes; any other size is damage. The fastest way. */
enum pdx_status pdx_decompress_exact(enum pdx_codec codec, const void *input, size_t input_size,
				     void *to, size_t size, struct pdx_error *err);

/* For data of unknown size; PDX_TOO_LARGE past `limit`. On success the caller frees *bytes. */
enum pdx_status pdx_decompress(enum pdx_codec codec, const void *input, size_t input_size,
			       size_t limit, uint8_t **bytes, size_t *size, struct pdx_error *err);

/* Takes its input in pieces. Except with zlib, streams may follow each other, as after `cat`. */
struct pdx_decompressor;

enum pdx_status pdx_decompressor_new(struct pdx_decompressor **out, enum pdx_codec codec,
				     struct pdx_error *err);
void pdx_decompressor_free(struct pdx_decompressor *decompressor); /* accepts NULL */

/* Borrows the next piece of input. Call it once the last piece is used up. */
void pdx_decompressor_feed(struct pdx_decompressor *decompressor, const void *input, size_t size);

/*
 * Fills the room, unless the input is used up first, or goes on with what is no stream. On
 * failure, *size counts the bytes that precede the fault, and nothing more can be read.
 */
enum pdx_status pdx_decompressor_read(struct pdx_decompressor *decompressor, void *to, size_t room,
				      size_t *size, struct pdx_error *err);

/* How many bytes of the last piece have not been used. */
size_t pdx_decompressor_unused(const struct pdx_decompressor *decompressor);

/* For when there is no more input: PDX_TRUNCATED unless a stream has just ended. */
enum pdx_status pdx_decompressor_check_end(const struct pdx_decompressor *decompressor,
					   struct pdx_error *err);

#endif
