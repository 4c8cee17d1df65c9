#include "profile/query/functions.h"

#include "base/out.h"

#include <inttypes.h>

/* A name in one build; under no dso, in any; or in all binaries of one base name. */
struct name {
	struct name_key {
		const char *name, *dso, *build_id;
	} key;
	const struct pdx_site *first;
	bool shared;
};

static const char *name_of(const struct pdx_site *site)
{
	return site->function ? site->function : site->symbol;
}

static struct name *meet(struct pdx_map *names, struct name_key key, const struct pdx_site *site)
{
	struct name *name = pdx_map_insert(names, &key, NULL);

	if (name && !name->first)
		name->first = site;
	return name;
}

/* NULL if memory ran out. */
static struct name *meet_by_base_name(struct pdx_map *names, struct pdx_profile *profile,
				      const struct pdx_site *site)
{
	const char *base = pdx_intern(&profile->strings, pdx_base_name(site->dso));

	return base ? meet(names, (struct name_key){ name_of(site), base, NULL }, site) : NULL;
}

enum pdx_status pdx_profile_tell_functions_apart(struct pdx_profile *profile, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_map_fini) struct pdx_map names = PDX_MAP(struct name);
	PDX_CLEANUP(pdx_map_fini) struct pdx_map bases = PDX_MAP(struct name);
	PDX_CLEANUP(pdx_out_fini) struct pdx_out text = pdx_out_to_memory();

	pdx_vec_each (site, &profile->sites) {
		struct name *name =
			meet(&names, (struct name_key){ name_of(site), site->dso, site->build_id },
			     site);
		bool moved = name && name->first->symbol_start != site->symbol_start;

		name = name ? meet(&names, (struct name_key){ .name = name_of(site) }, site) : NULL;
		if (!name)
			return pdx_fail_memory(err);
		name->shared |= moved || name->first->dso != site->dso;
		if (!site->dso)
			continue;
		if (!(name = meet_by_base_name(&bases, profile, site)))
			return pdx_fail_memory(err);
		name->shared |= name->first->dso != site->dso;
	}
	pdx_vec_each (site, &profile->sites) {
		const struct name *name =
			pdx_map_find(&names, &(struct name_key){ .name = name_of(site) });

		if (!name_of(site) || !site->dso || !name->shared)
			continue;

		const struct name *base = meet_by_base_name(&bases, profile, site);

		if (!base)
			return pdx_fail_memory(err);
		text.used = 0;
		pdx_out_printf(&text, "%s (%s+0x%" PRIx64 ")", name_of(site),
			       base->shared ? site->dso : pdx_base_name(site->dso),
			       site->symbol_start);
		if (!pdx_out_text(&text) ||
		    !(site->function = pdx_intern(&profile->strings, text.bytes)))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}
