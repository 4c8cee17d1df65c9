#include "analysis/bandwidth/lines.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum { PEEK_SIZE = 8, REPLACEMENT = 0xfffd };

/* Adds to the buffer, or sets `ended`, or does neither if the patience ran out. */
static enum pdx_status fill(struct pdx_lines *lines, int patience_ms, bool *idle,
			    struct pdx_error *err)
{
	struct pollfd fds[] = { { lines->fd, POLLIN, 0 }, { lines->stop_fd, POLLIN, 0 } };
	int ready = poll(fds, PDX_COUNT(fds), patience_ms);

	*idle = ready == 0;
	lines->end -= lines->start;
	memmove(lines->buffer, lines->buffer + lines->start, lines->end);
	lines->start = 0;
	if (ready <= 0)
		return !ready || errno == EINTR ? PDX_OK : pdx_fail_errno(err, lines->name, "read");

	ssize_t size = fds[1].revents ? 0
				      : read(lines->fd, lines->buffer + lines->end,
					     sizeof(lines->buffer) - lines->end);

	if (size < 0 && errno != EINTR && errno != EAGAIN)
		return pdx_fail_errno(err, lines->name, "read");
	lines->ended = size == 0;
	lines->end += size > 0 ? (size_t)size : 0;
	return PDX_OK;
}

static enum pdx_status fill_to(struct pdx_lines *lines, size_t size, struct pdx_span *bytes,
			       struct pdx_error *err)
{
	bool idle;

	while (lines->end - lines->start < size && !lines->ended)
		PDX_TRY(fill(lines, -1, &idle, err));
	*bytes = (struct pdx_span){ (const char *)lines->buffer + lines->start,
				    (const char *)lines->buffer + lines->end };
	return PDX_OK;
}

enum pdx_status pdx_lines_peek(struct pdx_lines *lines, struct pdx_span *start,
			       struct pdx_error *err)
{
	const uint8_t *b = lines->buffer;

	PDX_TRY(fill_to(lines, PEEK_SIZE, start, err));
	lines->encoding = PDX_UTF8;
	if (lines->end < 4)
		return PDX_OK;
	if ((b[0] == 0xff && b[1] == 0xfe) || (b[0] && !b[1] && b[2] && !b[3]))
		lines->encoding = PDX_UTF16_LITTLE;
	if ((b[0] == 0xfe && b[1] == 0xff) || (!b[0] && b[1] && !b[2] && b[3]))
		lines->encoding = PDX_UTF16_BIG;
	return PDX_OK;
}

enum pdx_status pdx_lines_raw(struct pdx_lines *lines, struct pdx_span *bytes,
			      struct pdx_error *err)
{
	lines->start = lines->end;
	return fill_to(lines, 1, bytes, err);
}

static void put_byte(struct pdx_lines *lines, uint32_t byte)
{
	if (byte && lines->length < PDX_LINE_MOST)
		lines->line[lines->length++] = (char)byte;
}

static void put_utf16(struct pdx_lines *lines, uint32_t unit)
{
	uint32_t high = lines->surrogate, point = unit;

	lines->surrogate = (unit & 0xfc00) == 0xd800 ? unit : 0;
	if (lines->surrogate)
		return;
	if ((unit & 0xfc00) == 0xdc00)
		point = high ? 0x10000 + ((high & 0x3ff) << 10) + (unit & 0x3ff) : REPLACEMENT;

	unsigned more = (unsigned)(point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	put_byte(lines, more ? (0xff80U >> more & 0xff) | point >> 6 * more : point);
	while (more--)
		put_byte(lines, 0x80 | (point >> 6 * more & 0x3f));
}

/* Moves buffered text into the line. True if that reached the line's end. */
static bool take_text(struct pdx_lines *lines)
{
	size_t size = lines->encoding == PDX_UTF8 ? 1 : 2;

	while (lines->end - lines->start >= size) {
		const uint8_t *b = lines->buffer + lines->start;
		uint32_t unit = size == 1			   ? b[0]
				: lines->encoding == PDX_UTF16_BIG ? (uint32_t)b[0] << 8 | b[1]
								   : (uint32_t)b[1] << 8 | b[0];
		bool second_half = unit == '\n' && lines->after_return;

		lines->start += size;
		lines->after_return = unit == '\r';
		if (second_half)
			continue;
		if (unit == '\n' || unit == '\r')
			return true;
		if (size == 1)
			put_byte(lines, unit);
		else
			put_utf16(lines, unit);
	}
	return false;
}

/* The length of the decoration that text starts with, if any, and what stands for it. */
static size_t decoration(const char *text, bool *is_space)
{
	static const struct {
		const char *bytes;
		bool is_space;
	} known[] = {
		{ "\xef\xbb\xbf", false }, /* byte-order mark */
		{ "\xe2\x80\x8b", false }, /* zero-width space */
		{ "\xc2\xa0", true },	   /* no-break space */
		{ "\xe2\x80\xaf", true },  /* narrow no-break space */
		{ "\xe2\x80\x89", true },  /* thin space */
	};

	*is_space = false;
	if (text[0] == '\033' && text[1] == '[') {
		size_t length = 2 + strspn(text + 2, "0123456789;?");

		return length + (text[length] != '\0');
	}
	for (size_t i = 0; *text & 0x80 && i < PDX_COUNT(known); i++) {
		*is_space = known[i].is_space;
		if (pdx_starts_with(text, known[i].bytes))
			return strlen(known[i].bytes);
	}
	return 0;
}

static struct pdx_span finish_line(struct pdx_lines *lines)
{
	char *to = lines->line;

	lines->line[lines->length] = '\0';
	lines->length = 0;
	lines->number++;
	for (const char *from = lines->line; *from;) {
		bool is_space;
		size_t length = decoration(from, &is_space);

		if (!length)
			*to++ = *from++;
		else if (is_space)
			*to++ = ' ';
		from += length;
	}
	*to = '\0';

	struct pdx_span line = { lines->line + strspn(lines->line, "> \t\f"), to };

	line = pdx_span_trim(line);
	lines->line[line.end - lines->line] = '\0';
	return line;
}

enum pdx_status pdx_lines_next(struct pdx_lines *lines, int patience_ms,
			       enum pdx_line_outcome *outcome, struct pdx_span *line,
			       struct pdx_error *err)
{
	while (!take_text(lines) && !(lines->ended && lines->length)) {
		bool idle = false;

		*outcome = lines->ended ? PDX_LINE_END : PDX_LINE_IDLE;
		if (lines->ended)
			return PDX_OK;
		PDX_TRY(fill(lines, lines->length ? -1 : patience_ms, &idle, err));
		if (idle)
			return PDX_OK;
	}
	*outcome = PDX_LINE_READ;
	*line = finish_line(lines);
	return PDX_OK;
}
