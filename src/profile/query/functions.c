#include "profile/query/functions.h"

#include "base/out.h"

#include <inttypes.h>

/* A name in one build; or, under no dso, in any. */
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

enum pdx_status pdx_profile_tell_functions_apart(struct pdx_profile *profile, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_map_fini) struct pdx_map names = PDX_MAP(struct name);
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
	}
	pdx_vec_each (site, &profile->sites) {
		const struct name *name =
			pdx_map_find(&names, &(struct name_key){ .name = name_of(site) });

		if (!name_of(site) || !site->dso || !name->shared)
			continue;
		text.used = 0;
		pdx_out_printf(&text, "%s (%s+0x%" PRIx64 ")", name_of(site),
			       pdx_base_name(site->dso), site->symbol_start);
		if (!pdx_out_text(&text) ||
		    !(site->function = pdx_intern(&profile->strings, text.bytes)))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}
