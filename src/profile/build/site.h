/* Naming one address: its symbol, its instruction and its lines. Private to this folder. */
#ifndef PDX_PROFILE_BUILD_SITE_H
#define PDX_PROFILE_BUILD_SITE_H

#include "profile/build/counter.h"

/* Start with the first two members. It is quickest when given addresses in rising order. */
struct pdx_site_namer {
	struct pdx_profile *profile;
	unsigned details;

	/* What the last site had, to spare interning it again. */
	const struct pdx_binary *binary;
	const char *dso, *build_id;
	const char *symbol_name, *symbol, *function;

	uint64_t swept_from, swept_to; /* a function, and the start of an instruction in it */
};

/* Appends a site to the profile, with all but PDX_DETAIL_INSN. binary is NULL where nothing was
 * mapped. */
enum pdx_status pdx_site_add(struct pdx_site_namer *namer, const struct pdx_binary *binary,
			     struct pdx_image_address at, struct pdx_error *err);

/* Gives every site PDX_DETAIL_INSN. `binaries` are the resolver's. */
enum pdx_status pdx_sites_decode(struct pdx_profile *profile,
				 const struct pdx_binary *const *binaries, unsigned threads,
				 struct pdx_error *err);

#endif
