/* What the resolver shares with the searches for each kind of binary. They run under its lock. */
#ifndef PDX_LOCATE_LOOKUP_H
#define PDX_LOCATE_LOOKUP_H

#include <pthread.h>

#include "base/map.h"
#include "image/kernel/kcore.h"
#include "locate/images.h"

/* The candidates that a search tried in vain. A zeroed trail is empty. */
struct pdx_trail {
	PDX_VEC(const char *) lines;
	const char *refusal; /* the first line that names another version */
};

/* A binary, with what only the resolver needs of it. */
struct pdx_lookup {
	struct pdx_binary binary;
	struct pdx_resolver *resolver;
	const struct pdx_dso *dso;
	struct pdx_trail trail;
	const char *packed;	     /* its directory in a bundle */
	struct pdx_image *elf_image; /* NULL unless an ELF file serves it */
	const char *fetch_failure;   /* NULL unless debuginfod could not be asked */

	uint64_t bias;			 /* of the kernel or a module */
	bool uses_kallsyms;		 /* likewise */
	struct pdx_kcore_part kcore;	 /* likewise; its size is 0 if there is none */
	struct pdx_jit_files *jit_files; /* of anonymous memory */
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
	struct pdx_map by_dso, variants;
	PDX_VEC(struct pdx_image *) own_images, shared_images;

	/* Each is made when it is first needed. */
	struct pdx_boot *boot;
	struct pdx_jit_index *jit_index;
	struct pdx_poke_index *poke_index;
};

/* Where evidence goes. */
struct pdx_evidence_sink {
	pdx_evidence_fn *take;
	void *context;
};

/* lookup.c */

/* A string that lasts as long as the resolver; empty if memory ran out. */
PDX_PRINTF(2, 3)
const char *pdx_resolver_text(struct pdx_resolver *resolver, const char *format, ...);

/* Zeroed memory that lasts as long as the resolver, or NULL. */
void *pdx_resolver_allocate(struct pdx_resolver *resolver, size_t size);

/* Makes the resolver free an image. NULL, with nothing to free, if that or the image failed. */
struct pdx_image *pdx_resolver_own(struct pdx_resolver *resolver, struct pdx_image *image);

/* A path for messages, with "bundle:" in place of the directory that a bundle was unpacked in. */
const char *pdx_resolver_shown(struct pdx_resolver *resolver, const char *path);

/* Whether the bundle has a file of this name. */
bool pdx_resolver_has_packed(struct pdx_resolver *resolver, const char *name);

/* Record a candidate that was of no use, that could not be opened, or that is another version. */
void pdx_trail_add(struct pdx_resolver *resolver, struct pdx_trail *trail, const char *path,
		   const char *outcome);
void pdx_trail_fail(struct pdx_resolver *resolver, struct pdx_trail *trail,
		    const struct pdx_candidate *candidate, const struct pdx_error *err);
void pdx_trail_refuse(struct pdx_resolver *resolver, struct pdx_trail *trail, const char *path,
		      const char *why);

/* Adds the lines that the trail lacks. refusal may be NULL. */
void pdx_trail_append(struct pdx_resolver *resolver, struct pdx_trail *trail,
		      struct pdx_names lines, const char *refusal);

static inline struct pdx_names pdx_trail_lines(const struct pdx_trail *trail)
{
	return (struct pdx_names){ trail->lines.items, trail->lines.count };
}

/* A numbered binary for the dso, with nothing found yet. NULL if memory ran out. */
struct pdx_lookup *pdx_lookup_new(struct pdx_resolver *resolver, const struct pdx_dso *dso);

/*
 * One generation of a binary's code, told from the others by two numbers. If *added, it is a copy
 * of the parent, to which the caller gives an image. NULL if memory ran out.
 */
struct pdx_lookup *pdx_lookup_variant(struct pdx_lookup *parent, uint64_t first, uint64_t second,
				      bool *added);

/* Marks the binary as refused if its trail met another version, and otherwise as missing. */
void pdx_lookup_give_up(struct pdx_lookup *lookup, const char *remedy);

/* lookup_file.c */

/*
 * Sets elf_image to the best of the candidates, or else to a file from debuginfod.
 * Returns why that file is unverified, or NULL.
 */
const char *pdx_lookup_elf(struct pdx_lookup *lookup, const struct pdx_candidates *candidates,
			   bool may_fetch);

/* The same, with the usual candidates for the recorded path. */
const char *pdx_lookup_recorded_elf(struct pdx_lookup *lookup);

/* NULL if the file at path, on this host, is the very one that was mapped. */
const char *pdx_inode_mismatch(struct pdx_resolver *resolver, const struct pdx_dso *dso,
			       const char *path, const struct stat *file);

void pdx_lookup_file(struct pdx_lookup *lookup); /* PDX_DSO_FILE and PDX_DSO_VDSO */

/* lookup_kernel.c */

void pdx_lookup_kernel(struct pdx_lookup *lookup); /* the kernel, modules and kernel symbols */
enum pdx_status pdx_kernel_evidence(struct pdx_lookup *lookup, const struct pdx_evidence_sink *sink,
				    struct pdx_error *err);

/* lookup_jit.c */

void pdx_lookup_jit(struct pdx_lookup *lookup); /* PDX_DSO_ANONYMOUS */

/* Narrows the region to one function of the process, and gives it that generation's binary. */
void pdx_jit_region(struct pdx_lookup *lookup, int32_t pid, uint64_t address, uint64_t time,
		    struct pdx_region *region);
enum pdx_status pdx_jit_evidence(const struct pdx_jit_files *files,
				 const struct pdx_evidence_sink *sink, struct pdx_error *err);
void pdx_jit_index_free(struct pdx_jit_index *index); /* accepts NULL */

/* text_pokes.c */

/* Narrows the region to code that the kernel did not rewrite, or gives it a patched binary. */
void pdx_poked_region(struct pdx_lookup *lookup, uint64_t address, uint64_t time,
		      struct pdx_region *region);
void pdx_poke_index_free(struct pdx_poke_index *index); /* accepts NULL */

static inline void pdx_region_narrow(struct pdx_region *region, uint64_t start, uint64_t end,
				     uint64_t since, uint64_t until)
{
	region->start = PDX_MAX(region->start, start);
	region->end = PDX_MIN(region->end, end);
	region->since = PDX_MAX(region->since, since);
	region->until = PDX_MIN(region->until, until);
}

#endif
