#include "image/symbols.h"

#include "base/bisect.h"
#include "base/sort.h"
#include "image/demangle.h"

enum { NESTING_LIMIT = 256 };

static uint64_t start_of(const void *entry, unsigned level)
{
	(void)level;
	return ((const struct pdx_symbol_entry *)entry)->start;
}

/* A stable sort, because the first of two equally good aliases wins. */
static bool sort_by_start(struct pdx_symbols *symbols)
{
	struct pdx_symbol_entry *entries = symbols->entries.items;

	for (size_t i = 1; i < symbols->entries.count; i++)
		if (entries[i - 1].start > entries[i].start)
			return pdx_sort(entries, symbols->entries.count, sizeof(*entries), 1,
					start_of);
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

static const char *final_name(struct pdx_symbols *symbols, struct pdx_symbol_entry *entry)
{
	if (entry->demangled)
		return entry->name;

	const char *name = pdx_demangle(&symbols->names, entry->name);

	if (name && entry->stub)
		name = pdx_arena_printf(&symbols->names, "%s@plt", name);
	symbols->out_of_memory |= !name;
	entry->demangled = true;
	entry->mangled = name == entry->name || entry->stub ? NULL : entry->name;
	entry->name = name ? name : entry->name;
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

	const char *a_name = final_name(symbols, a), *b_name = final_name(symbols, b);
	size_t a_underscores = strspn(a_name, "_"), b_underscores = strspn(b_name, "_");

	if (a_underscores != b_underscores)
		return a_underscores < b_underscores;
	return strlen(a_name) > strlen(b_name);
}

static void choose_alias(struct pdx_symbols *symbols, struct pdx_symbol_entry *last)
{
	struct pdx_symbol_entry *first = last;
	uint32_t outer = last->outer;

	while (first > symbols->entries.items && first[-1].start == last->start)
		first--;

	struct pdx_symbol_entry *best = first;

	for (struct pdx_symbol_entry *alias = first + 1; alias <= last; alias++)
		if (is_better(symbols, alias, best))
			best = alias;
	final_name(symbols, best);
	*last = *best;
	last->outer = outer;
	last->chosen = true;
}

bool pdx_symbols_find(struct pdx_symbols *symbols, uint64_t address, struct pdx_symbol *symbol)
{
	size_t number = pdx_bisect(i, 0, symbols->entries.count,
				   symbols->entries.items[i].start <= address);

	while (number) {
		struct pdx_symbol_entry *entry = &symbols->entries.items[number - 1];

		if (!entry->chosen)
			choose_alias(symbols, entry);
		if (address < entry->end) {
			*symbol = (struct pdx_symbol){ entry->name, entry->start,
						       entry->end - entry->start, entry->mangled };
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
