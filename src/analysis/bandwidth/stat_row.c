#include "analysis/bandwidth/stat_row.h"

#include <ctype.h>

#include "analysis/bandwidth/stat_number.h"
#include "base/number.h"

static const char *skip(const char *at, const char *end, int belongs(int))
{
	while (at < end && belongs((unsigned char)*at))
		at++;
	return at;
}

bool pdx_stat_is_digits(struct pdx_span text)
{
	return text.start < text.end && skip(text.start, text.end, isdigit) == text.end;
}

bool pdx_stat_is_value(struct pdx_span text)
{
	return pdx_stat_is_number(text) || pdx_stat_is(text, "<not counted>") ||
	       pdx_stat_is(text, "<not supported>");
}

bool pdx_stat_is_unit(struct pdx_span text)
{
	return skip(text.start, text.end, isalpha) == text.end;
}

bool pdx_stat_is_event(struct pdx_span text)
{
	return text.start < text.end && (isalpha((unsigned char)*text.start) || *text.start == '_');
}

bool pdx_stat_is_cpu(struct pdx_span text)
{
	return pdx_span_length(text) > 3 && !memcmp(text.start, "CPU", 3) &&
	       pdx_stat_is_digits((struct pdx_span){ text.start + 3, text.end });
}

bool pdx_stat_is_cpu_set(struct pdx_span text)
{
	if (text.start == text.end || (*text.start != 'S' && *text.start != 'N'))
		return false;
	for (const char *at = text.start;; at++) {
		const char *digits = skip(at, text.end, isupper);
		bool lettered = digits > at;

		at = skip(digits, text.end, isdigit);
		if (!lettered || at == digits)
			return false;
		if (at == text.end || *at != '-')
			return at == text.end;
	}
}

bool pdx_stat_take_thread(struct pdx_span text, struct pdx_stat_row *row)
{
	const char *digits = text.end;
	uint64_t tid;

	while (digits > text.start && isdigit((unsigned char)digits[-1]))
		digits--;

	const char *at = digits;

	if (digits == text.start || digits[-1] != '-' ||
	    !pdx_scan_number(&at, text.end, 10, &tid) || tid > INT32_MAX)
		return false;
	row->scope = text;
	row->thread_name = (struct pdx_span){ text.start, digits - 1 };
	row->tid = (int64_t)tid;
	return true;
}

bool pdx_stat_take_running(struct pdx_span percentage, struct pdx_stat_row *row)
{
	percentage.end -= percentage.start < percentage.end && percentage.end[-1] == '%';

	double percent = pdx_stat_decimal(pdx_span_trim(percentage));

	if (percent <= 100)
		row->running = percent / 100;
	return !isnan(percent);
}
