#include "machine/filter.h"

#include <stdio.h>

#include "base/bisect.h"
#include "base/number.h"

#define NANOSECONDS UINT64_C(1000000000)
#define WHOLE (100 * NANOSECONDS) /* percentages are read as seconds are, in billionths */

static int compare_ranges(const void *a, const void *b)
{
	return PDX_COMPARE(((const struct pdx_range *)a)->first,
			   ((const struct pdx_range *)b)->first);
}

/* Sorts the ranges, and joins those that overlap. */
static void normalise(struct pdx_ranges *ranges)
{
	size_t count = 0;

	pdx_vec_sort(&ranges->list, compare_ranges);
	pdx_vec_each (range, &ranges->list) {
		struct pdx_range *previous = count ? &ranges->list.items[count - 1] : NULL;

		if (previous && range->first <= previous->last)
			previous->last = PDX_MAX(previous->last, range->last);
		else
			ranges->list.items[count++] = *range;
	}
	ranges->list.count = count;
}

static bool accept(struct pdx_span *text, char c)
{
	if (text->start == text->end || *text->start != c)
		return false;
	text->start++;
	return true;
}

static void skip_spaces(struct pdx_span *text)
{
	while (accept(text, ' '))
		continue;
}

static bool scan_integer(struct pdx_span *text, uint64_t *value)
{
	return pdx_scan_number(&text->start, text->end, 10, value);
}

enum pdx_status pdx_ranges_parse(struct pdx_ranges *ranges, const char *list, struct pdx_error *err)
{
	struct pdx_span text = { list, list + strlen(list) };
	struct pdx_range range = { 0 };
	bool valid;

	do {
		skip_spaces(&text);
		valid = scan_integer(&text, &range.first);
		range.last = range.first;
		if (valid && accept(&text, '-'))
			valid = scan_integer(&text, &range.last) && range.first <= range.last;
		if (valid && !pdx_vec_push(&ranges->list, range))
			return pdx_fail_memory(err);
	} while (valid && accept(&text, ','));
	normalise(ranges);
	if (!valid || text.start != text.end)
		return pdx_fail(err, PDX_USAGE, "'%s' is not a list of numbers such as 1,4-7",
				list);
	return PDX_OK;
}

bool pdx_ranges_contain(const struct pdx_ranges *ranges, uint64_t value)
{
	size_t count = ranges->list.count;
	size_t passed = pdx_bisect(i, 0, count, ranges->list.items[i].last < value);

	return passed < count ? ranges->list.items[passed].first <= value : !count;
}

void pdx_ranges_fini(struct pdx_ranges *ranges)
{
	pdx_vec_fini(&ranges->list);
}

/* Reads a decimal with up to nine places, as billionths. */
static bool scan_decimal(struct pdx_span *text, uint64_t *value)
{
	uint64_t whole = 0, fraction = 0;
	bool has_digits = scan_integer(text, &whole);

	if (accept(text, '.')) {
		const char *digits = text->start;

		has_digits |= scan_integer(text, &fraction);
		if (text->start - digits > 9)
			return false;
		for (ptrdiff_t places = text->start - digits; places < 9; places++)
			fraction *= 10;
	}
	*value = whole * NANOSECONDS + fraction;
	return has_digits && whole < UINT64_MAX / NANOSECONDS;
}

static bool ends_word(const struct pdx_span *text)
{
	return text->start == text->end || *text->start == ' ';
}

/* "START,STOP" in seconds. Either may be left out, and so may the comma before no STOP. */
static bool scan_seconds(struct pdx_span *text, struct pdx_range *range)
{
	*range = (struct pdx_range){ 0, UINT64_MAX };
	if (!accept(text, ',') &&
	    !(scan_decimal(text, &range->first) && (accept(text, ',') || ends_word(text))))
		return false;
	if (!ends_word(text) && !scan_decimal(text, &range->last))
		return false;
	if (!range->last)
		range->last = UINT64_MAX;
	return ends_word(text) && range->first <= range->last;
}

static uint64_t time_at(struct pdx_range whole, uint64_t share)
{
	return whole.first +
	       (uint64_t)(((__uint128_t)(whole.last - whole.first) * share + WHOLE / 2) / WHOLE);
}

/* "10%/2" is the second tenth, "10%" the first, and "10%-20%" the second again. */
static bool scan_percentages(struct pdx_span *text, struct pdx_range whole, struct pdx_range *range)
{
	uint64_t from = 0, to, slice = 1;

	if (!scan_decimal(text, &to) || !accept(text, '%') || to > WHOLE)
		return false;
	if (accept(text, '-')) {
		from = to;
		if (!scan_decimal(text, &to) || !accept(text, '%'))
			return false;
	} else {
		if (accept(text, '/') && !scan_integer(text, &slice))
			return false;
		if (!slice || !to || slice > WHOLE / to)
			return false;
		from = to * (slice - 1);
		to *= slice;
	}
	*range = (struct pdx_range){ time_at(whole, from), time_at(whole, to) };

	/* The moment at which two slices meet belongs to the later one. */
	if (range->last > range->first && range->last != whole.last)
		range->last--;
	return from <= to && to <= WHOLE;
}

bool pdx_filter_time_is_relative(const struct pdx_filter *filter)
{
	return filter->time && strchr(filter->time, '%');
}

enum pdx_status pdx_filter_times(const struct pdx_filter *filter, struct pdx_range whole,
				 struct pdx_ranges *times, struct pdx_error *err)
{
	*times = (struct pdx_ranges){ 0 };
	if (!filter->time)
		return PDX_OK;

	struct pdx_span text =
		pdx_span_trim((struct pdx_span){ filter->time, strchr(filter->time, '\0') });
	bool relative = pdx_filter_time_is_relative(filter), valid;
	struct pdx_range range;

	do {
		skip_spaces(&text);
		valid = relative ? scan_percentages(&text, whole, &range)
				 : scan_seconds(&text, &range);
		if (valid && !pdx_vec_push(&times->list, range)) {
			pdx_ranges_fini(times);
			return pdx_fail_memory(err);
		}
	} while (valid && accept(&text, relative ? ',' : ' '));
	if (!valid || text.start != text.end) {
		pdx_ranges_fini(times);
		return pdx_fail(
			err, PDX_USAGE,
			"'%s' is not a time range; give seconds as START,STOP, or percentages such as 10%%/2 or 0%%-10%%",
			filter->time);
	}
	normalise(times);
	return PDX_OK;
}

static bool selects_id(const struct pdx_ranges *ranges, int32_t id)
{
	return !ranges->list.count || (id >= 0 && pdx_ranges_contain(ranges, (uint64_t)id));
}

static bool selects_name(struct pdx_names names, const char *name)
{
	return !names.count || (name && pdx_names_contain(names, name));
}

bool pdx_filter_thread(const struct pdx_filter *filter, int32_t pid, int32_t tid, const char *comm)
{
	char stand_in[PDX_NUMBER_SIZE];

	/* A thread without a name is shown as ":TID", so it can be asked for by that. */
	if (!comm && filter->comms.count) {
		snprintf(stand_in, sizeof(stand_in), ":%d", tid);
		comm = stand_in;
	}
	return selects_id(&filter->pids, pid) && selects_id(&filter->tids, tid) &&
	       selects_name(filter->comms, comm);
}

bool pdx_filter_cpu(const struct pdx_filter *filter, int32_t cpu)
{
	return selects_id(&filter->cpus, cpu);
}

bool pdx_filter_dso(const struct pdx_filter *filter, const char *path)
{
	return selects_name(filter->dsos, path) ||
	       (path && selects_name(filter->dsos, pdx_base_name(path)));
}

bool pdx_filter_symbol(const struct pdx_filter *filter, const char *symbol)
{
	return selects_name(filter->symbols, symbol);
}

/* Whether only modifiers are left, as in "cycles:ppp", or terms too, as in "intel_pt/cyc/u". */
static bool is_decoration(const char *rest)
{
	if (*rest == '/')
		return true;
	rest += *rest == ':';
	return strspn(rest, "ukhIGHpPSDWebRX") == strlen(rest);
}

static bool names_event(const char *wanted, const char *name)
{
	size_t length = strlen(wanted);

	if (!length || !pdx_starts_with(name, wanted))
		return false;
	return !name[length] || ((strchr(":/", name[length]) || wanted[length - 1] == '/') &&
				 is_decoration(name + length));
}

/* A hybrid CPU has "cycles" once for each kind of core, as in "cpu_core/cycles/". */
static bool names_hybrid_event(const char *wanted, const char *name)
{
	const char *slash = strchr(name, '/');
	size_t length = strlen(wanted);

	return length && slash && pdx_starts_with(name, "cpu_") &&
	       pdx_starts_with(slash + 1, wanted) &&
	       (slash[1 + length] == '/' || slash[1 + length] == ':');
}

bool pdx_filter_event(const struct pdx_filter *filter, const char *name)
{
	for (size_t i = 0; i < filter->events.count; i++)
		if (names_event(filter->events.items[i], name) ||
		    names_hybrid_event(filter->events.items[i], name))
			return true;
	return !filter->events.count;
}

void pdx_filter_fini(struct pdx_filter *filter)
{
	pdx_ranges_fini(&filter->pids);
	pdx_ranges_fini(&filter->tids);
	pdx_ranges_fini(&filter->cpus);
}
