/* One ELF file in memory: its identity, its segments and what it holds. Not thread-safe. */
#ifndef PDX_IMAGE_ELF_FILE_H
#define PDX_IMAGE_ELF_FILE_H

#include <gelf.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/vec.h"
#include "capture/build_id.h"

enum { PDX_ELF_ID_LIMIT = 64, PDX_ELF_SEGMENT_LIMIT = 4096 };

struct pdx_segment {
	uint64_t address, size;
	uint64_t offset; /* in the file that was run */
	bool executable;
	const uint8_t *bytes; /* NULL if the file has none */
	size_t byte_count;
};

struct pdx_elf {
	Elf *handle;
	GElf_Ehdr header;
	struct pdx_file file; /* zeroed if the bytes are borrowed */
	const uint8_t *bytes;
	size_t size;

	struct pdx_build_id build_id;
	char id_text[2 * PDX_ELF_ID_LIMIT + 1]; /* the whole id, which build_id may cut short */
	const char *debug_link;			/* NULL if there is none */
	uint32_t debug_link_crc;

	PDX_VEC(struct pdx_segment) segments;
	Elf_Scn *symtab, *dynsym, *mini_debug_info; /* NULL if absent */
	bool has_code;				    /* false in a separate debug file */
	size_t first_code_section;
	bool has_dwarf;
	bool cut_short;
};

/* Neither keeps a descriptor. The bytes of the second are borrowed. */
enum pdx_status pdx_elf_open(struct pdx_elf **elf, const char *path, struct pdx_error *err);
enum pdx_status pdx_elf_from_memory(struct pdx_elf **elf, const void *bytes, size_t size,
				    struct pdx_error *err);
void pdx_elf_close(struct pdx_elf *elf); /* accepts NULL */

/* As pdx_image_bits() and pdx_image_code(). */
unsigned pdx_elf_bits(const struct pdx_elf *elf);
const uint8_t *pdx_elf_code(const struct pdx_elf *elf, uint64_t address, size_t *size);

/* The segment at a file offset, preferring code that shares the offset's page. May be NULL. */
const struct pdx_segment *pdx_elf_segment_at(const struct pdx_elf *elf, uint64_t offset);

/* Reads a section's header, and returns its name: "" if it has none, NULL if it is damaged. */
const char *pdx_elf_section(const struct pdx_elf *elf, Elf_Scn *section, GElf_Shdr *header);

/* A section's entries in this host's byte order; NULL if it is damaged. False without memory. */
bool pdx_elf_section_data(Elf_Scn *section, Elf_Data **data);

/* NULL unless all of the section is in the file. */
const uint8_t *pdx_elf_section_bytes(const struct pdx_elf *elf, const GElf_Shdr *header);

/* The bytes and header of the first section of this name. NULL as above, or if there is none. */
const uint8_t *pdx_elf_named_section(const struct pdx_elf *elf, const char *name,
				     GElf_Shdr *header);

/* A cursor in the file's byte order. */
struct pdx_cursor pdx_elf_cursor(const struct pdx_elf *elf, const uint8_t *bytes, size_t size);

/* A word is as long as an address. */
unsigned pdx_elf_word_size(const struct pdx_elf *elf);
uint64_t pdx_elf_read_word(const struct pdx_elf *elf, struct pdx_cursor *cur);

/* Finds the GNU build id among notes in the given byte order. Returns its size, or 0. */
size_t pdx_notes_build_id(const uint8_t *notes, size_t size, bool swap, const uint8_t **id);

/* Keeps as much of an id as perf does. */
struct pdx_build_id pdx_build_id_from(const uint8_t *bytes, size_t size);

#endif
