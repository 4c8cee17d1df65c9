/*
 * [time] [scope [cpus]] value unit event [variance%] run-time percent-running metric metric-unit
 *
 * perf quotes nothing, so the separator can also stand in a thread's name, in an event's terms, and
 * as a decimal comma. Fields are therefore found by what they hold, not by their positions.
 */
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

static void take_running(struct fields fields, struct pdx_stat_row *row)
{
	struct pdx_span field = take_field(&fields);

	if (is_variance(peek_field(fields)))
		field = take_field(&fields);
	if (is_variance(field))
		field = take_field(&fields);
	if (pdx_stat_is_digits(field))
		pdx_stat_take_running(take_decimal(&fields), row);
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
