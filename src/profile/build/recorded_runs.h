/*
 * The distinct runs of code that branch records show, each followed once. Private to this folder.
 * A run leads from one record's target to the next record's branch, and includes that branch.
 */
#ifndef PDX_PROFILE_BUILD_RECORDED_RUNS_H
#define PDX_PROFILE_BUILD_RECORDED_RUNS_H

#include "capture/branch_records.h"
#include "code/straight_run.h"
#include "profile/profile.h"

enum { PDX_MOST_STRETCH_RUNS = 1 << 10 };

struct pdx_recorded_run {
	struct pdx_run_key {
		struct pdx_image_address start, end, target;
		uint32_t context, event;
	} key;
	struct pdx_straight_run code; /* without its code, its size is a guess */
	struct pdx_branch_outcomes outcomes;
};

/* The branch records of one sample. */
struct pdx_stretch {
	const struct pdx_task *task; /* whose mappings explain them */
	uint64_t moment, period;
	uint32_t context, event;
	bool filtered; /* each run is then only its branch */
	struct pdx_cursor records;
};

/* The number of the run that each record of a stretch ends. */
struct pdx_run_numbers {
	size_t count;
	uint32_t items[PDX_MOST_STRETCH_RUNS];
};

struct pdx_recorded_runs {
	struct pdx_address_cache *addresses;
	struct pdx_map all; /* of struct pdx_recorded_run, by their numbers */
	struct pdx_graph graph;
	struct pdx_run_cache *cache;
};

/* For zeroed runs. These two return false if memory ran out. */
bool pdx_recorded_runs_init(struct pdx_recorded_runs *runs, struct pdx_address_cache *addresses);
bool pdx_recorded_runs_find(struct pdx_recorded_runs *runs, const struct pdx_stretch *stretch,
			    struct pdx_run_numbers *found);
void pdx_recorded_runs_fini(struct pdx_recorded_runs *runs);

#endif
