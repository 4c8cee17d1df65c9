#include "pt/regions.h"

bool pdx_pt_regions_enter(struct pdx_pt_regions *regions, const struct pdx_task *task,
			  uint64_t time)
{
	bool holds = regions->task && regions->task->space == task->space &&
		     time >= regions->since &&
		     (time < regions->until || regions->until == UINT64_MAX);

	regions->task = task;
	if (holds)
		return false;
	regions->since = 0;
	regions->until = UINT64_MAX;
	regions->found = 0;
	return true;
}

enum pdx_status pdx_pt_regions_find(struct pdx_pt_regions *regions, uint64_t ip, uint64_t time,
				    const struct pdx_region **region, struct pdx_error *err)
{
	for (size_t i = PDX_MIN(regions->found, PDX_PT_CACHED_REGIONS); i--;) {
		*region = &regions->cached[i];
		if (pdx_region_holds(*region, ip, time))
			return PDX_OK;
	}

	struct pdx_region *slot = &regions->cached[regions->found % PDX_PT_CACHED_REGIONS];

	PDX_TRY(pdx_resolver_region(regions->resolver, regions->task, ip, time, slot, err));
	regions->found++;
	regions->since = PDX_MAX(regions->since, slot->since);
	regions->until = PDX_MIN(regions->until, slot->until);
	*region = slot;
	return PDX_OK;
}

enum pdx_status pdx_pt_regions_find_mapped(struct pdx_pt_regions *regions, uint64_t ip,
					   uint64_t time, const struct pdx_region **region,
					   struct pdx_error *err)
{
	uint64_t since = regions->since, until = regions->until;

	PDX_TRY(pdx_pt_regions_find(regions, ip, time, region, err));
	if (!(*region)->binary) {
		regions->since = since;
		regions->until = until;
	}
	return PDX_OK;
}
