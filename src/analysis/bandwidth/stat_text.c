/* [time] [scope] value [unit] event [ [pmu] ] [# metric] [( +- N% )] [(N%)] */
#include <ctype.h>

#include "analysis/bandwidth/stat_number.h"
#include "analysis/bandwidth/stat_row.h"

enum { MOST_THREAD_NAME = 80, TIME_DECIMALS = 9 };

static struct pdx_span take_word(struct pdx_span *rest)
{
	struct pdx_span word = { rest->start, rest->start };

	while (word.end < rest->end && !isblank((unsigned char)*word.end))
		word.end++;
	for (rest->start = word.end;
	     rest->start < rest->end && isblank((unsigned char)*rest->start);)
		rest->start++;
	return word;
}

static struct pdx_span peek_word(struct pdx_span rest)
{
	return take_word(&rest);
}

/* A value can be several words: "<not counted>", or digits grouped by spaces. */
static bool take_value(struct pdx_span *rest, struct pdx_stat_row *row)
{
	row->value = take_word(rest);
	if (pdx_stat_is(row->value, "<not"))
		row->value.end = take_word(rest).end;
	while (rest->start == row->value.end + 1 && *row->value.end == ' ' &&
	       pdx_stat_is_number(peek_word(*rest)))
		row->value.end = take_word(rest).end;
	return pdx_stat_is_value(row->value);
}

static bool is_remark(struct pdx_span rest)
{
	return rest.start == rest.end || strchr("#([", *rest.start);
}

/* The last remark may be "(49.96%)", or from an old perf "[49.96%]". */
static void take_running(struct pdx_span remarks, struct pdx_stat_row *row)
{
	if (pdx_span_length(remarks) < 4 || remarks.end[-2] != '%' ||
	    !strchr(")]", remarks.end[-1]))
		return;

	struct pdx_span percentage = { remarks.end - 2, remarks.end - 2 };

	while (percentage.start > remarks.start && !strchr("([", percentage.start[-1]))
		percentage.start--;
	pdx_stat_take_running(percentage, row);
}

static bool take_count(struct pdx_span rest, struct pdx_stat_row *row)
{
	if (!take_value(&rest, row))
		return false;
	row->event = take_word(&rest);
	if (!is_remark(rest)) {
		row->unit = row->event;
		row->event = take_word(&rest);
	}
	if (!pdx_stat_is_unit(row->unit) || !pdx_stat_is_event(row->event) || !is_remark(rest))
		return false;
	if (pdx_span_length(rest) > 1 && *rest.start == '[' &&
	    isalpha((unsigned char)rest.start[1]))
		row->event.end = take_word(&rest).end;
	take_running(rest, row);
	return true;
}

/* A name can hold anything, so each word that could end one is tried. */
static bool take_thread_and_count(struct pdx_span rest, struct pdx_stat_row *row)
{
	const char *start = rest.start;

	while (rest.start < rest.end && rest.start - start < MOST_THREAD_NAME) {
		struct pdx_stat_row tried = *row;

		if (pdx_stat_take_thread((struct pdx_span){ start, take_word(&rest).end },
					 &tried) &&
		    take_count(rest, &tried)) {
			*row = tried;
			return true;
		}
	}
	return false;
}

static bool is_time(struct pdx_span word)
{
	return pdx_span_length(word) > TIME_DECIMALS + 1 && word.end[-TIME_DECIMALS - 1] == '.' &&
	       !isnan(pdx_stat_decimal(word));
}

bool pdx_stat_text_row(struct pdx_span line, struct pdx_stat_row *row)
{
	*row = pdx_stat_blank_row(line);
	if (is_time(peek_word(line)))
		row->time = pdx_stat_decimal(take_word(&line));
	if (take_thread_and_count(line, row))
		return true;
	if (pdx_stat_is_cpu(peek_word(line))) {
		row->scope = take_word(&line);
	} else if (pdx_stat_is_cpu_set(peek_word(line))) {
		row->scope = take_word(&line);
		if (!pdx_stat_is_digits(take_word(&line)))
			return false;
	}
	return take_count(line, row);
}
