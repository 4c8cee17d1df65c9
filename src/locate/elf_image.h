/* The image of an ELF file, which finds its own debug files. */
#ifndef PDX_LOCATE_ELF_IMAGE_H
#define PDX_LOCATE_ELF_IMAGE_H

#include "image/elf/file.h"
#include "image/image_kind.h"
#include "locate/awake.h"
#include "locate/candidates.h"
#include "locate/resolver.h"

/* Where an image came from. found_at is NULL if the file is only in memory. */
struct pdx_elf_source {
	const struct pdx_roots *roots;
	const char *recorded_path, *found_at;
	const char *packed;	 /* its directory in a bundle */
	struct pdx_awake *awake; /* may be NULL */
};

/* Takes over elf, even on failure, and copies source, though not the strings of its roots. */
enum pdx_status pdx_elf_image_new(struct pdx_image **image, struct pdx_elf *elf,
				  const struct pdx_elf_source *source, struct pdx_error *err);

/* About the bytes that it has mapped and allocated. */
size_t pdx_elf_image_footprint(struct pdx_image *image);

/*
 * Whether it or a debug file has a full symbol table, or Go's table names all its code. If not,
 * *tried says where no symbol table was found.
 */
bool pdx_elf_image_has_symbols(struct pdx_image *image, struct pdx_names *tried);

/*
 * After that: NULL, or a clause that names a debug file that is there, and what is wrong with it.
 */
const char *pdx_elf_image_unreadable_debug_file(struct pdx_image *image);

/* Where the full symbol table puts a symbol of any type. */
bool pdx_elf_image_address_of(struct pdx_image *image, const char *name, uint64_t *address);

/* Where evidence goes. */
struct pdx_evidence_sink {
	pdx_evidence_fn *take;
	void *context;
};

/* As pdx_resolver_evidence(), for the directory `packed`. */
enum pdx_status pdx_elf_image_evidence(struct pdx_image *image, const char *packed,
				       const struct pdx_evidence_sink *sink, struct pdx_error *err);

#endif
