/*
 * The debug sections of an ELF file, and a libdw handle on them.
 *
 * libdw is shown only the sections that lines and inline chains need, already decompressed. So it
 * wastes no time on the others, can read zstd, and never looks for further files by itself.
 */
#ifndef PDX_IMAGE_DWARF_FILE_H
#define PDX_IMAGE_DWARF_FILE_H

#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/vec.h"

enum pdx_debug_section {
	PDX_DEBUG_INFO,
	PDX_DEBUG_ABBREV,
	PDX_DEBUG_STR,
	PDX_DEBUG_LINE_STR,
	PDX_DEBUG_STR_OFFSETS,
	PDX_DEBUG_ADDR,
	PDX_DEBUG_ARANGES,
	PDX_DEBUG_RANGES,
	PDX_DEBUG_RNGLISTS,
	PDX_DEBUG_LINE,
	PDX_DEBUG_SHOWN, /* libdw sees the sections before this */
	PDX_DEBUG_ALTLINK = PDX_DEBUG_SHOWN,
	PDX_DEBUG_SUP,
	PDX_DEBUG_CU_INDEX,
	PDX_DEBUG_SECTIONS,
};

struct pdx_debug_bytes {
	const uint8_t *bytes;
	size_t size;
	uint8_t *owned;
};

struct pdx_unit_range {
	uint64_t start, end;
};

struct pdx_dwarf_file {
	struct pdx_file file;
	bool borrowed; /* that mapping */
	Elf *elf;
	bool swap, relocatable;
	bool split; /* a .dwo or .dwp */
	struct pdx_debug_bytes sections[PDX_DEBUG_SECTIONS];
	PDX_VEC(struct pdx_unit_range) code; /* the executable sections, sorted */

	struct pdx_dwarf_shell *shell;
	Dwarf *dwarf;
};

/* Reads the sections. Close the file whether or not this works. */
enum pdx_status pdx_dwarf_file_open(struct pdx_dwarf_file *file, const char *path, bool split,
				    struct pdx_error *err);

/* The same for a file that stays mapped meanwhile. The path is for messages. */
enum pdx_status pdx_dwarf_file_borrow(struct pdx_dwarf_file *file, const struct pdx_file *mapped,
				      const char *path, struct pdx_error *err);

/*
 * Sets `dwarf`, for use inside pdx_libdw_call(). Before this, a .dwo may be given the sections
 * that its binary holds for it.
 */
enum pdx_status pdx_dwarf_file_begin(struct pdx_dwarf_file *file, struct pdx_error *err);

/* Makes `file` another handle on the sections of one that has begun. It knows no code. */
enum pdx_status pdx_dwarf_file_share(struct pdx_dwarf_file *file,
				     const struct pdx_dwarf_file *original, struct pdx_error *err);

/* The bytes that it has mapped or unpacked. */
size_t pdx_dwarf_file_footprint(const struct pdx_dwarf_file *file);

/* Accepts a zeroed file. */
void pdx_dwarf_file_close(struct pdx_dwarf_file *file);

/* A cursor from offset to the end of a section. It has failed if the offset is past that. */
struct pdx_cursor pdx_dwarf_file_cursor(const struct pdx_dwarf_file *file,
					enum pdx_debug_section section, uint64_t offset);

/* False for the addresses, such as 0 and -1, that linkers give to the code that they discard. */
bool pdx_dwarf_file_has_code(const struct pdx_dwarf_file *file, uint64_t address);

#endif
