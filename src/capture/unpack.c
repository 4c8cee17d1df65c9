#include "capture/unpack.h"

#include <inttypes.h>
#include <lzma.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/out.h"

enum { STEP_SIZE = 256 << 10, GZIP_WINDOW_BITS = 16 + MAX_WBITS, XZ_MEMORY_MAX = 1 << 30 };

struct unpacker {
	enum pdx_file_kind kind;
	const uint8_t *next;
	size_t left;
	bool whole;  /* the latest stream has ended properly */
	bool broken; /* nothing more will come */
	z_stream gzip;
	ZSTD_DStream *zstd;
	lzma_stream xz;
};

static bool unpacker_init(struct unpacker *unpacker, enum pdx_file_kind kind, const uint8_t *bytes,
			  size_t size)
{
	*unpacker = (struct unpacker){ .kind = kind, .next = bytes, .left = size };
	if (kind == PDX_KIND_GZIP)
		return inflateInit2(&unpacker->gzip, GZIP_WINDOW_BITS) == Z_OK;
	if (kind == PDX_KIND_XZ)
		return lzma_stream_decoder(&unpacker->xz, XZ_MEMORY_MAX, LZMA_CONCATENATED) ==
		       LZMA_OK;
	unpacker->zstd = ZSTD_createDStream();
	return unpacker->zstd != NULL;
}

static void unpacker_fini(struct unpacker *unpacker)
{
	if (unpacker->kind == PDX_KIND_GZIP)
		inflateEnd(&unpacker->gzip);
	lzma_end(&unpacker->xz);
	ZSTD_freeDStream(unpacker->zstd);
}

static void consume(struct unpacker *unpacker, size_t size)
{
	unpacker->next += size;
	unpacker->left -= size;
}

static size_t step_gzip(struct unpacker *unpacker, uint8_t *to, size_t room)
{
	z_stream *stream = &unpacker->gzip;

	if (unpacker->whole)
		inflateReset(stream);
	stream->next_in = unpacker->next;
	stream->avail_in = (uInt)PDX_MIN(unpacker->left, STEP_SIZE);
	stream->next_out = to;
	stream->avail_out = (uInt)room;

	int result = inflate(stream, Z_NO_FLUSH);

	consume(unpacker, (size_t)(stream->next_in - unpacker->next));
	unpacker->whole = result == Z_STREAM_END;
	unpacker->broken = result != Z_OK && result != Z_STREAM_END;
	return room - stream->avail_out;
}

static size_t step_xz(struct unpacker *unpacker, uint8_t *to, size_t room)
{
	lzma_stream *stream = &unpacker->xz;

	stream->next_in = unpacker->next;
	stream->avail_in = unpacker->left;
	stream->next_out = to;
	stream->avail_out = room;

	lzma_ret result = lzma_code(stream, LZMA_FINISH);

	consume(unpacker, unpacker->left - stream->avail_in);
	unpacker->whole = result == LZMA_STREAM_END;
	unpacker->broken = result != LZMA_OK;
	return room - stream->avail_out;
}

static size_t step_zstd(struct unpacker *unpacker, void *to, size_t room)
{
	ZSTD_inBuffer in = { unpacker->next, unpacker->left, 0 };
	ZSTD_outBuffer out = { to, room, 0 };
	size_t result = ZSTD_decompressStream(unpacker->zstd, &out, &in);

	consume(unpacker, in.pos);
	unpacker->whole = result == 0;
	unpacker->broken = ZSTD_isError(result) || (!in.pos && !out.pos);
	return out.pos;
}

/* Fills the room, unless the data ends or breaks first. */
static size_t unpacker_read(struct unpacker *unpacker, uint8_t *to, size_t room)
{
	size_t size = 0;

	while (size < room && !unpacker->broken && !(unpacker->whole && !unpacker->left)) {
		if (unpacker->kind == PDX_KIND_GZIP)
			size += step_gzip(unpacker, to + size, room - size);
		else if (unpacker->kind == PDX_KIND_XZ)
			size += step_xz(unpacker, to + size, room - size);
		else
			size += step_zstd(unpacker, to + size, room - size);
	}
	return size;
}

size_t pdx_unpack_start(enum pdx_file_kind kind, const uint8_t *bytes, size_t size, uint8_t *start,
			size_t room)
{
	struct unpacker unpacker;

	size = unpacker_init(&unpacker, kind, bytes, size) ? unpacker_read(&unpacker, start, room)
							   : 0;
	unpacker_fini(&unpacker);
	return size;
}

static enum pdx_status unpack_all(struct unpacker *unpacker, int fd, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_out_fini)
	struct pdx_out out = pdx_out_to_fd(fd, "a scratch file in TMPDIR");
	size_t packed = unpacker->left, size = STEP_SIZE;
	uint64_t total = 0;

	for (char *room; size == STEP_SIZE && (room = pdx_out_reserve(&out, STEP_SIZE));) {
		size = unpacker_read(unpacker, (uint8_t *)room, STEP_SIZE);
		pdx_out_commit(&out, room + size);
		total += size;
		if (pdx_expands_too_far(packed - unpacker->left, total))
			return pdx_fail_at(
				err, PDX_TOO_LARGE, packed - unpacker->left,
				"the data grows more than %d times; if that is right, decompress the file first",
				PDX_EXPANSION_MAX);
	}
	return pdx_out_flush(&out, err);
}

enum pdx_status pdx_unpack(struct pdx_file *contents, const uint8_t *bytes, size_t size,
			   const char *name, struct pdx_diagnostics *diags, struct pdx_error *err)
{

	struct unpacker unpacker;
	int fd;

	PDX_TRY(pdx_scratch_file(&fd, err));

	enum pdx_status status = unpacker_init(&unpacker, pdx_sniff(bytes, size), bytes, size)
					 ? unpack_all(&unpacker, fd, err)
					 : pdx_fail_memory(err);

	if (status == PDX_OK && !unpacker.whole)
		pdx_note(diags, PDX_SEVERITY_LOSS,
			 "%s: offset 0x%zx: the compressed data is %s; what precedes that was read",
			 name, size - unpacker.left,
			 unpacker.left ? "damaged" : "cut short or damaged");
	unpacker_fini(&unpacker);
	if (status == PDX_OK)
		status = pdx_file_map_fd(contents, fd, name, err);
	close(fd);
	return pdx_error_in_file(status, name, err);
}
