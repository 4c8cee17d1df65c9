/* Naming addresses: their symbols, their instructions and their lines. Private to this folder. */
#ifndef PDX_PROFILE_BUILD_SITE_H
#define PDX_PROFILE_BUILD_SITE_H

#include "profile/build/counter.h"

/*
 * Gives the profile a site for each address, with all but PDX_DETAIL_INSN. The addresses of a
 * binary come together, and rise.
 */
enum pdx_status pdx_sites_name(struct pdx_profile *profile,
			       const struct pdx_image_address *addresses, size_t count,
			       const struct pdx_counter *counter, struct pdx_error *err);

/* Gives every site PDX_DETAIL_INSN. `binaries` and the disassembler are the resolver's. */
enum pdx_status pdx_sites_decode(struct pdx_profile *profile,
				 const struct pdx_binary *const *binaries,
				 struct pdx_disassembler *disassembler, unsigned threads,
				 struct pdx_error *err);

#endif
