/* What a walker could not follow, and how to tell the user. */
#ifndef PDX_PT_DAMAGE_H
#define PDX_PT_DAMAGE_H

#include "base/map.h"
#include "locate/resolver.h"
#include "pt/trace.h"

/* A zeroed one is empty. */
struct pdx_pt_damage {
	struct pdx_pt_error_counts tally;
	struct pdx_map missing;	 /* how often the flow reached each binary that has no code */
	const char *first_cause; /* of the other errors, the one earliest in the file */
	uint64_t first_offset;
	bool in_kernel_file; /* some were in kernel code that was not read from a kcore */
	bool out_of_memory;  /* `missing` is incomplete */
};

/* An error for want of code. binary is NULL where nothing was mapped. */
void pdx_pt_damage_missing_code(struct pdx_pt_damage *damage, const struct pdx_binary *binary);

/* Any other error. cause is a static string. binary is the code that was run, or NULL. */
void pdx_pt_damage_error(struct pdx_pt_damage *damage, const char *cause, uint64_t offset,
			 const struct pdx_binary *binary);

void pdx_pt_damage_add(struct pdx_pt_damage *damage, const struct pdx_pt_damage *more);

/*
 * Diagnoses the overflows, the errors, and each missing binary with its remedy. If memory has run
 * out, pdx_diagnostics_status() fails afterwards.
 */
void pdx_pt_damage_explain(const struct pdx_pt_damage *damage, struct pdx_diagnostics *diags);

void pdx_pt_damage_fini(struct pdx_pt_damage *damage);

#endif
