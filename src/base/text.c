#include "base/text.h"

bool pdx_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && pdx_equal(text + length - suffix_length, suffix);
}

bool pdx_names_contain(struct pdx_names names, const char *name)
{
	for (size_t i = 0; i < names.count; i++)
		if (pdx_equal(names.items[i], name))
			return true;
	return false;
}

const char *pdx_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool pdx_next_line(struct pdx_span *rest, struct pdx_span *line)
{
	if (rest->start == rest->end)
		return false;

	const char *feed = memchr(rest->start, '\n', pdx_span_length(*rest));

	*line = (struct pdx_span){ rest->start, feed ? feed : rest->end };
	if (line->end > line->start && line->end[-1] == '\r')
		line->end--;
	rest->start = feed ? feed + 1 : rest->end;
	return true;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

struct pdx_span pdx_span_trim(struct pdx_span span)
{
	while (span.start < span.end && is_blank(*span.start))
		span.start++;
	while (span.start < span.end && is_blank(span.end[-1]))
		span.end--;
	return span;
}

struct pdx_span pdx_span_skip_bom(struct pdx_span span)
{
	pdx_span_skip(&span, "\xef\xbb\xbf");
	return span;
}
