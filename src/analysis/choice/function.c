#include "analysis/choice/function.h"

#include <fnmatch.h>

#include "base/out.h"
#include "output/short_names.h"
#include "profile/query/functions.h"

enum { MOST_LISTED = 6 };

/* Only the names with the best fit are candidates. */
enum fit { NO_FIT, FITS_SIGNATURE, FITS_IN_OTHER_CASE, FITS, FITS_UNQUALIFIED, IS_NAME };

struct candidate {
	const char *key; /* its name */
	const char *brief;
	uint64_t weight;
};

struct contest {
	const char *pattern;
	enum fit best;
	struct pdx_map candidates;
	struct pdx_arena briefs;
};

static void contest_fini(struct contest *contest)
{
	pdx_map_fini(&contest->candidates);
	pdx_arena_fini(&contest->briefs);
}

static bool fits(const char *name, const char *pattern)
{
	return strstr(name, pattern) || fnmatch(pattern, name, 0) == 0 ||
	       pdx_name_fits(name, pattern);
}

static enum fit fit_of(const struct pdx_site *site, const char *name, const char *pattern)
{
	if (pdx_site_is_called(site, pattern))
		return IS_NAME;
	if (pdx_ends_with(name, pattern) && strlen(name) > strlen(pattern) &&
	    strchr(":.", name[strlen(name) - strlen(pattern) - 1]))
		return FITS_UNQUALIFIED;
	if (fits(name, pattern))
		return FITS;
	if (strcasestr(name, pattern) || fnmatch(pattern, name, FNM_CASEFOLD) == 0)
		return FITS_IN_OTHER_CASE;
	return site->function && strchr(pattern, '(') && fits(site->function, pattern)
		       ? FITS_SIGNATURE
		       : NO_FIT;
}

/* False if memory ran out. */
static bool enter(struct contest *contest, const struct pdx_site *site, uint64_t weight)
{
	const char *name = site->symbol ? site->symbol : site->function;
	enum fit fit = name ? fit_of(site, name, contest->pattern) : NO_FIT;

	if (fit == NO_FIT || fit < contest->best)
		return true;
	if (fit > contest->best) {
		pdx_map_fini(&contest->candidates);
		contest->candidates = PDX_MAP(struct candidate);
		contest->best = fit;
	}

	struct candidate *candidate = pdx_map_insert(
		&contest->candidates, fit == FITS_SIGNATURE ? &site->function : &name, NULL);

	if (candidate)
		candidate->weight = pdx_saturating_add(candidate->weight, weight);
	return candidate;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return a->weight != b->weight ? PDX_COMPARE(b->weight, a->weight) : strcmp(a->key, b->key);
}

/* The pattern may be one of the names as a list of them all has it. This spoils the map. */
static enum pdx_status choose_among(struct contest *contest, const char **name,
				    struct pdx_error *err)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out list = pdx_out_to_memory();
	PDX_CLEANUP(pdx_name_places_fini) struct pdx_name_places places = { 0 };
	struct candidate *all = pdx_map_at(&contest->candidates, 0);
	size_t count = contest->candidates.count;

	qsort(all, count, sizeof(*all), compare_candidates);
	for (size_t i = 0; i < count; i++) {
		all[i].brief = all[i].key;
		if (!pdx_vec_push(&places.list, &all[i].brief))
			return pdx_fail_memory(err);
	}
	PDX_TRY(pdx_shorten_names(&places, PDX_USUAL_NAME_WIDTH, &contest->briefs, err));
	for (size_t i = 0; i < count; i++) {
		if (count == 1 || pdx_equal(all[i].brief, contest->pattern)) {
			*name = all[i].key;
			return PDX_OK;
		}
		if (i < MOST_LISTED)
			pdx_out_printf(&list, "%s%.120s", i ? ", " : "", all[i].brief);
	}
	if (!pdx_out_text(&list))
		return pdx_fail_memory(err);
	return pdx_fail(err, PDX_NOT_FOUND, "%.100s fits %zu functions; name one: %s%s",
			contest->pattern, count, list.bytes, count > MOST_LISTED ? ", ..." : "");
}

enum pdx_status pdx_choose_function(const struct pdx_profile *profile, const char *pattern,
				    bool callers, const char **name, struct pdx_diagnostics *diags,
				    struct pdx_error *err)
{
	PDX_CLEANUP(contest_fini)
	struct contest contest = { .pattern = pattern, .candidates = PDX_MAP(struct candidate) };

	*name = NULL;
	pdx_vec_each (entry, &profile->entries)
		if (!enter(&contest, &profile->sites.items[entry->site], entry->weight))
			return pdx_fail_memory(err);
	for (size_t i = 0; callers && i < profile->stacks.count; i++)
		if (!enter(&contest, &profile->sites.items[profile->stacks.items[i].site], 0))
			return pdx_fail_memory(err);
	/* A whole name never stands for another function, even if the view has nothing of it. */
	if (contest.best == NO_FIT || contest.best == IS_NAME)
		return PDX_OK;
	PDX_TRY(choose_among(&contest, name, err));
	pdx_diagnose(diags, PDX_SEVERITY_INFO, FUNCTION_CHOSEN, .subject = *name,
		     .detail = pattern);
	return PDX_OK;
}
