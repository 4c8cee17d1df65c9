#include "pt/filters.h"

#include "base/map.h"
#include "base/number.h"
#include "image/elf/file.h"

struct text {
	const char *next, *end;
};

static bool is_separator(char c)
{
	return c == ' ' || c == ',' || c == '\n' || c == '\t';
}

static void skip_separators(struct text *text)
{
	while (text->next < text->end && is_separator(*text->next))
		text->next++;
}

static bool take(struct text *text, const char *word)
{
	size_t length = strlen(word);

	skip_separators(text);
	if ((size_t)(text->end - text->next) < length || memcmp(text->next, word, length) != 0)
		return false;
	text->next += length;
	return true;
}

static bool take_number(struct text *text, uint64_t *value)
{
	unsigned base = take(text, "0x") ? 16 : 10;

	return pdx_scan_number(&text->next, text->end, base, value);
}

/* Without the directory, since a filter has the path as it was typed. Never 0. */
static uint64_t hash_of_name(const char *path, const char *end)
{
	uint64_t hash = 0;

	for (; path < end; path++)
		hash = *path == '/' ? 0 : pdx_hash_add(hash, (uint8_t)*path);
	return hash | 1;
}

static uint64_t take_file(struct text *text)
{
	skip_separators(text);

	const char *path = text->next;

	while (text->next < text->end && !is_separator(*text->next))
		text->next++;
	return hash_of_name(path, text->next);
}

static bool take_filter(struct text *text, struct pdx_pt_filter *filter)
{
	*filter = (struct pdx_pt_filter){ .stops = take(text, "stop") || take(text, "tracestop") };
	if (!(filter->stops || take(text, "filter")) || !take_number(text, &filter->start) ||
	    !take(text, "/") || !take_number(text, &filter->size))
		return false;
	if (take(text, "@"))
		filter->file = take_file(text);
	return true;
}

bool pdx_pt_filters_parse(struct pdx_pt_filters *filters, const char *text, size_t length)
{
	struct text rest = { text, text + length };

	for (filters->count = 0; skip_separators(&rest), rest.next < rest.end; filters->count++) {
		if (filters->count == PDX_PT_MOST_FILTERS ||
		    !take_filter(&rest, &filters->items[filters->count])) {
			filters->count = 0;
			return false;
		}
	}
	return true;
}

static bool covers(const struct pdx_pt_filter *filter, uint64_t place)
{
	return place - filter->start < filter->size;
}

/* What to add to an image address for its offset in the file. False if it is in no file. */
static bool find_file_shift(const struct pdx_binary *binary, uint64_t address, uint64_t *shift)
{
	const struct pdx_elf *elf = pdx_image_elf(binary->image);

	if (!elf)
		return false;
	pdx_vec_each (segment, &elf->segments) {
		*shift = segment->offset - segment->address;
		if (address - segment->address < segment->size)
			return true;
	}
	return false;
}

/* A filter may name a link to the file. It is then known by covering code that was traced. */
static uint64_t file_of(const struct pdx_pt_filters *filters, const char *path, uint64_t traced)
{
	uint64_t named = hash_of_name(path, path + strlen(path)), file = named;

	for (unsigned i = 0; i < filters->count; i++) {
		const struct pdx_pt_filter *filter = &filters->items[i];

		if (!filter->file || filter->stops || !covers(filter, traced))
			continue;
		if (filter->file == named)
			return named;
		file = filter->file;
	}
	return file;
}

bool pdx_pt_filters_exclude(const struct pdx_pt_filters *filters, const struct pdx_binary *binary,
			    uint64_t bias, uint64_t from, uint64_t to)
{
	uint64_t shift = bias, file = 0;
	bool limited = false, inside = false;

	if (!binary->kernel) {
		if (!find_file_shift(binary, from, &shift))
			return false;
		file = file_of(filters, binary->path, from + shift);
	}
	for (unsigned i = 0; i < filters->count; i++) {
		const struct pdx_pt_filter *filter = &filters->items[i];

		if (filter->file != file)
			continue;
		if (filter->stops && covers(filter, to + shift))
			return true;
		limited |= !filter->stops;
		inside |= covers(filter, to + shift);
	}
	return limited && !inside;
}
