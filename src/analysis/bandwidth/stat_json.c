/*
 * One object a line. A JSON library cannot read these: perf leaves quotes in names unescaped, and
 * writes the locale's decimal comma in bare numbers.
 */
#include "analysis/bandwidth/stat_number.h"
#include "analysis/bandwidth/stat_row.h"
#include "base/error.h"

static const char *skip_spaces(const char *at, const char *end)
{
	while (at < end && (*at == ' ' || *at == '\t'))
		at++;
	return at;
}

/* Whether a value ends at `at`: the next member or the end of the object follows. */
static bool ends_value(const char *at, const char *end)
{
	at = skip_spaces(at, end);
	if (at == end || *at != ',')
		return at == end;
	at = skip_spaces(at + 1, end);
	return at == end || *at == '"';
}

static bool take_member(struct pdx_span *rest, struct pdx_span *name, struct pdx_span *value)
{
	const char *at = memchr(rest->start, '"', pdx_span_length(*rest)), *end = rest->end;

	if (!at || !(name->end = memchr(at + 1, '"', (size_t)(end - at - 1))))
		return false;
	name->start = at + 1;
	at = skip_spaces(name->end + 1, end);
	if (at == end || *at != ':')
		return false;
	at = skip_spaces(at + 1, end);

	bool quoted = at < end && *at == '"';

	value->start = at += quoted;
	while (at < end && !(quoted ? *at == '"' && ends_value(at + 1, end)
				    : *at != ' ' && ends_value(at, end)))
		at++;
	value->end = at;
	rest->start = at + (quoted && at < end);
	if (!quoted)
		*value = pdx_span_trim(*value);
	return !quoted || at < end;
}

static bool names_scope(struct pdx_span name)
{
	static const char *const scopes[] = { "cpu",  "core",  "die",	 "socket",
					      "node", "cache", "cluster" };

	for (size_t i = 0; i < PDX_COUNT(scopes); i++)
		if (pdx_stat_is(name, scopes[i]))
			return true;
	return false;
}

bool pdx_stat_json_row(struct pdx_span line, struct pdx_stat_row *row)
{
	const char *close = memrchr(line.start, '}', pdx_span_length(line));
	struct pdx_span name, value;

	if (!close || *line.start != '{')
		return false;
	*row = pdx_stat_blank_row(line);
	row->ungrouped = row->escaped = true;
	for (struct pdx_span rest = { line.start + 1, close }; take_member(&rest, &name, &value);) {
		if (pdx_stat_is(name, "counter-value"))
			row->value = value;
		else if (pdx_stat_is(name, "unit"))
			row->unit = value;
		else if (pdx_stat_is(name, "event"))
			row->event = value;
		else if (pdx_stat_is(name, "interval"))
			row->time = pdx_stat_decimal(value);
		else if (pdx_stat_is(name, "pcnt-running"))
			pdx_stat_take_running(value, row);
		else if (pdx_stat_is(name, "thread") && !pdx_stat_take_thread(value, row))
			return false;
		else if (names_scope(name))
			row->scope = value;
	}
	return pdx_stat_is_value(row->value) && pdx_stat_is_event(row->event);
}
