/* Where binaries are looked for, and the cache of those that were found. */
#ifndef PDX_LOCATE_SEARCH_H
#define PDX_LOCATE_SEARCH_H

#include "base/error.h"
#include "base/text.h"

struct pdx_images; /* finds images and owns them; may be shared by threads and captures */

/* Where to look. Borrowed for the life of the cache. */
struct pdx_search {
	struct pdx_names symfs;
	const char *buildid_dir, *kallsyms, *vmlinux;
	bool debuginfod;
};

enum pdx_status pdx_images_new(struct pdx_images **images, const struct pdx_search *search,
			       struct pdx_error *err);
void pdx_images_free(struct pdx_images *images); /* accepts NULL */

/*
 * Limits the bytes of the images that are kept for later captures. Those of the capture that was
 * closed last stay in any case.
 */
void pdx_images_set_budget(struct pdx_images *images, uint64_t bytes);

/* Frees every image that no capture is using. False if there was none. */
bool pdx_images_drop_unused(struct pdx_images *images);

#endif
