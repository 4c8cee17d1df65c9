#include "output/gzip.h"

enum { BLOCK = 64 << 10, WITH_GZIP_HEADER = 16, MEMORY_LEVEL = 8, LEVEL = 2 };

enum pdx_status pdx_gzip_init(struct pdx_gzip *gzip, struct pdx_out *out, struct pdx_error *err)
{
	*gzip = (struct pdx_gzip){ .plain = pdx_out_to_memory(), .out = out };
	if (deflateInit2(&gzip->stream, LEVEL, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER,
			 MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		return pdx_fail_memory(err);
	return PDX_OK;
}

static enum pdx_status squeeze(struct pdx_gzip *gzip, int flush, struct pdx_error *err)
{
	z_stream *stream = &gzip->stream;

	if (gzip->plain.failure || gzip->plain.used > UINT32_MAX)
		return pdx_fail_memory(err);
	stream->next_in = (Bytef *)gzip->plain.bytes;
	stream->avail_in = (uInt)gzip->plain.used;
	gzip->plain.used = 0;
	do {
		char *room = pdx_out_reserve(gzip->out, BLOCK);

		if (!room)
			return pdx_out_flush(gzip->out, err);
		stream->next_out = (Bytef *)room;
		stream->avail_out = BLOCK;
		deflate(stream, flush); /* with room and a sound stream, it cannot fail */
		pdx_out_commit(gzip->out, (char *)stream->next_out);
	} while (!stream->avail_out);
	return PDX_OK;
}

enum pdx_status pdx_gzip_drain(struct pdx_gzip *gzip, struct pdx_error *err)
{
	if (gzip->plain.used < BLOCK && !gzip->plain.failure)
		return PDX_OK;
	return squeeze(gzip, Z_NO_FLUSH, err);
}

enum pdx_status pdx_gzip_finish(struct pdx_gzip *gzip, struct pdx_error *err)
{
	return squeeze(gzip, Z_FINISH, err);
}

void pdx_gzip_fini(struct pdx_gzip *gzip)
{
	deflateEnd(&gzip->stream);
	pdx_out_fini(&gzip->plain);
}
