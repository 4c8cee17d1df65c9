/* What the resolver shares with the searches for each kind of binary. They run under its lock. */
#ifndef PDX_IMAGE_LOOKUP_H
#define PDX_IMAGE_LOOKUP_H

#include <pthread.h>

#include "base/map.h"
#include "image/images.h"

/* A binary, with what only the resolver needs of it. */
struct pdx_lookup {
	struct pdx_binary binary;
	struct pdx_resolver *resolver;
	const struct pdx_dso *dso;
	PDX_VEC(const char *) tried;
	const char *refusal;	     /* the first line of tried that names another version */
	const char *packed;	     /* its directory in a bundle */
	struct pdx_image *elf_image; /* NULL unless an ELF file serves it */
};

struct pdx_resolver {
	struct pdx_images *images;
	struct pdx_roots roots;
	const struct pdx_capture_info *capture;
	const struct pdx_machine *machine;

	pthread_mutex_t lock;
	struct pdx_arena arena;
	bool out_of_memory; /* set by whatever fails to allocate, and checked once for each call */
	PDX_VEC(struct pdx_lookup *) lookups;
	struct pdx_map by_dso;
	PDX_VEC(struct pdx_image *) own_images;
};

/* A string that lasts as long as the resolver; empty if memory ran out. */
PDX_PRINTF(2, 3) const char *pdx_lookup_text(struct pdx_lookup *lookup, const char *format, ...);

/* Records a place that did not help. outcome may be NULL, to say nothing. */
void pdx_lookup_tried(struct pdx_lookup *lookup, const char *place, const char *outcome);

/* Records a place that holds another version. */
void pdx_lookup_refuse(struct pdx_lookup *lookup, const char *place, const char *why);

/* Makes the resolver free an image. If that fails, frees it now and returns NULL. */
struct pdx_image *pdx_lookup_own(struct pdx_lookup *lookup, struct pdx_image *image);

/* Searches for the ELF file of a PDX_DSO_FILE or PDX_DSO_VDSO. */
void pdx_lookup_file(struct pdx_lookup *lookup);

#endif
