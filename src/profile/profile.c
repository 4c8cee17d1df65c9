#include "profile/profile.h"

#include "arch/bits.h"
#include "output/real.h"

double pdx_amount_share(struct pdx_amount part, struct pdx_amount whole)
{
	return whole.weight ? pdx_share(part.weight, whole.weight)
			    : pdx_share(part.count, whole.count);
}

static const char *weight_unit(const struct pdx_profile_event *event)
{
	if (event->quantity == PDX_QUANTITY_CYCLES)
		return "cycle";
	return event->quantity == PDX_QUANTITY_TIME ? "nanosecond" : "weighted sample";
}

struct pdx_basis pdx_profile_basis(const struct pdx_profile *profile)
{
	const struct pdx_entry *first = profile->entries.items;
	struct pdx_basis basis = { 0 };
	bool several = false;
	size_t traced = 0;

	pdx_vec_each (event, &profile->events) {
		several |= event->name != profile->events.items[0].name;
		traced += event->traced;
	}
	pdx_vec_each (entry, &profile->entries) {
		pdx_amount_add(&basis.total, pdx_entry_amount(entry));
		basis.weighted |= (__uint128_t)entry->weight * first->count !=
				  (__uint128_t)first->weight * entry->count;
	}
	basis.weighted &= !several;
	basis.unit = basis.weighted				? weight_unit(profile->events.items)
		     : traced && traced < profile->events.count ? "count"
								: pdx_count_unit(traced);
	return basis;
}

uint64_t pdx_profile_runs(const struct pdx_profile *profile)
{
	uint64_t runs = 0;

	pdx_vec_each (capture, &profile->captures)
		runs = pdx_saturating_add(runs, PDX_MAX(capture->runs, 1));
	return runs;
}

const char *pdx_profile_foreign_arch(const struct pdx_profile *profile)
{
	const char *arch = NULL;

	pdx_vec_each (capture, &profile->captures) {
		arch = capture->arch;
		if (!arch || !*arch || pdx_bits_of_arch(arch))
			return NULL;
	}
	return arch;
}

void pdx_profile_fini(struct pdx_profile *profile)
{
	pdx_vec_fini(&profile->captures);
	pdx_vec_fini(&profile->binaries);
	pdx_vec_fini(&profile->events);
	pdx_vec_fini(&profile->contexts);
	pdx_vec_fini(&profile->sites);
	pdx_vec_fini(&profile->frames);
	pdx_vec_fini(&profile->stacks);
	pdx_vec_fini(&profile->entries);
	pdx_vec_fini(&profile->edges);
	pdx_durations_fini(&profile->durations);
	pdx_strings_fini(&profile->strings);
	pdx_arena_fini(&profile->arena);
	*profile = (struct pdx_profile){ 0 };
}
