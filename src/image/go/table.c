#include "image/go/table.h"

enum {
	HEADER_SIZE = 8,      /* before its words */
	LONGEST_HEADER = 256, /* with its padding */

	/* Words of the runtime's moduledata. Those after the text vary between releases. */
	MODULE_TEXT = 22,
	MODULE_WORDS = 64,

	WITNESSES = 16, /* the functions by which a guess at the inlined calls is tested */
};

static bool has_offsets(const struct pdx_go_table *table)
{
	return table->format >= 18;
}

/* The index holds pairs: where a function starts, and where its record is. */
static uint64_t index_field(const struct pdx_go_table *table, uint64_t number)
{
	return has_offsets(table) ? pdx_go_u32(&table->memory, table->index + 4 * number)
				  : pdx_go_word(&table->memory, table->index, number);
}

uint64_t pdx_go_function_start(const struct pdx_go_table *table, uint32_t number)
{
	return table->text + index_field(table, 2 * (uint64_t)number);
}

/* The record, after its first field, which is the function's start again. */
static uint64_t record_of(const struct pdx_go_table *table, uint32_t number)
{
	return table->records + index_field(table, 2 * (uint64_t)number + 1) +
	       (has_offsets(table) ? 4 : table->memory.word);
}

const char *pdx_go_function_name(const struct pdx_go_table *table, uint32_t number)
{
	struct pdx_cursor cur = pdx_go_cursor(&table->memory, record_of(table, number));
	uint32_t offset = pdx_cursor_u32(&cur);

	return cur.failed ? NULL : pdx_go_string(&table->memory, table->names + offset);
}

static uint64_t program_at(const struct pdx_go_table *table, uint32_t offset)
{
	return offset ? table->programs + offset : 0;
}

/* 0 if there is none. */
static uint64_t funcdata_at(const struct pdx_go_table *table, uint64_t array, unsigned number)
{
	const struct pdx_go_memory *memory = &table->memory;

	if (!has_offsets(table))
		return pdx_go_word(memory, (array + memory->word - 1) & -memory->word, number);

	uint32_t offset = pdx_go_u32(memory, array + 4 * (uint64_t)number);

	return offset == UINT32_MAX ? 0 : table->funcdata + offset;
}

struct pdx_go_function pdx_go_function(const struct pdx_go_table *table, uint32_t number)
{
	const struct pdx_go_memory *memory = &table->memory;
	uint64_t record = record_of(table, number);
	struct pdx_cursor cur = pdx_go_cursor(memory, record);
	struct pdx_go_function function = { .start = pdx_go_function_start(table, number),
					    .limit = pdx_go_function_start(table, number + 1) };

	function.name = pdx_go_function_name(table, number);
	pdx_cursor_take(&cur, 3, 4); /* its name, arguments and deferred calls */
	function.frame_sizes = program_at(table, pdx_cursor_u32(&cur));
	function.files = program_at(table, pdx_cursor_u32(&cur));
	function.lines = program_at(table, pdx_cursor_u32(&cur));

	uint64_t pcdata_count = pdx_cursor_u32(&cur);

	if (table->format >= 16)
		function.unit = pdx_cursor_u32(&cur);
	pdx_cursor_take(&cur, table->format >= 20 ? 7 : 3, 1); /* its first line, and flags */

	unsigned funcdata_count = pdx_cursor_u8(&cur);
	uint64_t pcdata = record + cur.offset, funcdata = pcdata + 4 * pcdata_count;

	if (cur.failed || function.limit < function.start)
		return (struct pdx_go_function){ 0 };
	function.has_argument_map = funcdata_count && funcdata_at(table, funcdata, 0);
	if (table->has_inlining && table->inlining.pcdata < pcdata_count &&
	    table->inlining.funcdata < funcdata_count) {
		function.calls = funcdata_at(table, funcdata, table->inlining.funcdata);
		function.call_numbers = program_at(
			table, pdx_go_u32(memory, pcdata + 4 * (uint64_t)table->inlining.pcdata));
	}
	return function;
}

const char *pdx_go_file(const struct pdx_go_table *table, const struct pdx_go_function *function,
			int32_t number)
{
	const struct pdx_go_memory *memory = &table->memory;
	struct pdx_cursor cur =
		pdx_go_cursor(memory, table->units + 4 * (function->unit + (uint64_t)number));
	uint32_t offset = pdx_cursor_u32(&cur);

	if (number < 0 || cur.failed || offset == UINT32_MAX)
		return NULL;
	/* The oldest format has one list, whose first item is its length. */
	if (table->format < 16 && (!number || (uint32_t)number >= pdx_go_u32(memory, table->units)))
		return NULL;
	return pdx_go_string(memory, table->files + offset);
}

const char *pdx_go_inlined_call(const struct pdx_go_table *table,
				const struct pdx_go_function *function, int32_t number,
				uint32_t *call_offset)
{
	const struct pdx_go_memory *memory = &table->memory;
	uint64_t call = function->calls + (uint64_t)number * table->inlining.size;
	uint64_t name = table->names + pdx_go_u32(memory, call + table->inlining.name_at);
	struct pdx_cursor before = pdx_go_cursor(memory, name - 1);

	*call_offset = pdx_go_u32(memory, call + table->inlining.parent_at);
	if (!function->calls || pdx_go_cursor(memory, call).left < table->inlining.size ||
	    *call_offset >= function->limit - function->start)
		return NULL;
	/* From Go 1.16, names follow each other. */
	if (table->format >= 16 && name != table->names && pdx_cursor_u8(&before))
		return NULL;
	return pdx_go_string(memory, name);
}

static uint32_t read_varint(struct pdx_cursor *cur)
{
	uint32_t value = 0;

	for (unsigned shift = 0; shift < 32; shift += 7) {
		uint8_t byte = pdx_cursor_u8(cur);

		value |= (uint32_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cur->failed = true;
	return 0;
}

struct pdx_go_program pdx_go_program(const struct pdx_go_table *table, uint64_t address)
{
	struct pdx_go_program program = { pdx_go_cursor(&table->memory, address), table->quantum, 0,
					  -1 };

	program.cur.failed = !address;
	return program;
}

bool pdx_go_program_step(struct pdx_go_program *program)
{
	bool first = !program->cur.offset;
	uint32_t change = read_varint(&program->cur);

	if (!change && !first)
		return false;

	uint32_t length = read_varint(&program->cur);

	if (program->cur.failed)
		return false;
	program->value = (int32_t)((uint32_t)program->value + (change >> 1 ^ -(change & 1)));
	program->end += (uint64_t)length * program->quantum;
	return true;
}

/* 0 for an unknown one. */
static unsigned format_of(uint32_t magic)
{
	switch (magic) {
	case 0xfffffffb:
		return 2;
	case 0xfffffffa:
		return 16;
	case 0xfffffff0:
		return 18;
	case 0xfffffff1:
		return 20;
	default:
		return 0;
	}
}

static void find_parts(struct pdx_go_table *table, uint64_t header, uint64_t module)
{
	const struct pdx_go_memory *memory = &table->memory;
	uint64_t *parts[] = { &table->names, &table->units, &table->files, &table->programs,
			      &table->records };
	uint64_t words = header + HEADER_SIZE;

	for (size_t i = 0; i < PDX_COUNT(parts); i++)
		*parts[i] = header + (table->format < 16 ? 0
							 : pdx_go_word(memory, words,
								       2 + has_offsets(table) + i));
	table->index = table->format < 16 ? words + memory->word : table->records;
	if (table->format < 16)
		table->units +=
			pdx_go_u32(memory, table->index + (2 * (uint64_t)table->function_count +
							   1) * memory->word);
	/* The header has room for this too, but Go 1.26 leaves that empty. */
	table->text = has_offsets(table) ? pdx_go_word(memory, module, MODULE_TEXT) : 0;
}

/* module is 0 if it is not known. */
static bool read_header(struct pdx_go_table *table, uint64_t header, uint64_t module)
{
	const struct pdx_go_memory *memory = &table->memory;
	struct pdx_cursor cur = pdx_go_cursor(memory, header);

	table->format = format_of(pdx_cursor_u32(&cur));
	if (!table->format || pdx_cursor_u16(&cur))
		return false;
	table->quantum = pdx_cursor_u8(&cur);
	if (!table->quantum || pdx_cursor_u8(&cur) != memory->word)
		return false;

	uint64_t count = pdx_elf_read_word(memory->elf, &cur);

	if (!count || count > PDX_MIN(cur.left / 8, (size_t)INT32_MAX))
		return false;
	table->function_count = (uint32_t)count;
	find_parts(table, header, module);

	uint64_t start = pdx_go_function_start(table, 0);
	uint64_t end = pdx_go_function_start(table, table->function_count);

	/* Offsets mislead where a linker has moved the sections of a huge text apart. */
	if (has_offsets(table) && (!module || end != pdx_go_word(memory, module, MODULE_TEXT - 1)))
		return false;
	return start < end && pdx_go_cursor(memory, start).left >= end - start;
}

/*
 * Reads the table that the runtime's moduledata points to, and returns the address of that, or 0.
 * The table itself has no section of its own once an external linker has made a PIE.
 */
static uint64_t find_module(struct pdx_go_table *table, const GElf_Shdr *section)
{
	const struct pdx_go_memory *memory = &table->memory;
	uint64_t header = pdx_go_word(memory, section->sh_addr, 0), next;

	for (uint64_t i = 0; i < section->sh_size / memory->word; i++, header = next) {
		uint64_t module = section->sh_addr + i * memory->word;

		/* Next come the names, which follow the header; before Go 1.16, a slice's sizes. */
		next = pdx_go_word(memory, module, 1);
		if (!header || !next)
			continue;
		if ((next - header <= LONGEST_HEADER ||
		     pdx_go_word(memory, module, 3) == header + HEADER_SIZE + memory->word) &&
		    read_header(table, header, module))
			return module;
	}
	return 0;
}

/* Whether functions from all over the table have inlined calls that make sense. */
static bool inlining_fits(const struct pdx_go_table *table)
{
	uint32_t number = 0, tried = 0, named = 0;

	while (number < table->function_count && tried < WITNESSES) {
		struct pdx_go_function function = pdx_go_function(table, number++);
		uint32_t offset;

		if (!function.calls || !function.call_numbers)
			continue;

		const char *name = pdx_go_inlined_call(table, &function, 0, &offset);

		if (!name)
			return false;
		tried++;
		/* Zeros would pass for the first name. */
		named += name != pdx_go_string(&table->memory, table->names) && strchr(name, '.');
		number += table->function_count / (2 * WITNESSES);
	}
	return named > tried / 2;
}

/* The layout changed within the oldest format, and the base moves about in the moduledata. */
static bool find_inlining(struct pdx_go_table *table, uint64_t module)
{
	static const struct pdx_go_inlining go12 = { 1, 2, 20, 12, 16 },
					    go13 = { 2, 4, 20, 12, 16 },
					    go16 = { 2, 3, 20, 12, 16 }, go20 = { 2, 3, 16, 4, 8 };

	table->has_inlining = true;
	table->inlining = table->format >= 20 ? go20 : table->format >= 16 ? go16 : go13;
	if (!has_offsets(table) && inlining_fits(table))
		return true;
	if (table->format < 16) {
		table->inlining = go12;
		return inlining_fits(table);
	}
	for (unsigned i = MODULE_TEXT; has_offsets(table) && i < MODULE_WORDS; i++) {
		table->funcdata = pdx_go_word(&table->memory, module, i);
		if (table->funcdata && inlining_fits(table))
			return true;
	}
	return false;
}

enum pdx_status pdx_go_table_open(struct pdx_go_table *table, const struct pdx_elf *elf,
				  struct pdx_error *err)
{
	GElf_Shdr data, own;

	*table = (struct pdx_go_table){ 0 };
	if (!pdx_elf_named_section(elf, ".go.module", &data) &&
	    !pdx_elf_named_section(elf, ".noptrdata", &data))
		return pdx_fail(err, PDX_NOT_FOUND, "it is no Go program");
	if (!pdx_go_memory_init(&table->memory, elf))
		return pdx_fail_memory(err);

	uint64_t module = find_module(table, &data);

	/* There was no moduledata before Go 1.5. */
	if (!module &&
	    !(pdx_elf_named_section(elf, ".gopclntab", &own) && read_header(table, own.sh_addr, 0)))
		return pdx_fail(
			err, PDX_UNSUPPORTED,
			"its Go function table is damaged, or of an unknown format; build it "
			"without -ldflags='-s -w'");
	table->has_inlining = find_inlining(table, module);
	return PDX_OK;
}

void pdx_go_table_fini(struct pdx_go_table *table)
{
	pdx_go_memory_fini(&table->memory);
}
