/* The ranges of each binary in which a profile's sites lie, as pprof wants them. */
#ifndef PDX_EXPORT_PPROF_MAPPINGS_H
#define PDX_EXPORT_PPROF_MAPPINGS_H

#include "profile/profile.h"
#include "recording/recording.h"

struct pdx_pprof_mapping {
	const struct pdx_site *site; /* its first, for the path and the build id */
	uint64_t start, limit, file_offset;
	uint64_t count;
	bool has_lines;
};

struct pdx_pprof_mappings {
	PDX_VEC(struct pdx_pprof_mapping) list;
	PDX_VEC(uint32_t) of_site; /* 1 + an index into the list; 0 if nothing was mapped */
	size_t main;		   /* the busiest program, which pprof expects to come first */
};

/* Fills zeroed mappings, which borrow from the profile. */
enum pdx_status pdx_pprof_mappings_find(struct pdx_pprof_mappings *mappings,
					const struct pdx_profile *profile,
					struct pdx_resolver *resolver, struct pdx_error *err);
void pdx_pprof_mappings_fini(struct pdx_pprof_mappings *mappings);

#endif
