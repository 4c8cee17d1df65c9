#include "profile/build/address_set.h"

#include "base/sort.h"

struct sorted_line {
	uint32_t rank;
	uint32_t next; /* where its next member's number goes */
	const struct pdx_address_line *line;
};

bool pdx_address_set_place(struct pdx_address_set *set, struct pdx_image_address at,
			   uint32_t *place)
{
	uint32_t bit = at.address % PDX_LINE_ADDRESSES;

	at.address -= bit;
	if (!set->lines.count)
		set->lines = PDX_MAP(struct pdx_address_line);
	if (!set->lines.count ||
	    !pdx_same_image_address(pdx_line_of_place(set, set->latest)->key, at)) {
		const struct pdx_address_line *line = pdx_map_insert(&set->lines, &at, NULL);

		if (!line || set->lines.count > UINT32_MAX / PDX_LINE_ADDRESSES)
			return false;
		set->latest = (uint32_t)(line - pdx_line_of_place(set, 0)) * PDX_LINE_ADDRESSES;
	}
	*place = set->latest + bit;
	return true;
}

/* The builtin is a call, unless the compiler may assume a newer processor. */
static inline uint32_t count_bits(uint64_t bits)
{
	bits -= bits >> 1 & 0x5555555555555555;
	bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
	return (uint32_t)(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

enum { BY_BINARY, BY_ADDRESS, BY_MODE, LEVELS };

static uint64_t line_key(const void *item, unsigned level)
{
	const struct sorted_line *sorted = item;
	struct pdx_image_address at = sorted->line->key;

	if (level == BY_MODE)
		return (uint64_t)at.bits << 1 | at.ends_call;
	return level == BY_BINARY ? sorted->rank : at.address;
}

/* The lines from `first` on that differ only in their mode take turns. Returns the one after them.
 */
static struct sorted_line *number_members(struct pdx_address_set *set, struct sorted_line *first,
					  const struct sorted_line *end)
{
	struct sorted_line *after = first;
	uint64_t left = 0;

	for (; after < end && after->rank == first->rank &&
	       after->line->key.address == first->line->key.address;
	     after++)
		left |= after->line->members;
	for (; left; left &= left - 1) {
		unsigned bit = (unsigned)__builtin_ctzll(left);

		for (struct sorted_line *each = first; each < after; each++) {
			struct pdx_image_address at = each->line->key;

			if (!(each->line->members >> bit & 1))
				continue;
			at.address += bit;
			set->numbers[each->next++] = (uint32_t)set->sorted.count;
			set->sorted.items[set->sorted.count++] = at;
		}
	}
	return after;
}

bool pdx_address_set_sort(struct pdx_address_set *set, const uint32_t *ranks, size_t rank_count)
{
	struct sorted_line *lines = calloc(set->lines.count + 1, sizeof(*lines)), *end = lines;
	uint32_t count = 0;

	if (!lines)
		return false;
	pdx_map_each (struct pdx_address_line, line, &set->lines) {
		uint32_t rank =
			line->key.binary < rank_count ? ranks[line->key.binary] : UINT32_MAX;

		*end++ = (struct sorted_line){ rank, line->first = count, line };
		count += count_bits(line->members);
	}

	bool fits = pdx_sort(lines, set->lines.count, sizeof(*lines), LEVELS, line_key) &&
		    pdx_vec_reserve(&set->sorted, count) &&
		    (set->numbers = calloc((size_t)count + 1, sizeof(*set->numbers)));

	for (struct sorted_line *next = lines; fits && next < end;)
		next = number_members(set, next, end);
	free(lines);
	return fits;
}

uint32_t pdx_address_set_number(const struct pdx_address_set *set, uint32_t place)
{
	const struct pdx_address_line *line = pdx_line_of_place(set, place);

	return set
		->numbers[line->first + count_bits(line->members & (pdx_bit_of_place(place) - 1))];
}

void pdx_address_set_fini(struct pdx_address_set *set)
{
	pdx_map_fini(&set->lines);
	pdx_vec_fini(&set->sorted);
	free(set->numbers);
}
