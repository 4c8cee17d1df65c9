#include "base/ranges.h"

#include "base/bisect.h"
#include "base/number.h"
#include "base/text.h"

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
	struct pdx_span text = pdx_span_of(list);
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

bool pdx_times_are_relative(const char *times)
{
	return times && strchr(times, '%');
}

enum pdx_status pdx_times_parse(struct pdx_ranges *times, const char *list, struct pdx_range whole,
				struct pdx_error *err)
{
	*times = (struct pdx_ranges){ 0 };
	if (!list)
		return PDX_OK;

	struct pdx_span text = pdx_span_trim(pdx_span_of(list));
	bool relative = pdx_times_are_relative(list), valid;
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
			list);
	}
	normalise(times);
	return PDX_OK;
}
