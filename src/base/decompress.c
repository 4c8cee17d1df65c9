#include "base/decompress.h"

#include <libdeflate.h>
#include <limits.h>
#include <lzma.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/vec.h"

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, XZ_MEMORY_MAX = 1 << 30, GROWTH = 64 << 10 };

struct pdx_decompressor {
	enum pdx_codec codec;
	const uint8_t *input, *input_end;
	uint8_t *output, *output_end;
	bool ended; /* the input used so far ends where a stream does */
	z_stream zlib;
	ZSTD_DStream *zstd;
	lzma_stream xz;
};

static enum pdx_status fail_damaged(const char *cause, struct pdx_error *err)
{
	return pdx_fail(err, PDX_MALFORMED, "the compressed data is damaged (%s)", cause);
}

static enum pdx_status fail_zstd(size_t result, struct pdx_error *err)
{
	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		return pdx_fail_memory(err);
	return fail_damaged(ZSTD_getErrorName(result), err);
}

/* `zstd --long` may choose a window of 2 GiB, where the library's default allows 128 MiB. */
static ZSTD_DStream *new_zstd(void)
{
	ZSTD_DStream *stream = ZSTD_createDStream();

	if (stream)
		ZSTD_DCtx_setParameter(stream, ZSTD_d_windowLogMax,
				       ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
	return stream;
}

enum pdx_status pdx_decompressor_new(struct pdx_decompressor **out, enum pdx_codec codec,
				     struct pdx_error *err)
{
	struct pdx_decompressor *d = calloc(1, sizeof(*d));
	bool ready;

	*out = NULL;
	if (!d)
		return pdx_fail_memory(err);
	d->codec = codec;
	if (codec == PDX_CODEC_ZSTD)
		ready = (d->zstd = new_zstd()) != NULL;
	else if (codec == PDX_CODEC_XZ)
		ready = lzma_stream_decoder(&d->xz, XZ_MEMORY_MAX, 0) == LZMA_OK;
	else
		ready = inflateInit2(&d->zlib, codec == PDX_CODEC_GZIP ? GZIP_WINDOW_BITS
								       : MAX_WBITS) == Z_OK;
	if (!ready) {
		pdx_decompressor_free(d);
		return pdx_fail_memory(err);
	}
	*out = d;
	return PDX_OK;
}

void pdx_decompressor_free(struct pdx_decompressor *decompressor)
{
	if (!decompressor)
		return;
	inflateEnd(&decompressor->zlib);
	ZSTD_freeDStream(decompressor->zstd);
	lzma_end(&decompressor->xz);
	free(decompressor);
}

void pdx_decompressor_feed(struct pdx_decompressor *decompressor, const void *input, size_t size)
{
	decompressor->input = input;
	decompressor->input_end = decompressor->input + size;
}

size_t pdx_decompressor_unused(const struct pdx_decompressor *decompressor)
{
	return (size_t)(decompressor->input_end - decompressor->input);
}

static size_t output_room(const struct pdx_decompressor *d)
{
	return (size_t)(d->output_end - d->output);
}

static enum pdx_status step_zlib(struct pdx_decompressor *d, struct pdx_error *err)
{
	if (d->ended)
		inflateReset(&d->zlib);
	d->zlib.next_in = d->input;
	d->zlib.avail_in = (uInt)PDX_MIN(pdx_decompressor_unused(d), UINT_MAX);
	d->zlib.next_out = d->output;
	d->zlib.avail_out = (uInt)PDX_MIN(output_room(d), UINT_MAX);

	int result = inflate(&d->zlib, Z_NO_FLUSH);

	d->input = d->zlib.next_in;
	d->output = d->zlib.next_out;
	d->ended = result == Z_STREAM_END;
	if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR)
		return PDX_OK;
	if (result == Z_MEM_ERROR)
		return pdx_fail_memory(err);
	return fail_damaged(d->zlib.msg ? d->zlib.msg : zError(result), err);
}

static enum pdx_status step_zstd(struct pdx_decompressor *d, struct pdx_error *err)
{
	ZSTD_inBuffer in = { d->input, pdx_decompressor_unused(d), 0 };
	ZSTD_outBuffer out = { d->output, output_room(d), 0 };
	size_t result = ZSTD_decompressStream(d->zstd, &out, &in);

	d->input += in.pos;
	d->output += out.pos;
	d->ended = result == 0;
	return ZSTD_isError(result) ? fail_zstd(result, err) : PDX_OK;
}

static enum pdx_status step_xz(struct pdx_decompressor *d, struct pdx_error *err)
{
	if (d->ended && lzma_stream_decoder(&d->xz, XZ_MEMORY_MAX, 0) != LZMA_OK)
		return pdx_fail_memory(err);
	d->xz.next_in = d->input;
	d->xz.avail_in = pdx_decompressor_unused(d);
	d->xz.next_out = d->output;
	d->xz.avail_out = output_room(d);

	lzma_ret result = lzma_code(&d->xz, LZMA_RUN);

	d->input = d->xz.next_in;
	d->output = d->xz.next_out;
	d->ended = result == LZMA_STREAM_END;
	if (result == LZMA_OK || result == LZMA_STREAM_END || result == LZMA_BUF_ERROR)
		return PDX_OK;
	if (result == LZMA_MEM_ERROR)
		return pdx_fail_memory(err);
	return fail_damaged(result == LZMA_MEMLIMIT_ERROR ? "it asks for a dictionary above 1 GiB"
							  : "xz cannot decode it",
			    err);
}

/* Goes by the start of the magic number. xz allows zeros between streams. */
static bool another_stream_follows(struct pdx_decompressor *d)
{
	while (d->codec == PDX_CODEC_XZ && d->input < d->input_end && !*d->input)
		d->input++;
	if (d->input == d->input_end || d->codec == PDX_CODEC_ZLIB)
		return false;
	if (d->codec == PDX_CODEC_ZSTD)
		return *d->input == 0x28 || (*d->input & 0xf0) == 0x50; /* or a skippable frame */
	if (d->codec == PDX_CODEC_XZ)
		return *d->input == 0xfd;
	return *d->input == 0x1f && (d->input + 1 == d->input_end || d->input[1] == 0x8b);
}

enum pdx_status pdx_decompressor_read(struct pdx_decompressor *decompressor, void *to, size_t room,
				      size_t *size, struct pdx_error *err)
{
	struct pdx_decompressor *d = decompressor;
	enum pdx_status status = PDX_OK;

	d->output = to;
	d->output_end = d->output + room;
	while (output_room(d) && (!d->ended || another_stream_follows(d))) {
		status = d->codec == PDX_CODEC_ZSTD ? step_zstd(d, err)
			 : d->codec == PDX_CODEC_XZ ? step_xz(d, err)
						    : step_zlib(d, err);
		if (status != PDX_OK || d->input == d->input_end)
			break;
	}
	*size = room - output_room(d);
	return status;
}

enum pdx_status pdx_decompressor_check_end(const struct pdx_decompressor *decompressor,
					   struct pdx_error *err)
{
	return decompressor->ended
		       ? PDX_OK
		       : pdx_fail(err, PDX_TRUNCATED, "the compressed data is cut short");
}

enum pdx_status pdx_decompress(enum pdx_codec codec, const void *input, size_t input_size,
			       size_t limit, uint8_t **bytes, size_t *size, struct pdx_error *err)
{
	struct pdx_decompressor *d;
	PDX_VEC(uint8_t) all = { 0 };
	enum pdx_status status = PDX_OK;

	PDX_TRY(pdx_decompressor_new(&d, codec, err));
	pdx_decompressor_feed(d, input, input_size);
	for (size_t got = GROWTH; status == PDX_OK && got == GROWTH; all.count += got) {
		status =
			pdx_vec_reserve(&all, all.count + GROWTH)
				? pdx_decompressor_read(d, all.items + all.count, GROWTH, &got, err)
				: pdx_fail_memory(err);
		if (status == PDX_OK && got > limit - all.count)
			status = pdx_fail(err, PDX_TOO_LARGE,
					  "the compressed data holds more than %zu bytes", limit);
	}
	if (status == PDX_OK)
		status = pdx_decompressor_check_end(d, err);
	pdx_decompressor_free(d);
	if (status != PDX_OK)
		pdx_vec_fini(&all);
	*bytes = all.items;
	*size = all.count;
	return status;
}

static enum pdx_status stream_exact(enum pdx_codec codec, const void *input, size_t input_size,
				    void *to, size_t size, struct pdx_error *err)
{
	struct pdx_decompressor *d;
	size_t got, excess = 0;
	uint8_t spare;

	PDX_TRY(pdx_decompressor_new(&d, codec, err));
	pdx_decompressor_feed(d, input, input_size);

	enum pdx_status status = pdx_decompressor_read(d, to, size, &got, err);

	if (status == PDX_OK)
		status = pdx_decompressor_read(d, &spare, 1, &excess, err);
	if (status == PDX_OK && !excess)
		status = pdx_decompressor_check_end(d, err);
	if (status == PDX_OK && (excess || got != size))
		status = fail_damaged("it is not of the stated size", err);
	pdx_decompressor_free(d);
	return status;
}

/*
 * libdeflate and zstd's one-shot call are much faster than streaming, but cannot tell damage from
 * truncation. So what they refuse is streamed, to find the cause.
 */
enum pdx_status pdx_decompress_exact(enum pdx_codec codec, const void *input, size_t input_size,
				     void *to, size_t size, struct pdx_error *err)
{
	bool done = false;

	if (codec == PDX_CODEC_ZLIB) {
		struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();

		if (!inflater)
			return pdx_fail_memory(err);
		done = libdeflate_zlib_decompress(inflater, input, input_size, to, size, NULL) ==
		       LIBDEFLATE_SUCCESS;
		libdeflate_free_decompressor(inflater);
	} else if (codec == PDX_CODEC_ZSTD) {
		size_t result = ZSTD_decompress(to, size, input, input_size);

		if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
			return pdx_fail_memory(err);
		done = result == size;
	}
	return done ? PDX_OK : stream_exact(codec, input, input_size, to, size, err);
}
