/* What a profile knows of the guest program that lifted code implements. It is plain data. */
#ifndef PDX_PROFILE_GUEST_PLACE_H
#define PDX_PROFILE_GUEST_PLACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where a host instruction lies in the guest. Texts are interned in the profile. */
struct pdx_guest_place {
	/* The values of the keys: NULL if unknown, and "none" where there is no such thing. */
	const char *address, *mnemonic, *kind, *function;

	bool lifted; /* else nothing below is set */
	bool has_address;
	uint32_t depth;		 /* of its frame in the site's inline chain */
	const char *instruction; /* with its operands; or NULL */
	const char *entry_part;	 /* NULL unless it is in "(function entry/block)" */
	const char *shard;	 /* the base name of the generated source */
	const char *helper;	 /* the function that was inlined there; or NULL */

	/* The place into which the compiler inlined this one's function; or NULL. */
	const struct pdx_guest_place *outer;
};

/* A guest instruction that ran, by a trace or an estimate. It need not have any host code. */
struct pdx_guest_executions {
	const struct pdx_guest_place *place;
	uint32_t site; /* one of those of its function */
	uint64_t count;
};

struct pdx_guest_code {
	const char *lifter, *architecture; /* NULL if no preset fits */
	const char *helper_file;	   /* the first that the preset names; or NULL */
	bool recognised;		   /* some source that ran is in the preset's shape */
	bool by_block;			   /* the sources have no instruction comments */
	bool overlays;			   /* functions may share addresses */

	const struct pdx_guest_place **places; /* one for each site */
	const struct pdx_guest_executions *executions;
	size_t execution_count;
};

#endif
