/* The symbols of an ELF file. Names are borrowed from it. False means that memory ran out. */
#ifndef PDX_IMAGE_ELF_SYMBOLS_H
#define PDX_IMAGE_ELF_SYMBOLS_H

#include "image/elf/file.h"
#include "image/symbols.h"

/* A .symtab or .dynsym section. A damaged one is empty. */
struct pdx_elf_table {
	Elf_Data *entries;
	size_t count;
	const char *names;
	size_t names_size;
	bool out_of_memory; /* it is empty for that reason */
};

/* section may be NULL. */
struct pdx_elf_table pdx_elf_table(const struct pdx_elf *elf, Elf_Scn *section);

/* Reads an entry and returns its name; NULL if it has none. */
const char *pdx_elf_table_entry(const struct pdx_elf_table *table, size_t index, GElf_Sym *symbol);

/* Adds the functions, objects and labels of a table, which may be NULL. */
bool pdx_elf_add_symbols(const struct pdx_elf *elf, Elf_Scn *section, struct pdx_symbols *symbols);

/* Adds NAME@plt for each stub. IFUNC stubs are named after the sorted table `ifuncs`. */
bool pdx_elf_add_stubs(const struct pdx_elf *elf, struct pdx_symbols *ifuncs,
		       struct pdx_symbols *symbols);

#endif
