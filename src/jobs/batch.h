/* Saving the profiles of many captures in parallel. One capture's failure stops no other. */
#ifndef PDX_JOBS_BATCH_H
#define PDX_JOBS_BATCH_H

#include "jobs/batch_inputs.h"
#include "profile/query/query.h"

enum pdx_batch_outcome { PDX_BATCH_SAVED, PDX_BATCH_CURRENT, PDX_BATCH_FAILED };

struct pdx_batch_result {
	size_t index; /* among the inputs */
	enum pdx_batch_outcome outcome;
	const char *path; /* of the saved profile */
	const struct pdx_diagnostics *diags;
	const struct pdx_error *error; /* of a failure */
};

struct pdx_batch {
	const struct pdx_batch_inputs *inputs;
	const char *directory; /* created if need be */
	struct pdx_images *images;
	const struct pdx_filter *filter;
	enum pdx_pt_engine engine;
	unsigned threads;

	/*
	 * A saved profile is kept if its capture is unchanged, it was made with this stamp, and no
	 * binary that it lacked has turned up.
	 */
	uint64_t stamp;
	bool force;  /* keep none */
	bool strict; /* a partial result is a failure */

	/* Called for each input, by one thread at a time. The result lasts until it returns. */
	void (*finished)(void *context, const struct pdx_batch_result *result);
	void *context;
};

enum pdx_status pdx_batch_run(const struct pdx_batch *batch, struct pdx_error *err);

#endif
