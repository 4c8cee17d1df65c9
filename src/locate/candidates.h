/* The paths at which a file might be, in the order of the search. Nothing here opens a file. */
#ifndef PDX_LOCATE_CANDIDATES_H
#define PDX_LOCATE_CANDIDATES_H

#include "base/arena.h"
#include "base/vec.h"
#include "locate/search.h"

/* Where one capture's files are looked for. */
struct pdx_roots {
	const struct pdx_search *search;
	const char *home_cache; /* ~/.debug; NULL if there is no home */
	const char *bundle;	/* NULL if the capture is in none */
};

/* With --symfs, the analysing host's own files are not used. */
static inline bool pdx_roots_use_host(const struct pdx_roots *roots)
{
	return !roots->search->symfs.count;
}

enum pdx_origin {
	PDX_FROM_BUNDLE, /* packed for this very binary */
	PDX_FROM_USER,	 /* under --symfs, or named by an option */
	PDX_FROM_CACHE,	 /* filed under its build id */
	PDX_FROM_HOST,
};

struct pdx_candidate {
	const char *path;
	enum pdx_origin origin;
	bool alternative; /* a variant of the one before: if no file is there, users are not told */
};

/* Start with { .roots = ... }. Adding never fails, but may set out_of_memory. */
struct pdx_candidates {
	const struct pdx_roots *roots;
	PDX_VEC(struct pdx_candidate) list;
	struct pdx_arena arena;
	bool out_of_memory;
};

/* What is known of an ELF file. Any member but path may be NULL. */
struct pdx_wanted {
	const char *path;	/* as recorded */
	const char *build_id;	/* in hex */
	const char *packed;	/* its directory in a bundle */
	const char *debug_link; /* the name of its debug file */
};

PDX_PRINTF(4, 5)
void pdx_candidates_add(struct pdx_candidates *candidates, enum pdx_origin origin, bool alternative,
			const char *format, ...);

/* A recorded path under each --symfs root, or else on the host. */
void pdx_candidates_add_rooted(struct pdx_candidates *candidates, const char *path);

/* The entry `leaf` of each build-id cache. */
void pdx_candidates_add_cached(struct pdx_candidates *candidates, const struct pdx_wanted *wanted,
			       const char *leaf);

/* Every copy of a binary, and its debug files. */
void pdx_candidates_add_elf(struct pdx_candidates *candidates, const struct pdx_wanted *wanted);

/* A .dwo, .dwp or dwz file, of the binary recorded at owner. */
void pdx_candidates_add_linked(struct pdx_candidates *candidates, const struct pdx_wanted *wanted,
			       const char *owner);

void pdx_candidates_fini(struct pdx_candidates *candidates);

/* Writes "/A/B" for any spelling of A/B; ".." stops at the top. Needs strlen(path) + 2 bytes. */
void pdx_path_normalise(char *to, const char *path);

/* The names of files within a binary's directory in a bundle. */
#define PDX_PACKED_BINARY "binary"
#define PDX_PACKED_SYMBOLS "symbols"
#define PDX_PACKED_DWARF "dwarf"
#define PDX_PACKED_UNVERIFIED "unverified" /* empty: nothing tied the binary to the capture */

/* A path as part of a name in a bundle: a hash of it, then its base name. NULL without memory. */
const char *pdx_packed_name(struct pdx_arena *arena, const char *path);

#endif
