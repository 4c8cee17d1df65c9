/* The regions that a walker has met in one address space, and the time for which all hold. */
#ifndef PDX_PT_REGIONS_H
#define PDX_PT_REGIONS_H

#include "locate/resolver.h"

enum { PDX_PT_CACHED_REGIONS = 32 };

/* Start with { .resolver = resolver }, then enter a task. */
struct pdx_pt_regions {
	struct pdx_resolver *resolver;
	const struct pdx_task *task;
	uint64_t since, until; /* every region found since the last forgetting holds in between */
	struct pdx_region cached[PDX_PT_CACHED_REGIONS];
	size_t found;
};

/* Returns true if it had to forget: what the caller derived from earlier regions is then void. */
bool pdx_pt_regions_enter(struct pdx_pt_regions *regions, const struct pdx_task *task,
			  uint64_t time);

/* *region lasts until the next call. Fails only with PDX_NO_MEMORY. */
enum pdx_status pdx_pt_regions_find(struct pdx_pt_regions *regions, uint64_t ip, uint64_t time,
				    const struct pdx_region **region, struct pdx_error *err);

/* The same, but that an unmapped address, which is so only for an instant, limits no time. */
enum pdx_status pdx_pt_regions_find_mapped(struct pdx_pt_regions *regions, uint64_t ip,
					   uint64_t time, const struct pdx_region **region,
					   struct pdx_error *err);

#endif
