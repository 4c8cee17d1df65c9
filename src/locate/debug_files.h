/* The files that hold a binary's symbols and debug information. Not thread-safe. */
#ifndef PDX_LOCATE_DEBUG_FILES_H
#define PDX_LOCATE_DEBUG_FILES_H

#include "base/strings.h"
#include "image/dwarf/dwarf.h"
#include "locate/elf_image.h"

/* A .dwo, .dwp or dwz file. */
struct pdx_linked_file {
	const char *key;  /* its name in a bundle, interned */
	const char *path; /* NULL if it was not found */
};

struct pdx_debug_files {
	const struct pdx_elf *binary;
	struct pdx_elf_source source;
	struct pdx_arena arena;

	bool searched;
	struct pdx_elf *symbols; /* NULL if the binary has its own, or none were found */
	const char *symbols_path;
	const char *dwarf_path; /* may be the binary's own; NULL if none was found */
	struct pdx_file dwarf;	/* its mapping, unless that is the binary's or the symbols' */
	PDX_VEC(const char *) tried;
	const char *unreadable; /* says that a debug file is there, and why it is of no use */

	struct pdx_strings linked_names;
	struct pdx_map linked;
	bool out_of_memory; /* so some file may have been missed */
};

/* Searches, once, for what the binary lacks. */
void pdx_debug_files_search(struct pdx_debug_files *files);

/* The mapping of dwarf_path, which is not NULL. */
const struct pdx_file *pdx_debug_files_dwarf(const struct pdx_debug_files *files);

/* As the find of struct pdx_dwarf_finder, with a struct pdx_debug_files for context. */
bool pdx_debug_files_find_linked(void *context, const struct pdx_dwarf_link *link);

void pdx_debug_files_fini(struct pdx_debug_files *files);

/* Why a file could not be opened, in words that follow "PATH: ". NULL if not worth saying. */
const char *pdx_candidate_failure(const struct pdx_candidate *candidate,
				  const struct pdx_error *err);

#endif
