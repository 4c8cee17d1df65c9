#include "base/sort.h"

#include <stdlib.h>
#include <string.h>

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };
enum { FEW = 96 }; /* keys, which do not repay counting all digits */

struct keyed {
	uint64_t key;
	const char *item;
};

static void sort_by_digit(const struct keyed *from, struct keyed *to, size_t count, unsigned shift)
{
	size_t starts[DIGITS] = { 0 }, sum = 0;

	for (size_t i = 0; i < count; i++)
		starts[(from[i].key >> shift) % DIGITS]++;
	for (size_t digit = 0; digit < DIGITS; digit++) {
		size_t size = starts[digit];

		starts[digit] = sum;
		sum += size;
	}
	for (size_t i = 0; i < count; i++)
		to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
}

static void sort_by_insertion(struct keyed *keys, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct keyed next = keys[i];
		size_t at = i;

		for (; at && keys[at - 1].key > next.key; at--)
			keys[at] = keys[at - 1];
		keys[at] = next;
	}
}

/* Returns the one of the two arrays that holds the result. */
static struct keyed *sort_keys(struct keyed *sorted, struct keyed *spare, size_t count,
			       unsigned levels, pdx_sort_key_fn *key_of)
{
	while (levels--) {
		uint64_t differing = 0;

		for (size_t i = 0; i < count; i++) {
			sorted[i].key = key_of(sorted[i].item, levels);
			differing |= sorted[i].key ^ sorted[0].key;
		}
		if (count <= FEW)
			sort_by_insertion(sorted, count);
		while (count > FEW && differing) {
			unsigned shift = (unsigned)__builtin_ctzll(differing);
			struct keyed *old = sorted;

			sort_by_digit(old, spare, count, shift);
			sorted = spare;
			spare = old;
			differing &= ~((uint64_t)(DIGITS - 1) << shift);
		}
	}
	return sorted;
}

static bool is_sorted(const char *items, size_t count, size_t item_size, unsigned levels,
		      pdx_sort_key_fn *key_of)
{
	uint64_t before = count ? key_of(items, 0) : 0;

	for (size_t i = 1; i < count; i++, items += item_size) {
		uint64_t first = key_of(items + item_size, 0), a = before, b = first;

		for (unsigned level = 1; a == b && level < levels; level++) {
			a = key_of(items, level);
			b = key_of(items + item_size, level);
		}
		if (a > b)
			return false;
		before = first;
	}
	return true;
}

bool pdx_sort(void *items, size_t count, size_t item_size, unsigned levels, pdx_sort_key_fn *key_of)
{
	if (is_sorted(items, count, item_size, levels, key_of))
		return true;

	struct keyed *keys = calloc(count, 2 * sizeof(*keys) + item_size);

	if (!keys)
		return false;

	const char *copy = memcpy(keys + 2 * count, items, count * item_size);

	for (size_t i = 0; i < count; i++)
		keys[i].item = copy + i * item_size;

	const struct keyed *sorted = sort_keys(keys, keys + count, count, levels, key_of);

	for (size_t i = 0; i < count; i++)
		memcpy((char *)items + i * item_size, sorted[i].item, item_size);
	free(keys);
	return true;
}
