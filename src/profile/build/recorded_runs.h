/*
 * The distinct runs of code that branch records show, each with a number. Private to this folder.
 * A run leads from one record's target to the next record's branch, and includes that branch.
 */
#ifndef PDX_PROFILE_BUILD_RECORDED_RUNS_H
#define PDX_PROFILE_BUILD_RECORDED_RUNS_H

#include "capture/branch_records.h"
#include "profile/profile.h"

struct pdx_run_key {
	struct pdx_image_address start, end, target;
	uint32_t context, event;
};

struct pdx_run_addresses {
	uint64_t start, end, target; /* as recorded */
};

/* A run that is met for the first time, and takes the next number. */
struct pdx_new_run {
	struct pdx_run_key key;
	struct pdx_run_addresses ips;
	struct pdx_region region; /* of its start */
};

/* The branch records of one sample. */
struct pdx_stretch {
	const struct pdx_task *task; /* whose mappings explain them */
	uint64_t moment, period;
	uint32_t context, event;
	bool filtered; /* each run is then only its branch */
	struct pdx_cursor records;
	uint32_t first_run, run_count; /* among the numbers, once they are found */
};

/* For some stretches, the number of the run that each record ends. */
struct pdx_run_numbers {
	PDX_VEC(uint32_t) numbers;
	PDX_VEC(struct pdx_new_run) new_runs;
};

struct pdx_recorded_runs {
	struct pdx_address_cache *addresses;
	struct pdx_map keys; /* by their numbers */
	struct pdx_run_cache *cache;
};

/* For zeroed runs. These two return false if memory ran out. */
bool pdx_recorded_runs_init(struct pdx_recorded_runs *runs, struct pdx_address_cache *addresses);
bool pdx_recorded_runs_find(struct pdx_recorded_runs *runs, struct pdx_stretch *stretch,
			    struct pdx_run_numbers *found);
void pdx_recorded_runs_fini(struct pdx_recorded_runs *runs);

#endif
