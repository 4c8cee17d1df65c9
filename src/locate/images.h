/* The cache of ELF images, as the resolver sees it. Thread-safe. */
#ifndef PDX_LOCATE_IMAGES_H
#define PDX_LOCATE_IMAGES_H

#include "locate/elf_image.h"

/* bundle may be NULL. */
struct pdx_roots pdx_images_roots(const struct pdx_images *images, const char *bundle);

/*
 * The one image of a file under its recorded name. An image that ran out of memory is never given
 * again: a fresh one replaces it. Takes over elf, even on failure.
 */
enum pdx_status pdx_images_share(struct pdx_images *images, struct pdx_elf *elf,
				 const struct pdx_elf_source *source, struct pdx_image **image,
				 struct pdx_error *err);

#endif
