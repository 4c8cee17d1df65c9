#include "analysis/bandwidth/lines.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum { PEEK_SIZE = 8 };

void pdx_lines_fini(struct pdx_lines *lines)
{
	if (lines->utf16)
		iconv_close(lines->utf16);
}

/* Adds to the buffer, or sets `ended`, or does neither if the timeout passed. */
static enum pdx_status fill(struct pdx_lines *lines, int timeout_ms, bool *idle,
			    struct pdx_error *err)
{
	struct pollfd fds[] = { { lines->fd, POLLIN, 0 }, { lines->stop_fd, POLLIN, 0 } };
	int ready = poll(fds, PDX_COUNT(fds), timeout_ms);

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
	*bytes = (struct pdx_span){ lines->buffer + lines->start, lines->buffer + lines->end };
	return PDX_OK;
}

/* Without a byte-order mark, UTF-16 shows in the zero halves of the first two characters. */
static const char *utf16_encoding(const char b[4])
{
	if (!memcmp(b, "\xff\xfe", 2) || (b[0] && !b[1] && b[2] && !b[3]))
		return "UTF-16LE";
	return !memcmp(b, "\xfe\xff", 2) || (!b[0] && b[1] && !b[2] && b[3]) ? "UTF-16BE" : NULL;
}

enum pdx_status pdx_lines_peek(struct pdx_lines *lines, struct pdx_span *start,
			       struct pdx_error *err)
{
	PDX_TRY(fill_to(lines, PEEK_SIZE, start, err));

	const char *encoding = lines->end >= 4 ? utf16_encoding(lines->buffer) : NULL;
	iconv_t converter = encoding ? iconv_open("UTF-8", encoding) : NULL;

	/* glibc loads the converter on demand, and gives EINVAL for any failure to do so. */
	if ((intptr_t)converter == -1)
		return pdx_fail(
			err, PDX_NO_MEMORY,
			"cannot convert UTF-16: out of memory, or iconv is not fully installed");
	lines->utf16 = converter;
	return PDX_OK;
}

enum pdx_status pdx_lines_raw(struct pdx_lines *lines, struct pdx_span *bytes,
			      struct pdx_error *err)
{
	lines->start = lines->end;
	return fill_to(lines, 1, bytes, err);
}

/*
 * Turns the buffered bytes into text, but for a character whose rest is still to come. Only UTF-16
 * is converted: a thread's name may hold any bytes, so other logs need not be valid UTF-8.
 */
static void decode(struct pdx_lines *lines)
{
	char *from = lines->buffer + lines->start, *to = lines->converted;
	size_t left = lines->end - lines->start, room = sizeof(lines->converted);

	if (!lines->utf16) {
		lines->text = (struct pdx_span){ from, from + left };
		lines->start = lines->end;
		return;
	}
	while (iconv(lines->utf16, &from, &left, &to, &room) == (size_t)-1 && errno == EILSEQ) {
		to = mempcpy(to, "\ufffd", 3); /* for half a surrogate pair */
		room -= 3;
		from += 2;
		left -= 2;
	}
	lines->text = (struct pdx_span){ lines->converted, to };
	lines->start = lines->end - left;
}

/* Moves text into the line, without NULs. True if that reached the line's end. */
static bool take_text(struct pdx_lines *lines)
{
	if (lines->text.start == lines->text.end)
		decode(lines);
	while (lines->text.start != lines->text.end) {
		char c = *lines->text.start++;
		bool ends_crlf = c == '\n' && lines->after_return;

		lines->after_return = c == '\r';
		if (c == '\r' || (c == '\n' && !ends_crlf))
			return true;
		if (c && !ends_crlf && lines->length < PDX_LINE_MOST)
			lines->line[lines->length++] = c;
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

enum pdx_status pdx_lines_next(struct pdx_lines *lines, int timeout_ms,
			       enum pdx_line_outcome *outcome, struct pdx_span *line,
			       struct pdx_error *err)
{
	while (!take_text(lines) && !(lines->ended && lines->length)) {
		bool idle = false;

		*outcome = lines->ended ? PDX_LINE_END : PDX_LINE_IDLE;
		if (lines->ended)
			return PDX_OK;
		PDX_TRY(fill(lines, lines->length ? -1 : timeout_ms, &idle, err));
		if (idle)
			return PDX_OK;
	}
	*outcome = PDX_LINE_READ;
	*line = finish_line(lines);
	return PDX_OK;
}
