#include "analysis/bandwidth/stat_number.h"

#include <ctype.h>
#include <math.h>

#include "base/vec.h"

enum { MOST_LENGTH = 64, MOST_GROUPS = MOST_LENGTH / 2 + 1 };

/* Runs of digits. marks[i] stands before run i; any mark that can only group is a space. */
struct digits {
	size_t count;
	struct pdx_span runs[MOST_GROUPS];
	char marks[MOST_GROUPS];
};

static size_t mark_length(struct pdx_span rest)
{
	/* The last two are the no-break space and the apostrophe of one-byte character sets. */
	if (*rest.start && strchr(".,' \xa0\x92", *rest.start))
		return 1;
	return pdx_span_length(rest) >= 3 && !memcmp(rest.start, "\xe2\x80\x99", 3) ? 3 : 0;
}

static bool split(struct pdx_span text, struct digits *digits)
{
	char mark = 0;

	digits->count = 0;
	if (pdx_span_length(text) > MOST_LENGTH)
		return false;
	for (;;) {
		const char *start = text.start;

		while (text.start < text.end && isdigit((unsigned char)*text.start))
			text.start++;
		if (text.start == start)
			return false;
		digits->marks[digits->count] = mark;
		digits->runs[digits->count++] = (struct pdx_span){ start, text.start };
		if (text.start == text.end)
			return true;
		mark = *text.start == '.' || *text.start == ',' ? *text.start : ' ';
		text.start += mark_length(text);
	}
}

static double value_of(const struct digits *digits, bool has_fraction)
{
	long double value = 0, scale = 1;

	for (size_t i = 0; i < digits->count; i++) {
		for (const char *at = digits->runs[i].start; at < digits->runs[i].end; at++) {
			value = value * 10 + (*at - '0');
			if (has_fraction && i == digits->count - 1)
				scale *= 10;
		}
	}
	return (double)(value / scale);
}

bool pdx_stat_is_number(struct pdx_span text)
{
	struct digits digits;

	return split(text, &digits);
}

/* Takes off an ending such as e-01, which a program that rewrote the log may have used. */
static double take_exponent(struct pdx_span *text)
{
	const char *e = text->end - PDX_MIN(pdx_span_length(*text), 4);

	if (text->end - e < 4 || tolower((unsigned char)e[0]) != 'e' ||
	    (e[1] != '+' && e[1] != '-') || !isdigit((unsigned char)e[2]) ||
	    !isdigit((unsigned char)e[3]))
		return 1;
	text->end = e;
	return pow(e[1] == '+' ? 10 : 0.1, 10 * (e[2] - '0') + e[3] - '0');
}

double pdx_stat_decimal(struct pdx_span text)
{
	double scale = take_exponent(&text);
	struct digits digits;

	if (!split(text, &digits) || digits.count > 2 || digits.marks[digits.count - 1] == ' ')
		return NAN;
	return value_of(&digits, digits.count == 2) * scale;
}

/* Groups have three digits, but for India's pairs, and one mark separates them all. */
static bool well_grouped(const struct digits *digits, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		size_t length = pdx_span_length(digits->runs[i]);

		if (digits->marks[i] != digits->marks[1] ||
		    (length != 3 && (length != 2 || i == count - 1)))
			return false;
	}
	return count == 1 ||
	       (pdx_span_length(digits->runs[0]) <= 3 && *digits->runs[0].start != '0');
}

enum pdx_stat_reading pdx_stat_count(struct pdx_span text, struct pdx_stat_notation notation,
				     double *value)
{
	struct digits digits;

	if (!split(text, &digits))
		return PDX_STAT_GARBLED;

	size_t last = digits.count - 1;
	char mark = digits.marks[last];
	bool as_groups = well_grouped(&digits, digits.count);
	bool as_fraction = last && mark != ' ' && well_grouped(&digits, last) &&
			   (last == 1 || digits.marks[1] != mark);
	bool fraction_meant = notation.ungrouped || mark == notation.decimal_mark;

	*value = value_of(&digits, as_fraction && (!as_groups || fraction_meant));
	if (!as_fraction)
		return as_groups ? PDX_STAT_CERTAIN : PDX_STAT_GARBLED;
	if (!as_groups)
		return notation.decimal_mark && !fraction_meant ? PDX_STAT_AMBIGUOUS
								: PDX_STAT_CERTAIN;
	if (fraction_meant)
		return notation.whole ? PDX_STAT_AMBIGUOUS : PDX_STAT_CERTAIN;
	return notation.whole || notation.decimal_mark ? PDX_STAT_CERTAIN : PDX_STAT_GUESSED;
}
