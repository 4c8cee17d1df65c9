/* What the resolver shares with the searches for each kind of binary. They run under its lock. */
#ifndef PDX_LOCATE_LOOKUP_H
#define PDX_LOCATE_LOOKUP_H

#include <pthread.h>

#include "base/map.h"
#include "image/kernel/kcore.h"
#include "locate/images.h"

/* Why a file that is there cannot be read, and what to do if the usual remedy would not help. */
struct pdx_obstacle {
	const char *line, *remedy;
};

/* The candidates that a search tried in vain. A zeroed trail is empty. */
struct pdx_trail {
	PDX_VEC(const char *) lines;
	const char *refusal;	      /* the first line that names another version */
	struct pdx_obstacle obstacle; /* the first; its line is NULL if there was none */
};

/* perf takes a path's build id from whichever file is there when the recording ends. */
enum pdx_claim {
	PDX_CLAIM_UNCONTESTED, /* nothing suggests that this was another file than the dso's */
	PDX_CLAIM_PROVEN,      /* the file with the dso's inode has that id */
	PDX_CLAIM_LIKELY,
	PDX_CLAIM_DENIED,
};

/* How a dso stands to the other files that had its path. A zeroed one knows of none. */
struct pdx_identity {
	enum pdx_claim claim;
	bool unchecked; /* uncontested so far, but a later record may contest it */
	struct pdx_build_id listed;
	const struct pdx_dso *namesakes; /* the latest dso at the path, if it had several files */
	uint64_t overwritten_at;	 /* older mappings had other content; 0 if there are none */
	bool overwritten;		 /* it stands for those mappings */
};

/* A binary, with what only the resolver needs of it. */
struct pdx_lookup {
	struct pdx_binary binary;
	struct pdx_resolver *resolver;
	const struct pdx_dso *dso; /* without its build id, if that is denied */
	struct pdx_identity identity;
	struct pdx_lookup *before_overwriting; /* made when it is first hit */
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
	struct pdx_disassembler *disassembler;

	pthread_mutex_t lock;
	struct pdx_arena arena;
	bool out_of_memory; /* set by whatever fails to allocate, and checked once for each call */
	PDX_VEC(struct pdx_lookup *) lookups;
	struct pdx_map by_dso, variants;
	PDX_VEC(struct pdx_image *) own_images;
	PDX_VEC(struct pdx_shared_image *) shared_images;

	/* Each is made when it is first needed. */
	struct pdx_boot *boot;
	struct pdx_look_ahead *ahead;
	struct pdx_jit_index *jit_index;
	struct pdx_poke_index *poke_index;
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

/* Adds all that another search met. */
void pdx_trail_join(struct pdx_resolver *resolver, struct pdx_trail *trail,
		    const struct pdx_trail *other);

static inline struct pdx_names pdx_trail_lines(const struct pdx_trail *trail)
{
	return (struct pdx_names){ trail->lines.items, trail->lines.count };
}

/* The directory of a bundle for a dso that no build id stands for. */
const char *pdx_packed_by_inode(struct pdx_resolver *resolver, const struct pdx_dso *dso);

/* A numbered binary for the dso, with nothing found yet. NULL if memory ran out. */
struct pdx_lookup *pdx_lookup_new(struct pdx_resolver *resolver, const struct pdx_dso *dso,
				  struct pdx_identity identity);

/*
 * One generation of a binary's code, told from the others by two numbers. If *added, it is a copy
 * of the parent, to which the caller gives an image. NULL if memory ran out.
 */
struct pdx_lookup *pdx_lookup_variant(struct pdx_lookup *parent, uint64_t first, uint64_t second,
				      bool *added);

/* Makes an obstacle the binary's problem. `remedy` serves if the obstacle has none. */
void pdx_lookup_blame(struct pdx_lookup *lookup, struct pdx_obstacle obstacle, const char *remedy);

/* Marks the binary as refused if its trail met another version, and otherwise as missing. */
void pdx_lookup_give_up(struct pdx_lookup *lookup, const char *remedy);

/* Lists a small file that keeps, in a bundle, what only the recording host could tell. */
enum pdx_status pdx_mark_evidence(const struct pdx_evidence_sink *sink, const char *name,
				  const char *text, struct pdx_error *err);

/* identity.c */

/* NULL if the file at path, on this host, is the very one that was mapped. */
const char *pdx_inode_mismatch(struct pdx_resolver *resolver, const struct pdx_dso *dso,
			       const char *path, const struct stat *file);

struct pdx_identity pdx_identity_of(struct pdx_resolver *resolver, const struct pdx_dso *dso);

/* Whether the records read so far have another file at the dso's path. */
bool pdx_has_namesake(const struct pdx_machine *machine, const struct pdx_dso *dso);

/* The one among the namesakes that is the file at path, or NULL. */
const struct pdx_dso *pdx_namesake_at(const struct pdx_identity *identity, const char *path,
				      const struct stat *file);

enum pdx_status pdx_identity_evidence(struct pdx_lookup *lookup,
				      const struct pdx_evidence_sink *sink, struct pdx_error *err);
void pdx_look_ahead_free(struct pdx_look_ahead *ahead); /* accepts NULL */

/* lookup_file.c */

/*
 * Sets elf_image to the best of the candidates, or else to a file from debuginfod.
 * Returns why that file is unverified, or NULL.
 */
const char *pdx_lookup_elf(struct pdx_lookup *lookup, const struct pdx_candidates *candidates,
			   bool may_fetch);

/* The same, with the usual candidates for the recorded path. */
const char *pdx_lookup_recorded_elf(struct pdx_lookup *lookup);

void pdx_lookup_file(struct pdx_lookup *lookup); /* PDX_DSO_FILE and PDX_DSO_VDSO */

/* Marks a verified binary as unverified, if its build id has been contested since it was found. */
void pdx_lookup_review(struct pdx_lookup *lookup);

/* lookup_kernel.c */

void pdx_lookup_kernel(struct pdx_lookup *lookup); /* the kernel, modules and kernel symbols */
enum pdx_status pdx_kernel_evidence(struct pdx_lookup *lookup, const struct pdx_evidence_sink *sink,
				    struct pdx_error *err);

/* lookup_jit.c */

void pdx_lookup_jit(struct pdx_lookup *lookup); /* PDX_DSO_ANONYMOUS */

/* Whether the process's JIT compiler names the address. Narrows the region to that answer. */
bool pdx_jit_names(struct pdx_resolver *resolver, int32_t pid, uint64_t address, uint64_t time,
		   struct pdx_region *region);

/* Narrows the region to one function of the process, and gives it that generation's binary. */
void pdx_jit_region(struct pdx_lookup *lookup, int32_t pid, uint64_t address, uint64_t time,
		    struct pdx_region *region);
enum pdx_status pdx_jit_evidence(const struct pdx_jit_files *files,
				 const struct pdx_evidence_sink *sink, struct pdx_error *err);
void pdx_jit_index_free(struct pdx_jit_index *index); /* accepts NULL */

/* container_map.c */

/*
 * The perf map that a process wrote under the pid that it has in its container; NULL if there is
 * none. dump, which may be NULL, is its jitdump file.
 */
const char *pdx_container_map(struct pdx_resolver *resolver, int32_t pid,
			      const struct pdx_dso *dump, struct pdx_trail *trail);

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
