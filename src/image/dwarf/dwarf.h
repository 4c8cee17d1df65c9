/* Lines and inline chains of one ELF file, through libdw. Not thread-safe: the image locks it. */
#ifndef PDX_IMAGE_DWARF_DWARF_H
#define PDX_IMAGE_DWARF_DWARF_H

#include "base/file.h"
#include "image/image.h"

struct pdx_dwarf;

/* Another file that debug information refers to. */
struct pdx_dwarf_link {
	const char *path; /* of a .dwo or dwz file, as it was built; NULL for the binary's .dwp */
	const char *build_id; /* in hex, or NULL */
	bool (*accept)(void *context, const char *candidate);
	void *context;
};

struct pdx_dwarf_finder {
	/* Passes each candidate path to the link's accept(). True once it has accepted one. */
	bool (*find)(void *context, const struct pdx_dwarf_link *link);
	void *context;
};

/*
 * The file at path, whose mapping is borrowed, holds the debug sections: the binary itself, or its
 * separate debug file. Debug information that cannot be read is no failure, but a problem to ask
 * about. Fails only with PDX_NO_MEMORY.
 */
enum pdx_status pdx_dwarf_open(struct pdx_dwarf **dwarf, const struct pdx_file *file,
			       const char *path, const struct pdx_dwarf_finder *finder,
			       struct pdx_error *err);
void pdx_dwarf_close(struct pdx_dwarf *dwarf); /* accepts NULL */

/* Looks for the .dwo of every unit, so that the finder learns of them all. */
void pdx_dwarf_find_linked(struct pdx_dwarf *dwarf);

/* As pdx_image_expect_frames(), pdx_image_frames() and pdx_image_debug_problem(). */
void pdx_dwarf_expect(struct pdx_dwarf *dwarf, const uint64_t *addresses, size_t count,
		      unsigned threads);
size_t pdx_dwarf_frames(struct pdx_dwarf *dwarf, uint64_t address,
			struct pdx_frame frames[PDX_MOST_FRAMES]);
const char *pdx_dwarf_problem(const struct pdx_dwarf *dwarf);

/* About the bytes that it holds so far, with the further files that it has mapped. */
size_t pdx_dwarf_footprint(const struct pdx_dwarf *dwarf);

/* Whether memory has run out since opening began. No answer can be trusted then. */
bool pdx_dwarf_out_of_memory(const struct pdx_dwarf *dwarf);

#endif
