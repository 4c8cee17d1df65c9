/*
 * Saved profiles (*.pdx): the counts of one capture or many, with every key and inline chain
 * resolved, and without times or stacks. Reading one needs no binary. Errors name the file.
 */
#ifndef PDX_PROFILE_STORE_SAVED_H
#define PDX_PROFILE_STORE_SAVED_H

#include "base/diagnostics.h"
#include "base/file.h"
#include "base/out.h"
#include "base/pool.h"
#include "profile/query/query.h"

#define PDX_SAVED_SUFFIX ".pdx"

/* What is saved. Version 1 lacks the last three. */
enum {
	PDX_SAVED_DETAILS = PDX_DETAIL_SYMBOL | PDX_DETAIL_INSN | PDX_DETAIL_INSN_TEXT |
			    PDX_DETAIL_FRAMES | PDX_DETAIL_DSO | PDX_DETAIL_ADDRESS |
			    PDX_DETAIL_COMM | PDX_DETAIL_PID | PDX_DETAIL_TID | PDX_DETAIL_CPU |
			    PDX_DETAIL_EDGES | PDX_DETAIL_FUNCTION | PDX_DETAIL_WAITS,
};

/* Whether path is a regular file that starts like a saved profile. */
bool pdx_is_saved_profile(const char *path);

/* Maps and checks it, and repeats its captures' warnings. Unmap it whether or not this works. */
enum pdx_status pdx_saved_open(struct pdx_file *file, const char *path,
			       struct pdx_diagnostics *diags, struct pdx_error *err);

/*
 * Fills the query's empty profile. Counts that the query cannot tell apart are added up as they
 * are read, as profile/query/fold.h describes.
 */
enum pdx_status pdx_saved_load(const struct pdx_file *file, struct pdx_query *query,
			       struct pdx_error *err);

/* Saves the profile of one capture, which holds every detail, and the warnings among diags. */
enum pdx_status pdx_saved_write(const struct pdx_profile *profile,
				const struct pdx_diagnostics *diags, uint64_t stamp,
				struct pdx_out *out, struct pdx_error *err);

/* Fills an empty profile with all but the counts, and repeats the warnings. */
enum pdx_status pdx_saved_recall(const char *path, uint64_t *stamp, struct pdx_profile *profile,
				 struct pdx_diagnostics *diags, struct pdx_error *err);

/* The details that a merge can drop. */
enum {
	PDX_DROPPABLE_DETAILS = PDX_DETAIL_CAPTURE | PDX_DETAIL_COMM | PDX_DETAIL_PID |
				PDX_DETAIL_TID | PDX_DETAIL_CPU
};

/* Writes the sum of saved profiles: the same bytes for any order and grouping of them. */
enum pdx_status pdx_saved_merge(struct pdx_names paths, unsigned dropped,
				const struct pdx_progress *progress, struct pdx_out *out,
				struct pdx_diagnostics *diags, struct pdx_error *err);

#endif
