/* Finding a function that has no counts, and so no site in the profile. */
#ifndef PDX_ANALYSIS_ANNOTATE_UNREACHED_H
#define PDX_ANALYSIS_ANNOTATE_UNREACHED_H

#include "profile/profile.h"
#include "recording/recording.h"

/* A zeroed one is empty. */
struct pdx_unreached {
	PDX_VEC(struct pdx_site) starts;
	struct pdx_strings names;
	struct pdx_arena signatures;
};

/*
 * Adds the start of each function that pdx_site_is_called() by this name, in the ELF files that the
 * recording's processes mapped. If there are dsos, only those are searched.
 */
enum pdx_status pdx_unreached_find(struct pdx_unreached *found, struct pdx_recording *recording,
				   struct pdx_names dsos, const char *name, struct pdx_error *err);
void pdx_unreached_fini(struct pdx_unreached *found);

#endif
