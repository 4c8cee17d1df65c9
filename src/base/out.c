#include "base/out.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/number.h"
#include "base/vec.h"

enum { FD_BUFFER_SIZE = 64 << 10, USUAL_LINE = 256 };

static void drain(struct pdx_out *out)
{
	for (size_t done = 0; done < out->used && !out->failure;) {
		ssize_t written = write(out->fd, out->bytes + done, out->used - done);

		if (written >= 0)
			done += (size_t)written;
		else if (errno != EINTR)
			out->failure = errno;
	}
	out->used = 0;
}

bool pdx_out_make_room(struct pdx_out *out, size_t size)
{
	if (out->fd >= 0) {
		drain(out);
		size = PDX_MAX(size, FD_BUFFER_SIZE);
	}
	if (!out->failure && size > out->capacity - out->used &&
	    (size > SIZE_MAX / 2 ||
	     !pdx_vec_grow(&out->bytes, &out->capacity, out->used + size, 1)))
		out->failure = ENOMEM;
	return !out->failure;
}

enum pdx_status pdx_out_flush(struct pdx_out *out, struct pdx_error *err)
{
	if (out->fd >= 0)
		drain(out);
	if (!out->failure)
		return PDX_OK;
	if (out->failure == EPIPE)
		return pdx_fail(err, PDX_CLOSED, "the output was closed");
	if (out->failure == ENOMEM)
		return pdx_fail_memory(err);
	errno = out->failure;
	return pdx_fail_errno(err, out->name, "write");
}

void pdx_out_fini(struct pdx_out *out)
{
	free(out->bytes);
	*out = pdx_out_to_fd(out->fd, out->name);
}

const char *pdx_out_text(struct pdx_out *out)
{
	char *end = pdx_out_reserve(out, 1);

	if (!end || out->failure)
		return NULL;
	*end = '\0';
	return out->bytes;
}

void pdx_out_repeat(struct pdx_out *out, char c, size_t count)
{
	char *room = count ? pdx_out_reserve(out, count) : NULL;

	if (room) {
		memset(room, c, count);
		out->used += count;
	}
}

void pdx_out_decimal(struct pdx_out *out, uint64_t value)
{
	char *room = pdx_out_reserve(out, PDX_NUMBER_SIZE);

	if (room)
		pdx_out_commit(out, pdx_put_decimal(room, value));
}

void pdx_out_signed(struct pdx_out *out, int64_t value)
{
	if (value < 0)
		pdx_out_char(out, '-');
	pdx_out_decimal(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void pdx_out_hex(struct pdx_out *out, uint64_t value)
{
	char *room = pdx_out_reserve(out, PDX_NUMBER_SIZE);

	if (room)
		pdx_out_commit(out, pdx_put_hex(room, value));
}

void pdx_out_printf(struct pdx_out *out, const char *format, ...)
{
	size_t size = USUAL_LINE;

	for (char *room; (room = pdx_out_reserve(out, size));) {
		va_list args;

		va_start(args, format);
		int length = vsnprintf(room, size, format, args);
		va_end(args);
		if (length < 0) {
			out->failure = errno;
			return;
		}
		if ((size_t)length < size) {
			out->used += (size_t)length;
			return;
		}
		size = (size_t)length + 1;
	}
}
