#include "profile/query/functions.h"

#include "base/out.h"
#include "profile/query/keys.h"

#include <inttypes.h>
#include <stdio.h>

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

static bool repeats_previous(const struct pdx_profile *profile, const struct pdx_site *site)
{
	return site > profile->sites.items && name_of(site) == name_of(site - 1) &&
	       site->symbol_start == site[-1].symbol_start && site->dso == site[-1].dso &&
	       site->build_id == site[-1].build_id;
}

enum pdx_status pdx_profile_tell_functions_apart(struct pdx_profile *profile, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_map_fini) struct pdx_map names = PDX_MAP(struct name);
	PDX_CLEANUP(pdx_map_fini) struct pdx_map bases = PDX_MAP(struct name);
	PDX_CLEANUP(pdx_out_fini) struct pdx_out text = pdx_out_to_memory();

	pdx_vec_each (site, &profile->sites) {
		if (repeats_previous(profile, site))
			continue;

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
		if (site->symbol)
			pdx_out_printf(&text, "%s (%s+0x%" PRIx64 ")", name_of(site),
				       base->shared ? site->dso : pdx_base_name(site->dso),
				       site->symbol_start);
		else /* its name starts with the base name */
			pdx_out_printf(&text, "%.*s%s", (int)(pdx_base_name(site->dso) - site->dso),
				       site->dso, site->function);
		if (!pdx_out_text(&text) ||
		    !(site->function = pdx_intern(&profile->strings, text.bytes)))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}

/* Removes an ending from a text, if it has it. */
static bool cut(struct pdx_span *text, const char *ending)
{
	size_t length = strlen(ending);
	bool ends = pdx_span_length(*text) >= length && !memcmp(text->end - length, ending, length);

	text->end -= ends ? length : 0;
	return ends;
}

/* Removes the "DSO+0xSTART" of the site's function. */
static bool cut_start(struct pdx_span *text, const struct pdx_site *site)
{
	char start[sizeof("+0x0123456789abcdef")];

	snprintf(start, sizeof(start), "+0x%" PRIx64, site->symbol_start);
	return cut(text, start) && (cut(text, site->dso) || cut(text, pdx_base_name(site->dso)));
}

static struct pdx_span whole(const char *text)
{
	return (struct pdx_span){ text, text + strlen(text) };
}

static struct pdx_span without_suffix(const char *name, const struct pdx_site *site)
{
	struct pdx_span rest = whole(name);

	return cut(&rest, ")") && cut_start(&rest, site) && cut(&rest, " (") ? rest : whole(name);
}

bool pdx_site_is_called(const struct pdx_site *site, const char *name)
{
	if (!site->symbol && pdx_equal(name, pdx_unknown_cell().text))
		return true;
	if (!name_of(site) || !site->dso)
		return name_of(site) && pdx_equal(name, name_of(site));

	struct pdx_span rest = whole(name), bare = without_suffix(name, site);

	if (site->has_address && strstr(name, "+0x") && cut_start(&rest, site) &&
	    !pdx_span_length(rest))
		return true;
	return pdx_spans_equal(bare, without_suffix(name_of(site), site)) ||
	       (site->symbol && pdx_spans_equal(bare, whole(site->symbol)));
}
