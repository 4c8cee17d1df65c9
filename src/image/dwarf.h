/* Lines and inline chains of one ELF file, through libdw. Not thread-safe: the image locks it. */
#ifndef PDX_IMAGE_DWARF_H
#define PDX_IMAGE_DWARF_H

#include "image/image.h"

struct pdx_dwarf;

/* Finds the other files that debug information refers to. */
struct pdx_dwarf_finder {
	/*
	 * The path of a .dwo, .dwp or dwz file that was built as `path`, or NULL. build_id is in
	 * hex, or NULL. The result lasts as long as the image.
	 */
	const char *(*find)(void *context, const char *path, const char *build_id);
	void *context;
};

/*
 * path holds the debug sections: the binary itself, or its separate debug file. Debug information
 * that cannot be read is no failure, but a problem to ask about.
 */
enum pdx_status pdx_dwarf_open(struct pdx_dwarf **dwarf, const char *path,
			       const struct pdx_dwarf_finder *finder, struct pdx_error *err);
void pdx_dwarf_close(struct pdx_dwarf *dwarf); /* accepts NULL */

/* As pdx_image_frames() and pdx_image_debug_problem(). */
size_t pdx_dwarf_frames(struct pdx_dwarf *dwarf, uint64_t address,
			struct pdx_frame frames[PDX_MOST_FRAMES]);
const char *pdx_dwarf_problem(const struct pdx_dwarf *dwarf);

#endif
