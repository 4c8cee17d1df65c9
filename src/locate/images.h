/* The cache of ELF images, as the resolver sees it. Thread-safe. */
#ifndef PDX_LOCATE_IMAGES_H
#define PDX_LOCATE_IMAGES_H

#include "locate/elf_image.h"

/* bundle may be NULL. */
struct pdx_roots pdx_images_roots(const struct pdx_images *images, const char *bundle);

/* For every ELF image, shared or not. */
struct pdx_awake *pdx_images_awake(struct pdx_images *images);

/* An image in the cache. */
struct pdx_shared_image;

/*
 * The one image of a file under its recorded name, until it is given back. An image that ran out of
 * memory is never given again: a fresh one replaces it. Takes over elf, even on failure.
 */
enum pdx_status pdx_images_borrow(struct pdx_images *images, struct pdx_elf *elf,
				  const struct pdx_elf_source *source,
				  struct pdx_shared_image **shared, struct pdx_error *err);
struct pdx_image *pdx_shared_image(const struct pdx_shared_image *shared);

/* Gives back those of one capture. They stay for the next, and older ones make room for them. */
void pdx_images_give_back(struct pdx_images *images, struct pdx_shared_image *const *shared,
			  size_t count);

#endif
