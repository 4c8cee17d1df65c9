/* What each kind of image implements. Its struct begins with a struct pdx_image. */
#ifndef PDX_IMAGE_IMAGE_KIND_H
#define PDX_IMAGE_IMAGE_KIND_H

#include <stdatomic.h>

#include "image/image.h"

/* As in image.h. Any but free may be NULL, if the kind never has an answer. */
struct pdx_image_kind {
	const uint8_t *(*code)(struct pdx_image *image, uint64_t address, size_t *size);
	bool (*symbol)(struct pdx_image *image, uint64_t address, struct pdx_symbol *symbol);
	bool (*unwind_extent)(struct pdx_image *image, uint64_t address, struct pdx_extent *extent);
	size_t (*frames)(struct pdx_image *image, uint64_t address, struct pdx_frame *frames);
	void (*expect_frames)(struct pdx_image *image, const uint64_t *addresses, size_t count,
			      unsigned threads);
	const char *(*debug_problem)(struct pdx_image *image);
	const char *(*debug_path)(struct pdx_image *image);
	void (*free)(struct pdx_image *image);
};

struct pdx_image {
	const struct pdx_image_kind *kind;
	const struct pdx_elf *elf; /* or NULL */
	unsigned bits;
	atomic_bool out_of_memory; /* some answer was incomplete for that reason; never cleared */
};

void pdx_image_free(struct pdx_image *image); /* accepts NULL */

#endif
