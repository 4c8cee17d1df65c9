/*
 * Builds minimal little-endian ELF files for tests: one executable segment with .text, a symbol
 * table and a build id. Any failure ends the process.
 */
#ifndef SUPPORT_ELF_WRITER_H
#define SUPPORT_ELF_WRITER_H

#include "support/blob.h"

struct elf_symbol {
	const char *name;
	uint64_t address, size;
	bool local, weak;
	bool untyped; /* a label, not a function */
};

struct elf_spec {
	const void *code;
	size_t code_size;
	uint64_t address; /* of the code, and the entry point; 0: 0x401000, or 0x1000 if shared */
	const struct elf_symbol *symbols;
	size_t symbol_count;  /* 0: the file is stripped */
	const char *build_id; /* in hex; null: none */
	bool shared;	      /* ET_DYN, not ET_EXEC */
	bool is_32_bit;
	bool dynamic_symbols; /* .dynsym, not .symtab */
	unsigned machine;     /* 0: EM_X86_64 or EM_386 */
};

/* The file offset of the code's page: map it at the page of the code's address. */
enum { ELF_CODE_PAGE = 0x1000 };

struct blob elf_build(const struct elf_spec *spec);
/* Creates the folders above `path` too. */
void elf_write(const char *path, const struct elf_spec *spec);

#endif
