/*
 * [time] [scope [cpus]] value unit event [variance%] run-time percent-running metric metric-unit
 *
 * perf quotes nothing, so the separator can also stand in a thread's name, in an event's terms, and
 * as a decimal comma. Fields are therefore found by what they hold, not by their positions.
 */
#include <ctype.h>

#include "analysis/bandwidth/stat_number.h"
#include "analysis/bandwidth/stat_row.h"

enum { MOST_THREAD_NAME = 80 };

struct fields {
	struct pdx_span rest;
	char separator;
};

static const char *find(struct pdx_span text, char c)
{
	const char *found = memchr(text.start, c, pdx_span_length(text));

	return found ? found : text.end;
}

/* Quotes are a spreadsheet's, if they are around the whole field. */
static struct pdx_span take_field(struct fields *fields)
{
	struct pdx_span *rest = &fields->rest,
			field = { rest->start, find(*rest, fields->separator) };
	const char *stop = field.end;

	if (field.start < field.end && *field.start == '"') {
		const char *quote = find((struct pdx_span){ field.start + 1, rest->end }, '"');

		if (quote + 1 == rest->end ||
		    (quote < rest->end && quote[1] == fields->separator)) {
			field = (struct pdx_span){ field.start + 1, quote };
			stop = quote + 1;
		}
	}
	rest->start = stop + (stop < rest->end);
	return pdx_span_trim(field);
}

static struct pdx_span peek_field(struct fields fields)
{
	return take_field(&fields);
}

static struct pdx_span take_decimal(struct fields *fields)
{
	struct pdx_span number = take_field(fields);

	if (fields->separator == ',' && pdx_stat_is_digits(number) &&
	    pdx_stat_is_digits(peek_field(*fields)))
		number.end = take_field(fields).end;
	return number;
}

static bool has_open_terms(struct pdx_span event)
{
	const char *slash = find(event, '/');

	return slash < event.end &&
	       find((struct pdx_span){ slash + 1, event.end }, '/') == event.end;
}

static bool is_variance(struct pdx_span field)
{
	return field.start < field.end && field.end[-1] == '%';
}

static bool starts_with_digit(struct pdx_span field)
{
	return field.start < field.end && isdigit((unsigned char)*field.start);
}

/* Whether a field and the next are one number, cut at a comma. */
static bool is_cut_number(struct pdx_span field, struct fields rest)
{
	return rest.separator == ',' && pdx_stat_is_digits(field) && pdx_span_length(field) <= 3 &&
	       starts_with_digit(peek_field(rest));
}

/* Only the percentage matters, so a spreadsheet may have written the run time in any way. */
static void take_running(struct fields fields, struct pdx_stat_row *row)
{
	struct pdx_span time = take_field(&fields);

	if (is_cut_number(time, fields) && is_variance(peek_field(fields)))
		time = take_field(&fields);
	if (is_variance(time))
		time = take_field(&fields);
	if (!starts_with_digit(time))
		return;

	struct pdx_span first = peek_field(fields);
	bool cut = is_cut_number(time, fields) && pdx_stat_is_digits(first) &&
		   pdx_span_length(first) == 3;
	struct pdx_span percentage = take_decimal(&fields);

	if (cut && starts_with_digit(peek_field(fields)))
		row->running_unreadable = true;
	else if (first.start < first.end && !pdx_stat_take_running(percentage, row))
		row->running_unreadable = cut || !pdx_stat_take_running(first, row);
}

static bool take_count(struct fields fields, struct pdx_stat_row *row)
{
	row->value = take_decimal(&fields);
	if (!pdx_stat_is_value(row->value))
		return false;
	row->unit = take_field(&fields);
	row->event = take_field(&fields);
	if (!pdx_stat_is_unit(row->unit) || !pdx_stat_is_event(row->event))
		return false;
	if (has_open_terms(row->event)) {
		const char *slash = find(fields.rest, '/');

		if (slash == fields.rest.end)
			return false;
		fields.rest.start = slash;
		row->event.end = take_field(&fields).end;
	}
	take_running(fields, row);
	return true;
}

static bool take_scope_and_count(struct fields fields, struct pdx_stat_row *row)
{
	struct fields after = fields;
	struct pdx_span first = take_field(&after);

	if (pdx_stat_is_cpu(first) || pdx_stat_is_cpu_set(first)) {
		struct fields count = after;

		if ((pdx_stat_is_cpu(first) || pdx_stat_is_digits(take_field(&count))) &&
		    take_count(count, row)) {
			row->scope = first;
			return true;
		}
	}
	if (take_count(fields, row))
		return true;
	for (struct pdx_span name = first;
	     after.rest.start < after.rest.end && pdx_span_length(name) < MOST_THREAD_NAME;
	     name.end = take_field(&after).end) {
		struct pdx_stat_row tried = *row;

		if (pdx_stat_take_thread(name, &tried) && take_count(after, &tried)) {
			*row = tried;
			return true;
		}
	}
	return false;
}

static bool parse(struct pdx_span line, char separator, struct pdx_stat_row *row)
{
	struct fields fields = { line, separator }, after = fields;
	struct pdx_span first = take_field(&after);

	*row = pdx_stat_blank_row(line);
	row->ungrouped = true;
	row->summary = pdx_stat_is(first, "summary");
	if (separator != ',' || !pdx_stat_is_digits(first))
		row->time = pdx_stat_decimal(first);
	if ((row->summary || !isnan(row->time)) && take_scope_and_count(after, row))
		return true;
	row->summary = false;
	row->time = NAN;
	return take_scope_and_count(fields, row);
}

bool pdx_stat_csv_row(struct pdx_span line, struct pdx_stat_row *row)
{
	for (const char *separator = ",;\t|:@!#$&*+^~ "; *separator; separator++)
		if (find(line, *separator) < line.end && parse(line, *separator, row))
			return true;
	return false;
}
