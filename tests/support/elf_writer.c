#include "support/elf_writer.h"

#include <elf.h>

enum { NO_SECTION, TEXT, NAMES, SYMBOLS, NOTE, SECTION_LIMIT };
enum { HEADERS_ROOM = 0x100, PAGE = 0x1000 };

struct section {
	uint64_t name, type, flags, address, offset, size, link, info, align, entry_size;
};

struct builder {
	const struct elf_spec *spec;
	size_t word; /* bytes in an address */
	struct blob file, names;
	struct section sections[SECTION_LIMIT];
};

static uint64_t add_name(struct builder *builder, const char *name)
{
	uint64_t offset = builder->names.size;

	blob_text(&builder->names, name, 1);
	return offset;
}

static struct section *open_section(struct builder *builder, unsigned index, const char *name,
				    unsigned type, unsigned align)
{
	blob_align(&builder->file, align);
	builder->sections[index] = (struct section){
		.name = add_name(builder, name),
		.type = type,
		.offset = builder->file.size,
		.align = align,
	};
	return &builder->sections[index];
}

static void add_note(struct builder *builder)
{
	struct blob *file = &builder->file;
	struct section *note = open_section(builder, NOTE, ".note.gnu.build-id", SHT_NOTE, 4);

	blob_int(file, 4, 4);
	blob_int(file, 0, 4);
	blob_int(file, NT_GNU_BUILD_ID, 4);
	blob_text(file, "GNU", 4);
	blob_hex(file, builder->spec->build_id);
	blob_set_int(file, note->offset + 4, file->size - note->offset - 16, 4);
	blob_align(file, 4);
	note->size = file->size - note->offset;
}

static void add_text(struct builder *builder)
{
	const struct elf_spec *spec = builder->spec;
	uint64_t address = spec->address ? spec->address : spec->shared ? 0x1000 : 0x401000;

	blob_add(&builder->file, NULL, ELF_CODE_PAGE + address % PAGE - builder->file.size);
	struct section *text = open_section(builder, TEXT, ".text", SHT_PROGBITS, 1);

	text->flags = SHF_ALLOC | SHF_EXECINSTR;
	text->address = address;
	text->size = spec->code_size;
	blob_add(&builder->file, spec->code, spec->code_size);
}

static void add_symbol(struct builder *builder, const struct elf_symbol *symbol)
{
	uint32_t name = (uint32_t)add_name(builder, symbol->name);
	unsigned binding = symbol->local ? STB_LOCAL : symbol->weak ? STB_WEAK : STB_GLOBAL;
	uint8_t info = (uint8_t)ELF64_ST_INFO(binding, symbol->untyped ? STT_NOTYPE : STT_FUNC);
	Elf64_Sym wide = { name, info, 0, TEXT, symbol->address, symbol->size };
	Elf32_Sym narrow = {
		name, (uint32_t)symbol->address, (uint32_t)symbol->size, info, 0, TEXT
	};

	if (builder->spec->is_32_bit)
		blob_add(&builder->file, &narrow, sizeof(narrow));
	else
		blob_add(&builder->file, &wide, sizeof(wide));
}

static void add_symbols(struct builder *builder)
{
	const struct elf_spec *spec = builder->spec;
	struct section *table = spec->dynamic_symbols
					? open_section(builder, SYMBOLS, ".dynsym", SHT_DYNSYM, 8)
					: open_section(builder, SYMBOLS, ".symtab", SHT_SYMTAB, 8);

	table->link = NAMES;
	table->entry_size = spec->is_32_bit ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
	blob_add(&builder->file, NULL, table->entry_size);
	for (size_t i = 0; i < spec->symbol_count; i++)
		if (spec->symbols[i].local)
			add_symbol(builder, &spec->symbols[i]);
	table->info = (builder->file.size - table->offset) / table->entry_size;
	for (size_t i = 0; i < spec->symbol_count; i++)
		if (!spec->symbols[i].local)
			add_symbol(builder, &spec->symbols[i]);
	table->size = builder->file.size - table->offset;
}

static void add_section_header(struct builder *builder, const struct section *section)
{
	struct blob *file = &builder->file;

	blob_int(file, section->name, 4);
	blob_int(file, section->type, 4);
	blob_int(file, section->flags, builder->word);
	blob_int(file, section->address, builder->word);
	blob_int(file, section->offset, builder->word);
	blob_int(file, section->size, builder->word);
	blob_int(file, section->link, 4);
	blob_int(file, section->info, 4);
	blob_int(file, section->align, builder->word);
	blob_int(file, section->entry_size, builder->word);
}

static void add_segment(struct builder *builder, unsigned type, const struct section *section)
{
	struct blob *file = &builder->file;
	unsigned flags = type == PT_LOAD ? PF_R | PF_X : PF_R;

	blob_int(file, type, 4);
	if (!builder->spec->is_32_bit)
		blob_int(file, flags, 4);
	blob_int(file, section->offset, builder->word);
	blob_int(file, section->address, builder->word);
	blob_int(file, section->address, builder->word);
	blob_int(file, section->size, builder->word);
	blob_int(file, section->size, builder->word);
	if (builder->spec->is_32_bit)
		blob_int(file, flags, 4);
	blob_int(file, type == PT_LOAD ? PAGE : 4, builder->word);
}

/* Overwrites the room left at the start of the file. */
static void fill_headers(struct builder *builder, uint64_t sections_offset, unsigned section_count)
{
	const struct elf_spec *spec = builder->spec;
	struct blob *file = &builder->file;
	size_t size = file->size;
	bool narrow = spec->is_32_bit;
	const uint8_t identity[EI_NIDENT] = {
		0x7f, 'E', 'L', 'F', narrow ? ELFCLASS32 : ELFCLASS64, ELFDATA2LSB, EV_CURRENT,
	};
	size_t header_size = narrow ? sizeof(Elf32_Ehdr) : sizeof(Elf64_Ehdr);

	file->size = 0;
	blob_add(file, identity, sizeof(identity));
	blob_int(file, spec->shared ? ET_DYN : ET_EXEC, 2);
	blob_int(file, spec->machine ? spec->machine : narrow ? EM_386 : EM_X86_64, 2);
	blob_int(file, EV_CURRENT, 4);
	blob_int(file, builder->sections[TEXT].address, builder->word);
	blob_int(file, header_size, builder->word);
	blob_int(file, sections_offset, builder->word);
	blob_int(file, 0, 4);
	blob_int(file, header_size, 2);
	blob_int(file, narrow ? sizeof(Elf32_Phdr) : sizeof(Elf64_Phdr), 2);
	blob_int(file, spec->build_id ? 2 : 1, 2);
	blob_int(file, narrow ? sizeof(Elf32_Shdr) : sizeof(Elf64_Shdr), 2);
	blob_int(file, section_count, 2);
	blob_int(file, NAMES, 2);
	add_segment(builder, PT_LOAD, &builder->sections[TEXT]);
	if (spec->build_id)
		add_segment(builder, PT_NOTE, &builder->sections[NOTE]);
	file->size = size;
}

struct blob elf_build(const struct elf_spec *spec)
{
	struct builder builder = { .spec = spec, .word = spec->is_32_bit ? 4 : 8 };
	unsigned section_count = 0;

	add_name(&builder, "");
	blob_add(&builder.file, NULL, HEADERS_ROOM);
	if (spec->build_id)
		add_note(&builder);
	add_text(&builder);
	if (spec->symbol_count)
		add_symbols(&builder);
	/* One string table serves both sections and symbols. */
	struct section *names = open_section(&builder, NAMES, ".strtab", SHT_STRTAB, 1);

	names->size = builder.names.size;
	blob_add(&builder.file, builder.names.data, builder.names.size);
	blob_align(&builder.file, 8);
	uint64_t sections_offset = builder.file.size;

	for (unsigned i = 0; i < SECTION_LIMIT; i++) {
		if (i != NO_SECTION && !builder.sections[i].type)
			continue;
		add_section_header(&builder, &builder.sections[i]);
		section_count++;
	}
	fill_headers(&builder, sections_offset, section_count);
	blob_free(&builder.names);
	return builder.file;
}

void elf_write(const char *path, const struct elf_spec *spec)
{
	struct blob file = elf_build(spec);

	blob_save(&file, path);
	blob_free(&file);
}
