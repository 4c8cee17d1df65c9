#include "image/elf/symbols.h"

struct pdx_elf_table pdx_elf_table(const struct pdx_elf *elf, Elf_Scn *section)
{
	struct pdx_elf_table table = { 0 };
	GElf_Shdr header, names;

	if (!pdx_elf_section(elf, section, &header) ||
	    !pdx_elf_section(elf, elf_getscn(elf->handle, header.sh_link), &names))
		return table;
	table.names = (const char *)pdx_elf_section_bytes(elf, &names);
	table.out_of_memory = !pdx_elf_section_data(section, &table.entries);
	if (!table.names || !table.entries || table.entries->d_type != ELF_T_SYM)
		return table;

	const char *last = memrchr(table.names, 0, names.sh_size);
	size_t count = table.entries->d_size / gelf_fsize(elf->handle, ELF_T_SYM, 1, EV_CURRENT);

	table.names_size = last ? (size_t)(last - table.names) : 0;
	table.count = PDX_MIN(count, (size_t)INT32_MAX);
	return table;
}

const char *pdx_elf_table_entry(const struct pdx_elf_table *table, size_t index, GElf_Sym *symbol)
{
	if (index >= table->count || !gelf_getsym(table->entries, (int)index, symbol) ||
	    !symbol->st_name || symbol->st_name >= table->names_size)
		return NULL;
	return table->names + symbol->st_name;
}

/* $a, $d, $t and $x mark kinds of content on Arm and RISC-V, and name nothing. */
static bool is_content_marker(const struct pdx_elf *elf, const char *name)
{
	unsigned machine = elf->header.e_machine;

	return (machine == EM_ARM || machine == EM_AARCH64 || machine == EM_RISCV) &&
	       name[0] == '$';
}

static bool names_an_address(const struct pdx_elf *elf, const GElf_Sym *symbol, const char *name,
			     const GElf_Shdr *section)
{
	unsigned visibility = GELF_ST_VISIBILITY(symbol->st_other);

	if (!(section->sh_flags & SHF_ALLOC))
		return false;
	/* Some linkers label the PLT, which would hide the names of its stubs. */
	if (!symbol->st_size && pdx_equal(name, "_PROCEDURE_LINKAGE_TABLE_"))
		return false;
	switch (GELF_ST_TYPE(symbol->st_info)) {
	case STT_FUNC:
	case STT_GNU_IFUNC:
	case STT_OBJECT:
		return true;
	case STT_NOTYPE:
		return (section->sh_flags & SHF_EXECINSTR) && visibility != STV_HIDDEN &&
		       visibility != STV_INTERNAL && !is_content_marker(elf, name);
	default:
		return false;
	}
}

static struct pdx_symbol_entry to_entry(const struct pdx_elf *elf, const GElf_Sym *symbol,
					const char *name, const GElf_Shdr *section)
{
	unsigned binding = GELF_ST_BIND(symbol->st_info), type = GELF_ST_TYPE(symbol->st_info);
	struct pdx_symbol_entry entry = { .start = symbol->st_value,
					  .name = name,
					  .binding = PDX_BINDING_LOCAL,
					  .unsized = !symbol->st_size,
					  .label = type == STT_NOTYPE,
					  .ifunc = type == STT_GNU_IFUNC };

	if (elf->header.e_machine == EM_ARM && type == STT_FUNC)
		entry.start &= ~(uint64_t)1; /* the mark of Thumb code */
	if (binding == STB_GLOBAL)
		entry.binding = PDX_BINDING_GLOBAL;
	else if (binding == STB_WEAK)
		entry.binding = PDX_BINDING_WEAK;
	entry.end =
		entry.unsized ? section->sh_addr + section->sh_size : entry.start + symbol->st_size;
	return entry;
}

/*
 * Empty if the section is damaged. A module's sections have no addresses: all that is known is that
 * the kernel puts its first code section at its start.
 */
static GElf_Shdr placed_section(const struct pdx_elf *elf, size_t index)
{
	GElf_Shdr header;

	if (!gelf_getshdr(elf_getscn(elf->handle, index), &header) ||
	    (elf->header.e_type == ET_REL && index != elf->first_code_section))
		return (GElf_Shdr){ 0 };
	return header;
}

bool pdx_elf_add_symbols(const struct pdx_elf *elf, Elf_Scn *section, struct pdx_symbols *symbols)
{
	struct pdx_elf_table table = pdx_elf_table(elf, section);
	GElf_Shdr home = { 0 };
	size_t home_index = SHN_UNDEF;

	if (table.out_of_memory ||
	    !pdx_vec_reserve(&symbols->entries, symbols->entries.count + table.count))
		return false;
	for (size_t i = 0; i < table.count; i++) {
		GElf_Sym symbol;
		const char *name = pdx_elf_table_entry(&table, i, &symbol);

		if (!name || symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= SHN_LORESERVE)
			continue;
		if (symbol.st_shndx != home_index) {
			home_index = symbol.st_shndx;
			home = placed_section(elf, home_index);
		}
		if (!names_an_address(elf, &symbol, name, &home))
			continue;

		struct pdx_symbol_entry entry = to_entry(elf, &symbol, name, &home);

		if (entry.end > entry.start && !pdx_symbols_add(symbols, entry))
			return false;
	}
	return true;
}
