/* Gives each site of a profile its place in the guest. The keys and pdx lifted both read these. */
#ifndef PDX_PROFILE_GUEST_NAMING_H
#define PDX_PROFILE_GUEST_NAMING_H

#include "lifter/lifter.h"
#include "locate/source.h"
#include "profile/profile.h"
#include "recording/selection.h"

/* What naming reads, and what else it needs to infer executions, as it can for an x86 host. */
enum {
	PDX_GUEST_NEEDS = PDX_DETAIL_SYMBOL | PDX_DETAIL_FRAMES,
	PDX_EXECUTIONS_NEED = PDX_DETAIL_EDGES | PDX_DETAIL_INSN_TEXT,
};

struct pdx_guest_request {
	struct pdx_sources *sources;
	const struct pdx_lifter *lifter; /* NULL to detect a built-in one */
	struct pdx_resolver *resolver;	 /* NULL for a saved profile */

	/* Yet to be applied, since executions follow only from all the code of a function. */
	struct pdx_conditions where;
};

/* Sets profile->guest. Finding no lifted code is no failure: diags say why, and what to do. */
enum pdx_status pdx_profile_name_guests(struct pdx_profile *profile,
					const struct pdx_guest_request *request,
					struct pdx_diagnostics *diags, struct pdx_error *err);

#endif
