/*
 * An image is one version of some code: an ELF file, a kernel, or one generation of JIT code.
 *
 * Addresses are the image's own, as objdump shows them. Symbols and debug information are read on
 * first use. Every function is thread-safe, and what it returns lasts as long as the image.
 * An image lasts at least as long as the resolver that gave it.
 *
 * A lookup that runs out of memory finds nothing, or too little. The image remembers that, as a
 * stream does for ferror(): call pdx_resolver_status() before trusting the answers.
 */
#ifndef PDX_IMAGE_IMAGE_H
#define PDX_IMAGE_IMAGE_H

#include "base/error.h"
#include "base/text.h"

struct pdx_elf;
struct pdx_image;

struct pdx_symbol {
	const char *name; /* demangled */
	uint64_t start, size;
	const char *mangled; /* NULL if it was not mangled, or is a PLT stub */
};

/* As in arch/bits.h; 0 for an architecture that pdx does not decode. */
unsigned pdx_image_bits(const struct pdx_image *image);

/* The bytes from address to the end of their segment. NULL if the image has none there. */
const uint8_t *pdx_image_code(struct pdx_image *image, uint64_t address, size_t *size);

/* False if no symbol covers the address. */
bool pdx_image_symbol(struct pdx_image *image, uint64_t address, struct pdx_symbol *symbol);

struct pdx_extent {
	uint64_t start, size;
};

/* The function around an address, named or not, by the unwind table. False if that has none. */
bool pdx_image_unwind_extent(struct pdx_image *image, uint64_t address, struct pdx_extent *extent);

/* The same by its symbol, if it has one. */
bool pdx_image_function(struct pdx_image *image, uint64_t address, struct pdx_extent *extent);

/* The file with its code; NULL for another kind. Its handle and sections belong to the image. */
const struct pdx_elf *pdx_image_elf(const struct pdx_image *image);

/* The path of the file with its DWARF, which is searched for on first use. NULL if none. */
const char *pdx_image_debug_path(struct pdx_image *image);

/* One step of an inline chain. What is unknown is NULL or 0. */
struct pdx_frame {
	const char *function; /* demangled */
	const char *file;
	uint32_t line;
};

/* Whether a frame's file holds intrinsics or a language's library, which users do not edit. */
bool pdx_is_system_header(const char *file);

enum { PDX_MOST_FRAMES = 256 };

/* Fills in the inline chain, innermost first, and returns its length: 0 if there are no lines. */
size_t pdx_image_frames(struct pdx_image *image, uint64_t address,
			struct pdx_frame frames[PDX_MOST_FRAMES]);

/* Says which addresses come next, so that what they need can be read on several threads. */
void pdx_image_expect_frames(struct pdx_image *image, const uint64_t *addresses, size_t count,
			     unsigned threads);

/* Why lines or inline chains are missing, with the remedy. NULL if nothing is known to be amiss. */
const char *pdx_image_debug_problem(struct pdx_image *image);

#endif
