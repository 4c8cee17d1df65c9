#include "image/symbols.h"

#include "image/bisect.h"
#include "image/demangle.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, NESTING_LIMIT = 256 };

static void sort_by_digit(const struct pdx_symbol_entry *from, struct pdx_symbol_entry *to,
			  size_t count, unsigned shift)
{
	uint32_t next[DIGITS] = { 0 };
	uint32_t total = 0;

	for (size_t i = 0; i < count; i++)
		next[(from[i].start >> shift) % DIGITS]++;
	for (size_t digit = 0; digit < DIGITS; digit++) {
		uint32_t size = next[digit];

		next[digit] = total;
		total += size;
	}
	for (size_t i = 0; i < count; i++)
		to[next[(from[i].start >> shift) % DIGITS]++] = from[i];
}

/* A radix sort: it is quick, and keeps aliases in the order that decides between them. */
static bool sort_by_start(struct pdx_symbols *symbols)
{
	struct pdx_symbol_entry *entries = symbols->entries.items;
	size_t count = symbols->entries.count;
	uint64_t varying = 0;
	bool sorted = true;

	for (size_t i = 1; i < count; i++) {
		varying |= entries[i].start ^ entries[0].start;
		sorted &= entries[i - 1].start <= entries[i].start;
	}
	if (sorted)
		return true;

	struct pdx_symbol_entry *spare = calloc(count, sizeof(*spare));

	if (!spare)
		return false;
	while (varying) {
		unsigned shift = (unsigned)__builtin_ctzll(varying);
		struct pdx_symbol_entry *result = spare;

		sort_by_digit(entries, result, count, shift);
		varying &= ~((uint64_t)(DIGITS - 1) << shift);
		spare = entries;
		entries = result;
	}
	free(spare);
	symbols->entries.items = entries;
	symbols->entries.capacity = count;
	return true;
}

/* Of unsized aliases only the last gets a size, which makes it the one that perf shows. */
static void give_sizes(struct pdx_symbol_entry *entries, size_t count)
{
	for (size_t i = 0; i + 1 < count; i++)
		if (entries[i].unsized)
			entries[i].end = PDX_MIN(entries[i].end, entries[i + 1].start);
}

/* The last of each group of aliases stands for the group, and reaches as far as any of them. */
static void link_nested(struct pdx_symbol_entry *entries, size_t count)
{
	struct {
		uint32_t number;
		uint64_t end;
	} open[NESTING_LIMIT];
	size_t depth = 0;
	uint64_t end = 0;

	for (size_t i = 0; i < count; i++) {
		end = PDX_MAX(end, entries[i].end);
		if (i + 1 < count && entries[i + 1].start == entries[i].start)
			continue;
		while (depth && open[depth - 1].end <= end)
			depth--;
		entries[i].outer = depth ? open[depth - 1].number : 0;
		if (depth < NESTING_LIMIT) {
			open[depth].number = (uint32_t)i + 1;
			open[depth++].end = end;
		}
		end = 0;
	}
}

bool pdx_symbols_sort(struct pdx_symbols *symbols)
{
	if (!sort_by_start(symbols))
		return false;
	give_sizes(symbols->entries.items, symbols->entries.count);
	link_nested(symbols->entries.items, symbols->entries.count);
	return true;
}

static const char *spell(struct pdx_symbols *symbols, struct pdx_symbol_entry *entry)
{
	if (entry->spelt)
		return entry->name;
	entry->spelt = true;
	entry->name = pdx_demangle(&symbols->names, entry->name);
	if (entry->stub) {
		const char *name = pdx_arena_printf(&symbols->names, "%s@plt", entry->name);

		entry->name = name ? name : "@plt";
	}
	return entry->name;
}

/* The order of preference that perf report shows. */
static bool is_better(struct pdx_symbols *symbols, struct pdx_symbol_entry *a,
		      struct pdx_symbol_entry *b)
{
	if ((a->end > a->start) != (b->end > b->start))
		return a->end > a->start;
	if (a->label != b->label)
		return b->label;
	if (a->binding != b->binding)
		return a->binding > b->binding;

	const char *a_name = spell(symbols, a), *b_name = spell(symbols, b);
	size_t a_underscores = strspn(a_name, "_"), b_underscores = strspn(b_name, "_");

	if (a_underscores != b_underscores)
		return a_underscores < b_underscores;
	return strlen(a_name) > strlen(b_name);
}

static void settle(struct pdx_symbols *symbols, struct pdx_symbol_entry *last)
{
	struct pdx_symbol_entry *first = last;
	uint32_t outer = last->outer;

	while (first > symbols->entries.items && first[-1].start == last->start)
		first--;

	struct pdx_symbol_entry *best = first;

	for (struct pdx_symbol_entry *alias = first + 1; alias <= last; alias++)
		if (is_better(symbols, alias, best))
			best = alias;
	spell(symbols, best);
	*last = *best;
	last->outer = outer;
	last->settled = true;
}

bool pdx_symbols_find(struct pdx_symbols *symbols, uint64_t address, struct pdx_symbol *symbol)
{
	size_t number = pdx_bisect(i, 0, symbols->entries.count,
				   symbols->entries.items[i].start <= address);

	while (number) {
		struct pdx_symbol_entry *entry = &symbols->entries.items[number - 1];

		if (!entry->settled)
			settle(symbols, entry);
		if (address < entry->end) {
			*symbol = (struct pdx_symbol){ entry->name, entry->start,
						       entry->end - entry->start };
			return true;
		}
		number = entry->outer;
	}
	return false;
}

void pdx_symbols_fini(struct pdx_symbols *symbols)
{
	pdx_vec_fini(&symbols->entries);
	pdx_arena_fini(&symbols->names);
}
