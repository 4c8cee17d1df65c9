#include "image/dwarf/lines.h"

#include <dwarf.h>

#include "base/bisect.h"

struct reader {
	struct pdx_line_table *table;
	const struct pdx_dwarf_file *file, *alternate;
	bool wide; /* 64-bit offsets */
	uint16_t version;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	const uint8_t *operand_counts;

	struct pdx_line_row row; /* the registers */
	size_t first_row;	 /* of the current sequence */
};

static uint64_t read_offset(const struct reader *reader, struct pdx_cursor *cur)
{
	return reader->wide ? pdx_cursor_u64(cur) : pdx_cursor_u32(cur);
}

static const char *string_at(const struct pdx_dwarf_file *file, enum pdx_debug_section section,
			     uint64_t offset)
{
	if (!file)
		return NULL;

	struct pdx_cursor cur = pdx_dwarf_file_cursor(file, section, offset);
	const char *text = pdx_cursor_string(&cur);

	return cur.failed ? NULL : text;
}

struct field {
	const char *text;
	uint64_t number;
};

/* False if the form is one that line tables do not use. */
static bool read_field(const struct reader *reader, struct pdx_cursor *cur, uint64_t form,
		       struct field *field)
{
	switch (form) {
	case DW_FORM_string:
		field->text = pdx_cursor_string(cur);
		return true;
	case DW_FORM_line_strp:
		field->text = string_at(reader->file, PDX_DEBUG_LINE_STR, read_offset(reader, cur));
		return true;
	case DW_FORM_strp:
		field->text = string_at(reader->file, PDX_DEBUG_STR, read_offset(reader, cur));
		return true;
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		field->text = string_at(reader->alternate, PDX_DEBUG_STR, read_offset(reader, cur));
		return true;
	case DW_FORM_udata:
		field->number = pdx_cursor_uleb(cur);
		return true;
	case DW_FORM_data1:
		field->number = pdx_cursor_u8(cur);
		return true;
	case DW_FORM_data2:
		field->number = pdx_cursor_u16(cur);
		return true;
	case DW_FORM_data4:
		field->number = pdx_cursor_u32(cur);
		return true;
	case DW_FORM_data8:
		field->number = pdx_cursor_u64(cur);
		return true;
	case DW_FORM_data16:
		pdx_cursor_take(cur, 1, 16);
		return true;
	case DW_FORM_block:
		pdx_cursor_take(cur, pdx_cursor_uleb(cur), 1);
		return true;
	default:
		return false;
	}
}

typedef __typeof__(((struct pdx_line_table *)0)->files) file_list;

/* DWARF 5 lists directories and files alike: a layout, and then entries in that layout. */
static enum pdx_status read_list(const struct reader *reader, struct pdx_cursor *cur,
				 file_list *list, struct pdx_error *err)
{
	struct {
		uint64_t content, form;
	} layout[UINT8_MAX];
	uint8_t fields = pdx_cursor_u8(cur);

	for (unsigned i = 0; i < fields; i++) {
		layout[i].content = pdx_cursor_uleb(cur);
		layout[i].form = pdx_cursor_uleb(cur);
	}
	for (uint64_t left = pdx_cursor_uleb(cur); left && fields && !cur->failed; left--) {
		struct pdx_line_file entry = { 0 };

		for (unsigned i = 0; i < fields; i++) {
			struct field field = { 0 };

			if (!read_field(reader, cur, layout[i].form, &field))
				return pdx_fail_at(err, PDX_UNSUPPORTED, cur->offset,
						   "a file entry has the unknown form %#llx",
						   (unsigned long long)layout[i].form);
			if (layout[i].content == DW_LNCT_path)
				entry.name = field.text;
			else if (layout[i].content == DW_LNCT_directory_index)
				entry.directory = field.number;
		}
		if (!pdx_vec_push(list, entry))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}

static bool add_old_file(struct pdx_line_table *table, const char *name, struct pdx_cursor *cur)
{
	struct pdx_line_file file = { .name = name, .directory = pdx_cursor_uleb(cur) };

	pdx_cursor_uleb(cur); /* time */
	pdx_cursor_uleb(cur); /* size */
	return pdx_vec_push(&table->files, file);
}

/* Before DWARF 5, both lists count from 1 and end with an empty name. */
static bool read_old_lists(struct pdx_line_table *table, struct pdx_cursor *cur)
{
	const char *name;

	if (!pdx_vec_push(&table->directories, (struct pdx_line_file){ 0 }) ||
	    !pdx_vec_push(&table->files, (struct pdx_line_file){ 0 }))
		return false;
	while (*(name = pdx_cursor_string(cur)))
		if (!pdx_vec_push(&table->directories, (struct pdx_line_file){ .name = name }))
			return false;
	while (*(name = pdx_cursor_string(cur)))
		if (!add_old_file(table, name, cur))
			return false;
	return true;
}

static enum pdx_status read_header(struct reader *reader, struct pdx_cursor *unit,
				   struct pdx_error *err)
{
	reader->version = pdx_cursor_u16(unit);
	PDX_TRY(pdx_cursor_check(unit, "a line table", err));
	if (reader->version < 2 || reader->version > 5)
		return pdx_fail_at(err, PDX_UNSUPPORTED, unit->offset,
				   "a line table has version %u, not 2 to 5", reader->version);
	if (reader->version >= 5)
		pdx_cursor_u16(unit); /* the sizes of addresses and segment selectors */

	struct pdx_cursor header = pdx_cursor_part(unit, read_offset(reader, unit));

	reader->instruction_size = pdx_cursor_u8(&header);
	pdx_cursor_take(&header, reader->version >= 4 ? 2 : 1, 1); /* VLIW width, is_stmt */
	reader->line_base = (int8_t)pdx_cursor_u8(&header);
	reader->line_range = pdx_cursor_u8(&header);
	reader->opcode_base = pdx_cursor_u8(&header);
	PDX_TRY(pdx_cursor_check(&header, "a line table's header", err));
	if (!reader->line_range || !reader->opcode_base)
		return pdx_fail_at(err, PDX_MALFORMED, header.offset,
				   "a line table has a line range or an opcode base of 0");
	reader->operand_counts = pdx_cursor_take(&header, reader->opcode_base - 1U, 1);
	if (reader->version >= 5) {
		PDX_TRY(read_list(reader, &header, &reader->table->directories, err));
		PDX_TRY(read_list(reader, &header, &reader->table->files, err));
	} else if (!read_old_lists(reader->table, &header)) {
		return pdx_fail_memory(err);
	}
	return pdx_cursor_check(&header, "a line table's list of files", err);
}

/* Of the rows at one address the last counts, and a row that changes nothing is not needed. */
static inline bool add_row(struct reader *reader)
{
	struct pdx_line_table *table = reader->table;

	if (table->rows.count > reader->first_row) {
		struct pdx_line_row *last = pdx_vec_last(&table->rows);

		if (last->address == reader->row.address) {
			last->file = reader->row.file;
			last->line = reader->row.line;
			return true;
		}
		if (last->line == reader->row.line && last->file == reader->row.file)
			return true;
	}
	return pdx_vec_push(&table->rows, reader->row);
}

static void start_sequence(struct reader *reader)
{
	reader->row = (struct pdx_line_row){ .file = 1, .line = 1 };
	reader->first_row = reader->table->rows.count;
}

static bool end_sequence(struct reader *reader)
{
	struct pdx_line_table *table = reader->table;
	struct pdx_line_sequence sequence = { reader->first_row, table->rows.count };

	if (sequence.first_row < sequence.end_row) {
		uint64_t start = table->rows.items[sequence.first_row].address;

		if (!pdx_dwarf_file_has_code(reader->file, start))
			table->rows.count = sequence.first_row;
		else if (!pdx_vec_push(&table->sequences, sequence) ||
			 !pdx_cover_add(&table->cover, start, reader->row.address,
					UINT32_MAX - (uint32_t)(table->sequences.count - 1)))
			return false;
	}
	start_sequence(reader);
	return true;
}

static bool run_extended(struct reader *reader, struct pdx_cursor *program)
{
	struct pdx_cursor operands = pdx_cursor_part(program, pdx_cursor_uleb(program));

	switch (pdx_cursor_u8(&operands)) {
	case DW_LNE_end_sequence:
		return end_sequence(reader);
	case DW_LNE_set_address:
		reader->row.address =
			operands.left == 8 ? pdx_cursor_u64(&operands) : pdx_cursor_u32(&operands);
		return true;
	case DW_LNE_define_file:
		return add_old_file(reader->table, pdx_cursor_string(&operands), &operands);
	default:
		return true;
	}
}

static void advance(struct reader *reader, uint64_t instructions)
{
	reader->row.address += instructions * reader->instruction_size;
}

/* False if memory ran out. */
static bool run_opcode(struct reader *reader, struct pdx_cursor *program)
{
	unsigned opcode = pdx_cursor_u8(program);

	if (opcode >= reader->opcode_base) {
		unsigned special = opcode - reader->opcode_base;

		advance(reader, special / reader->line_range);
		reader->row.line += (uint32_t)reader->line_base + special % reader->line_range;
		return add_row(reader);
	}
	switch (opcode) {
	case 0:
		return run_extended(reader, program);
	case DW_LNS_copy:
		return add_row(reader);
	case DW_LNS_advance_pc:
		advance(reader, pdx_cursor_uleb(program));
		break;
	case DW_LNS_advance_line:
		reader->row.line += (uint32_t)pdx_cursor_leb(program, true);
		break;
	case DW_LNS_set_file:
		reader->row.file = (uint32_t)pdx_cursor_uleb(program);
		break;
	case DW_LNS_const_add_pc:
		advance(reader, (255U - reader->opcode_base) / reader->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		reader->row.address += pdx_cursor_u16(program);
		break;
	default:
		for (unsigned left = reader->operand_counts[opcode - 1]; left; left--)
			pdx_cursor_uleb(program);
	}
	return true;
}

enum pdx_status pdx_line_table_read(struct pdx_line_table *table, const struct pdx_dwarf_file *file,
				    const struct pdx_dwarf_file *alternate, uint64_t offset,
				    const char *build_directory, struct pdx_error *err)
{
	struct reader reader = { .table = table, .file = file, .alternate = alternate };
	struct pdx_cursor section = pdx_dwarf_file_cursor(file, PDX_DEBUG_LINE, offset);
	uint64_t length = pdx_cursor_u32(&section);

	reader.wide = length == UINT32_MAX;
	if (reader.wide)
		length = pdx_cursor_u64(&section);

	struct pdx_cursor unit = pdx_cursor_part(&section, length);

	table->build_directory = build_directory;
	PDX_TRY(read_header(&reader, &unit, err));
	start_sequence(&reader);
	while (unit.left && !unit.failed)
		if (!run_opcode(&reader, &unit))
			return pdx_fail_memory(err);
	PDX_TRY(pdx_cursor_check(&unit, "a line program", err));
	return pdx_cover_seal(&table->cover) ? PDX_OK : pdx_fail_memory(err);
}

void pdx_line_table_fini(struct pdx_line_table *table)
{
	pdx_vec_fini(&table->directories);
	pdx_vec_fini(&table->files);
	pdx_vec_fini(&table->rows);
	pdx_vec_fini(&table->sequences);
	pdx_cover_fini(&table->cover);
}

const struct pdx_line_row *pdx_line_table_find(const struct pdx_line_table *table, uint64_t address)
{
	uint32_t rank = pdx_cover_find(&table->cover, address);

	if (!rank)
		return NULL;

	const struct pdx_line_sequence *sequence = &table->sequences.items[UINT32_MAX - rank];
	size_t after = pdx_bisect(i, sequence->first_row + 1, sequence->end_row,
				  table->rows.items[i].address <= address);

	return &table->rows.items[after - 1];
}

static const char *join(struct pdx_arena *arena, const char *directory, const char *path)
{
	if (!path || path[0] == '/' || !directory || !directory[0])
		return path;
	return pdx_arena_printf(arena, "%s%s%s", directory,
				pdx_ends_with(directory, "/") ? "" : "/", path);
}

const char *pdx_line_table_path(struct pdx_line_table *table, uint64_t file,
				struct pdx_arena *arena)
{
	if (file >= table->files.count)
		return NULL;

	struct pdx_line_file *entry = &table->files.items[file];

	if (!entry->path && entry->directory < table->directories.count) {
		const char *directory = table->directories.items[entry->directory].name;

		entry->path = join(arena, directory, entry->name);
		/* Directory 0, where the table names it, is the build directory itself. */
		if (entry->directory || !directory)
			entry->path = join(arena, table->build_directory, entry->path);
		table->out_of_memory |= entry->name && !entry->path;
	}
	return entry->path;
}
