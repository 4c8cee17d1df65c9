/* What a profile could not name or verify: where, how much, why, and what to do about it. */
#ifndef PDX_PROFILE_QUERY_GAPS_H
#define PDX_PROFILE_QUERY_GAPS_H

#include "profile/profile.h"

struct pdx_gap {
	enum pdx_severity level; /* PDX_NOTE_LOSS only if a detail that was asked for suffers */
	uint64_t count;		 /* samples or instructions */
	const char *text;
	const char *remedy; /* or NULL */
};

/* Zeroed, there are none. */
struct pdx_gaps {
	PDX_VEC(struct pdx_gap) list; /* the gravest first, then the largest */
	struct pdx_arena arena;
};

/* For a view of these details. Gaps after the first `most` are summed up in a last one. */
enum pdx_status pdx_profile_gaps(const struct pdx_profile *profile, unsigned details, size_t most,
				 struct pdx_gaps *gaps, struct pdx_error *err);
void pdx_gaps_fini(struct pdx_gaps *gaps);

/* The same, as notes. */
enum pdx_status pdx_profile_note_gaps(const struct pdx_profile *profile, unsigned details,
				      size_t most, struct pdx_diagnostics *diags,
				      struct pdx_error *err);

/* The architecture of its captures, if they all say that it is not x86; else NULL. */
const char *pdx_profile_foreign_arch(const struct pdx_profile *profile);

#endif
