/*
 * How often each recorded run is estimated to have run. Private to this folder.
 *
 * The records of a sample show a short stretch of the run exactly. The sample stands for its
 * period, so each part of the stretch counts period / (what the event counted in the stretch)
 * times.
 */
#ifndef PDX_PROFILE_BUILD_RUN_WEIGHTS_H
#define PDX_PROFILE_BUILD_RUN_WEIGHTS_H

#include "code/straight_run.h"
#include "profile/build/recorded_runs.h"

struct pdx_recorded_run {
	struct pdx_run_key key;
	struct pdx_straight_run code; /* without its code, its size is a guess */
	struct pdx_branch_outcomes outcomes;
};

/* What every record adds to its run, apart from the rest so that many fit the cache. */
struct pdx_run_weight {
	double times;
	uint64_t tally; /* three numbers, which one addition sums: see run_weights.c */
};

struct pdx_run_replicates {
	double times[PDX_REPLICATES];
};

/* An event whose samples have branch records. */
struct pdx_run_source {
	enum pdx_period_unit unit;
	bool filtered;
	uint64_t samples;
	uint64_t unscaled;			 /* those whose stretch does not show the event */
	uint64_t runs, impossible, without_code; /* in them all */
};

/* Set the details, and zero the rest. */
struct pdx_run_weights {
	unsigned details;
	struct pdx_graph graph;
	PDX_VEC(struct pdx_recorded_run) runs; /* by their numbers */
	PDX_VEC(struct pdx_run_weight) of_runs;
	PDX_VEC(struct pdx_run_replicates) replicates; /* likewise, under PDX_DETAIL_REPLICATES */
};

/* Follows a run through its code. False if memory ran out. */
bool pdx_run_weights_meet(struct pdx_run_weights *weights, const struct pdx_run_source *source,
			  const struct pdx_new_run *met);

/* Its runs have been met. */
void pdx_run_weights_add(struct pdx_run_weights *weights, struct pdx_run_source *source,
			 const struct pdx_stretch *stretch, const struct pdx_run_numbers *found);
void pdx_run_weights_fini(struct pdx_run_weights *weights);

#endif
