/*
 * One unit's line table, of DWARF 2 to 5.
 *
 * libdw sorts the rows of all sequences into one list. There the rows of a discarded function,
 * which start at address 0, mix with those of real code and give it wrong lines. This reader keeps
 * sequences apart, and drops the discarded ones.
 */
#ifndef PDX_IMAGE_DWARF_LINES_H
#define PDX_IMAGE_DWARF_LINES_H

#include "base/arena.h"
#include "image/dwarf/cover.h"
#include "image/dwarf/file.h"

struct pdx_line_row {
	uint64_t address;
	uint32_t file, line;
};

struct pdx_line_file {
	const char *name; /* NULL if it is unknown */
	uint64_t directory;
	const char *path; /* joined when first asked for */
};

struct pdx_line_sequence {
	size_t first_row, end_row;
};

/* A zeroed table is empty. */
struct pdx_line_table {
	const char *build_directory; /* or NULL */
	PDX_VEC(struct pdx_line_file) directories, files;
	PDX_VEC(struct pdx_line_row) rows;
	PDX_VEC(struct pdx_line_sequence) sequences;
	struct pdx_cover cover;
	bool out_of_memory; /* a path could not be joined */
};

/* alternate is the dwz file, or NULL. After a failure the table finds nothing. */
enum pdx_status pdx_line_table_read(struct pdx_line_table *table, const struct pdx_dwarf_file *file,
				    const struct pdx_dwarf_file *alternate, uint64_t offset,
				    const char *build_directory, struct pdx_error *err);
void pdx_line_table_fini(struct pdx_line_table *table);

/* NULL if no sequence holds the address. */
const struct pdx_line_row *pdx_line_table_find(const struct pdx_line_table *table,
					       uint64_t address);

/* Directory and name joined, as they were written. NULL if the file is unknown. */
const char *pdx_line_table_path(struct pdx_line_table *table, uint64_t file,
				struct pdx_arena *arena);

#endif
