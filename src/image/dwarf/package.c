#include "image/dwarf/package.h"

enum { GNU_VERSION = 2, SECT_INFO = 1, SECT_ABBREV = 3, SECT_STR_OFFSETS = 6, SECT_RNGLISTS = 8 };

struct index {
	bool is_gnu; /* the extension to DWARF 4 */
	uint32_t columns, rows, slots;
	struct pdx_cursor ids, row_numbers, kinds, offsets, sizes;
};

static bool read_index(const struct pdx_dwarf_file *package, struct index *index)
{
	struct pdx_cursor cur = pdx_dwarf_file_cursor(package, PDX_DEBUG_CU_INDEX, 0), again = cur;

	index->is_gnu = pdx_cursor_u32(&cur) == GNU_VERSION;
	index->columns = pdx_cursor_u32(&cur);
	index->rows = pdx_cursor_u32(&cur);
	index->slots = pdx_cursor_u32(&cur);
	index->ids = pdx_cursor_part(&cur, 8 * (uint64_t)index->slots);
	index->row_numbers = pdx_cursor_part(&cur, 4 * (uint64_t)index->slots);
	index->kinds = pdx_cursor_part(&cur, 4 * (uint64_t)index->columns);
	index->offsets = index->sizes = cur;
	pdx_cursor_take(&index->sizes, (uint64_t)index->rows * index->columns, 4);
	return !index->sizes.failed && (index->is_gnu || pdx_cursor_u16(&again) == 5);
}

static uint32_t u32_at(struct pdx_cursor cur, uint64_t number)
{
	pdx_cursor_take(&cur, number, 4);
	return pdx_cursor_u32(&cur);
}

/* Rows count from 1; 0 if there is none. */
static uint32_t find_row(const struct index *index, uint64_t id)
{
	for (uint64_t tried = 0; tried < index->slots; tried++) {
		uint64_t slot = (id + tried * (id >> 32 | 1)) & (index->slots - 1);
		uint32_t row = u32_at(index->row_numbers, slot);
		struct pdx_cursor cur = index->ids;

		pdx_cursor_take(&cur, slot, 8);
		if (!row || pdx_cursor_u64(&cur) == id)
			return row <= index->rows ? row : 0;
	}
	return 0;
}

/* PDX_DEBUG_SECTIONS if it is of no use. */
static enum pdx_debug_section section_of(const struct index *index, uint32_t column)
{
	switch (u32_at(index->kinds, column)) {
	case SECT_INFO:
		return PDX_DEBUG_INFO;
	case SECT_ABBREV:
		return PDX_DEBUG_ABBREV;
	case SECT_STR_OFFSETS:
		return PDX_DEBUG_STR_OFFSETS;
	case SECT_RNGLISTS:
		return index->is_gnu ? PDX_DEBUG_SECTIONS : PDX_DEBUG_RNGLISTS;
	default:
		return PDX_DEBUG_SECTIONS;
	}
}

bool pdx_dwarf_package_unit(const struct pdx_dwarf_file *package, uint64_t id,
			    struct pdx_dwarf_file *unit)
{
	struct index index;
	uint32_t row = read_index(package, &index) ? find_row(&index, id) : 0;

	if (!row)
		return false;
	*unit = (struct pdx_dwarf_file){ .swap = package->swap, .split = true };
	unit->sections[PDX_DEBUG_STR] = package->sections[PDX_DEBUG_STR];
	unit->sections[PDX_DEBUG_STR].owned = NULL;
	for (uint32_t column = 0; column < index.columns; column++) {
		enum pdx_debug_section which = section_of(&index, column);
		uint64_t cell = (uint64_t)(row - 1) * index.columns + column;

		if (which == PDX_DEBUG_SECTIONS)
			continue;

		struct pdx_cursor cur =
			pdx_dwarf_file_cursor(package, which, u32_at(index.offsets, cell));
		uint32_t size = u32_at(index.sizes, cell);
		const uint8_t *bytes = pdx_cursor_take(&cur, size, 1);

		if (cur.failed)
			return false;
		unit->sections[which] = (struct pdx_debug_bytes){ .bytes = bytes, .size = size };
	}
	return true;
}
