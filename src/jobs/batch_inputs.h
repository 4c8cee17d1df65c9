/* Finding the captures of a batch, naming their saved profiles, and dealing them out to shards. */
#ifndef PDX_JOBS_BATCH_INPUTS_H
#define PDX_JOBS_BATCH_INPUTS_H

#include "base/diagnostics.h"
#include "base/text.h"

struct pdx_batch_input {
	const char *name;    /* its path as given or found, which becomes the capture key */
	const char *archive; /* the tarball that perf archive left beside it, or NULL */
	const char *profile; /* a file name, made from its absolute path */
	int error;	     /* the errno of a directory that could not be searched */
};

/* Zeroed, the list is empty. */
struct pdx_batch_inputs {
	PDX_VEC(struct pdx_batch_input) list; /* sorted by name; no file is in it twice */
	struct pdx_arena arena;
};

/*
 * Takes each file as it is, and searches each directory for captures, perf directories and
 * bundles. Notes tell what was passed over.
 */
enum pdx_status pdx_batch_inputs_find(struct pdx_batch_inputs *inputs, struct pdx_names paths,
				      struct pdx_diagnostics *diags, struct pdx_error *err);

/* Keeps one of `count` parts. Which part has an input depends on nothing but its name. */
void pdx_batch_inputs_shard(struct pdx_batch_inputs *inputs, uint64_t index, uint64_t count);

/* Folds in the input's name, and the sizes and times of its files. Also adds up those sizes. */
enum pdx_status pdx_batch_input_stamp(const struct pdx_batch_input *input, uint64_t *stamp,
				      uint64_t *size, struct pdx_error *err);

/* Folds a text into a stamp, alike in every release. */
uint64_t pdx_stamp_text(uint64_t stamp, const char *text);

void pdx_batch_inputs_fini(struct pdx_batch_inputs *inputs);

#endif
