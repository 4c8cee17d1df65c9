#include <zlib.h>

#include "base/decompress.h"
#include "support/run.h"

static const struct {
	enum pdx_codec codec;
	const char *tool; /* NULL for zlib, which has none */
} codecs[] = {
	{ PDX_CODEC_GZIP, "gzip" },
	{ PDX_CODEC_ZLIB, NULL },
	{ PDX_CODEC_ZSTD, "zstd" },
	{ PDX_CODEC_XZ, "xz" },
};

struct sample {
	const char *plain;
	size_t plain_size;
	uint8_t *packed;
	size_t size;
};

static struct sample make_sample(const char *tool, int copies)
{
	struct sample s = { 0 };

	run_ok("cd $SCRATCH; seq 50000 >one; for _ in $(seq %d); do cat one; done >plain", copies);
	s.plain = read_whole(scratch("plain"), &s.plain_size);
	if (tool) {
		run_ok("cd $SCRATCH; for _ in $(seq %d); do %s <one; done >packed", copies, tool);
		s.packed = (uint8_t *)read_whole(scratch("packed"), &s.size);
	} else {
		s.packed = (uint8_t *)read_whole(scratch("plain"), &s.size);
		cr_assert_eq(compress(s.packed, &s.size, (const uint8_t *)s.plain, s.plain_size),
			     Z_OK);
	}
	return s;
}

Test(decompress, whole_buffers_tell_their_faults_apart)
{
	for (size_t i = 0; i < PDX_COUNT(codecs); i++) {
		enum pdx_codec codec = codecs[i].codec;
		struct sample s = make_sample(codecs[i].tool, 1);
		size_t n = s.plain_size, size;
		uint8_t *to, *bytes;
		struct pdx_error err;

		cr_assert_eq(pdx_decompress(codec, s.packed, s.size, n, &to, &size, &err), PDX_OK);
		cr_assert(size == n && !memcmp(to, s.plain, n));
		memset(to, 0, n);
		cr_expect_eq(pdx_decompress_exact(codec, s.packed, s.size, to, n, &err), PDX_OK);
		cr_expect_arr_eq(to, s.plain, n);
		cr_expect_eq(pdx_decompress(codec, s.packed, s.size, n - 1, &bytes, &size, &err),
			     PDX_TOO_LARGE);
		cr_expect_eq(pdx_decompress_exact(codec, s.packed, s.size, to, n - 1, &err),
			     PDX_MALFORMED);
		cr_expect_eq(pdx_decompress_exact(codec, s.packed, s.size, to, n + 1, &err),
			     PDX_MALFORMED);
		for (size_t cut = 1; cut < s.size; cut *= 7) {
			cr_expect_eq(
				pdx_decompress_exact(codec, s.packed, s.size - cut, to, n, &err),
				PDX_TRUNCATED, "codec %zu, %zu cut", i, cut);
			cr_expect_eq(pdx_decompress(codec, s.packed, cut, n, &bytes, &size, &err),
				     PDX_TRUNCATED, "codec %zu, %zu kept", i, cut);
		}
		s.packed[s.size - 1] ^= 1;
		cr_expect_eq(pdx_decompress_exact(codec, s.packed, s.size, to, n, &err),
			     PDX_MALFORMED);
		cr_expect_eq(pdx_decompress(codec, s.packed, s.size, n, &bytes, &size, &err),
			     PDX_MALFORMED);
		free(to);
	}
}

Test(decompress, joined_streams_in_small_pieces)
{
	for (size_t i = 0; i < PDX_COUNT(codecs); i++) {
		struct sample s = make_sample(codecs[i].tool, 2);
		struct pdx_decompressor *d;
		struct pdx_error err;
		size_t total = 0, got;
		char room[1000];

		cr_assert_eq(pdx_decompressor_new(&d, codecs[i].codec, &err), PDX_OK);
		for (size_t at = 0; at < s.size; at++) {
			pdx_decompressor_feed(d, s.packed + at, 1);
			do {
				if (pdx_decompressor_read(d, room, sizeof(room), &got, &err) ||
				    got > s.plain_size - total ||
				    memcmp(room, s.plain + total, got) != 0)
					cr_assert_fail("codec %zu, byte %zu", i, at);
				total += got;
			} while (got == sizeof(room));
		}
		cr_expect_eq(total, s.plain_size);

		pdx_decompressor_feed(d, "junk", 4);
		cr_expect_eq(pdx_decompressor_read(d, room, sizeof(room), &got, &err), PDX_OK);
		cr_expect_eq(pdx_decompressor_unused(d), 4);
		cr_expect_eq(pdx_decompressor_check_end(d, &err), PDX_OK);
		pdx_decompressor_free(d);
	}
}
