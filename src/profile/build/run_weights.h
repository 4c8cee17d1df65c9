/*
 * How often each recorded run is estimated to have run. Private to this folder.
 *
 * The records of a sample show a short stretch of the run exactly. The sample stands for its
 * period, so each part of the stretch counts period / (what the event counted in the stretch)
 * times.
 */
#ifndef PDX_PROFILE_BUILD_RUN_WEIGHTS_H
#define PDX_PROFILE_BUILD_RUN_WEIGHTS_H

#include "profile/build/recorded_runs.h"

/* What every record adds to its run, apart from the rest so that many fit the cache. */
struct pdx_run_weight {
	double times;
	uint64_t records;
	uint64_t counted; /* by its event; for cycles, a mask for those of a record */
};

struct pdx_run_replicates {
	double times[PDX_REPLICATES];
};

/* An event whose samples have branch records. */
struct pdx_run_source {
	enum pdx_period_unit unit;
	uint64_t samples;
	uint64_t unscaled; /* those whose stretch does not show the event */
};

/* Set the details, start the runs, and zero the rest. */
struct pdx_run_weights {
	unsigned details;
	struct pdx_recorded_runs runs;
	PDX_VEC(struct pdx_run_weight) of_runs;
	PDX_VEC(struct pdx_run_replicates) replicates; /* likewise, under PDX_DETAIL_REPLICATES */
};

/* False if memory ran out. */
bool pdx_run_weights_add(struct pdx_run_weights *weights, struct pdx_run_source *source,
			 const struct pdx_stretch *stretch);
void pdx_run_weights_fini(struct pdx_run_weights *weights);

#endif
