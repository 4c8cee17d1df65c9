#include "capture/tracepoint/print_format.h"

#include <ctype.h>

#include "base/error.h"
#include "base/number.h"

enum { WIDEST_NUMBER = 32 };

/* What follows the string or character that starts at `at`; NULL if that has no end. */
static const char *skip_quoted(const char *at, const char *end)
{
	for (const char quote = *at++; at < end; at += *at == '\\' && at + 1 < end ? 2 : 1)
		if (*at == quote)
			return at + 1;
	return NULL;
}

/* From the comma before an argument to the one after it, or to the end. NULL if there is none. */
static const char *skip_argument(const char *at, const char *end)
{
	int depth = 0;

	if (at == end || *at++ != ',')
		return NULL;
	while (at && at < end && (depth || *at != ',')) {
		depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
		at = *at == '"' || *at == '\'' ? skip_quoted(at, end) : at + 1;
	}
	return depth ? NULL : at;
}

static bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

static const char *next_conversion(const char *at, const char *end)
{
	while (at < end && (*at != '%' || (at + 1 < end && at[1] == '%')))
		at += is_one_of(*at, "%\\") && at + 1 < end ? 2 : 1;
	return at;
}

/* How many arguments the conversion at *at takes, which it passes; 0 if it is no known one. */
static unsigned take_conversion(const char **at, const char *end)
{
	unsigned count = 1;

	for (++*at; *at < end && is_one_of(**at, "-#.*0123456789hlLz"); ++*at)
		count += **at == '*';
	return *at < end && is_one_of(*(*at)++, "cdiopsuxX") ? count : 0;
}

size_t pdx_print_format_cut(struct pdx_span call,
			    struct pdx_print_piece pieces[PDX_MOST_PRINT_PIECES])
{
	call = pdx_span_trim(call);

	const char *comma = pdx_span_length(call) && *call.start == '"'
				    ? skip_quoted(call.start, call.end)
				    : NULL;

	if (!comma)
		return 0;

	const char *end = comma - 1, *at = next_conversion(call.start + 1, end);
	size_t count = 1;

	pieces[0] = (struct pdx_print_piece){ { call.start + 1, at }, { comma, comma } };
	for (; at < end; count++) {
		const char *start = at, *first = comma;
		unsigned arguments = take_conversion(&at, end);

		if (!arguments || count == PDX_MOST_PRINT_PIECES)
			return 0;
		while (arguments-- && comma)
			comma = skip_argument(comma, call.end);
		if (!comma)
			return 0;
		at = next_conversion(at, end);
		pieces[count] = (struct pdx_print_piece){ { start, at }, { first + 1, comma } };
	}
	return comma == call.end ? count : 0;
}

static void skip_any(struct pdx_span *text, const char *set)
{
	while (text->start < text->end && is_one_of(*text->start, set))
		text->start++;
}

static struct pdx_span take_name(struct pdx_span *text)
{
	const char *start = text->start;

	while (text->start < text->end &&
	       (isalnum((unsigned char)*text->start) || *text->start == '_'))
		text->start++;
	return (struct pdx_span){ start, text->start };
}

/* 0 if there is none. */
static uint64_t take_number(struct pdx_span *text)
{
	uint64_t number;

	return pdx_scan_number(&text->start, text->end, 10, &number) ? number : 0;
}

static bool is_plain_conversion(struct pdx_span format, struct pdx_plain_number *number)
{
	const char *start = format.start;

	if (!pdx_span_skip(&format, "%"))
		return false;
	number->zeros = pdx_span_skip(&format, "0");

	uint64_t width = take_number(&format);

	number->width = (unsigned)width;
	number->size = pdx_span_skip(&format, "ll") || pdx_span_skip(&format, "l") ||
				       pdx_span_skip(&format, "L") || pdx_span_skip(&format, "z")
			       ? 8
			       : 4;
	if (width > WIDEST_NUMBER || format.start == format.end ||
	    !is_one_of(*format.start, "duxp"))
		return false;
	number->letter = *format.start++;
	number->rest = format;
	if (number->letter == 'p')
		number->size = 8;
	if (number->letter == 'p' &&
	    (format.start != start + 2 ||
	     pdx_span_length(take_name(&(struct pdx_span){ format.start, format.end }))))
		return false;
	return !memchr(format.start, '\\', pdx_span_length(format)) &&
	       !memchr(format.start, '%', pdx_span_length(format));
}

bool pdx_piece_is_plain_number(const struct pdx_print_piece *piece, struct pdx_plain_number *number)
{
	static const char *const casts[] = { "unsigned long)", "unsigned long long)", "long)",
					     "long long)", "void *)" };
	struct pdx_span argument = piece->arguments;

	*number = (struct pdx_plain_number){ 0 };
	skip_any(&argument, " (");
	for (size_t i = 0; i < PDX_COUNT(casts) && !number->cast; i++)
		number->cast = pdx_span_skip(&argument, casts[i]);
	skip_any(&argument, " (");
	if (!pdx_span_skip(&argument, "REC->"))
		return false;
	number->field = take_name(&argument);
	if ((number->indexed = pdx_span_skip(&argument, "["))) {
		if (argument.start == argument.end || !isdigit((unsigned char)*argument.start))
			return false;
		number->index = (unsigned)(*argument.start++ - '0');
		if (!pdx_span_skip(&argument, "]"))
			return false;
	}
	skip_any(&argument, " )");
	return argument.start == argument.end && is_plain_conversion(piece->format, number);
}

bool pdx_piece_fields(const struct pdx_print_piece *piece,
		      struct pdx_span fields[PDX_MOST_PIECE_FIELDS], size_t *count)
{
	struct pdx_span text = piece->arguments;

	for (*count = 0; text.start && text.start < text.end;) {
		if (pdx_span_skip(&text, "REC->") || pdx_span_skip(&text, "__get_str(")) {
			struct pdx_span name = take_name(&text);
			size_t at = 0;

			while (at < *count && !pdx_spans_equal(fields[at], name))
				at++;
			if (at == PDX_MOST_PIECE_FIELDS)
				return false;
			fields[at] = name;
			*count += at == *count;
		} else if (pdx_span_skip(&text, "__print_flags(") ||
			   pdx_span_skip(&text, "__print_symbolic(")) {
			continue;
		} else if (pdx_span_skip(&text, "__get_") || pdx_span_skip(&text, "__print_") ||
			   pdx_span_skip(&text, "REC") || pdx_span_skip(&text, "[")) {
			return false;
		} else if (*text.start == '"') {
			text.start = skip_quoted(text.start, text.end);
		} else if (!pdx_span_length(take_name(&text))) {
			text.start++;
		}
	}
	return true;
}
