#include "analysis/diff/query.h"

static enum pdx_status count_side(struct pdx_compared_input *side, const char *letter,
				  const char *path, const struct pdx_search *search,
				  const struct pdx_guest_search *guest,
				  struct pdx_diagnostics *diags, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_diagnostics_fini) struct pdx_diagnostics own = { 0 };
	PDX_CLEANUP(pdx_input_fini) struct pdx_input input = { 0 };
	enum pdx_status status = pdx_input_init(&input, path, search, &own, err);

	if (status == PDX_OK)
		status = pdx_input_expect_guests(&input, search, guest, err);
	if (status == PDX_OK)
		status = pdx_input_query(&input, &side->query, err);
	side->sources = input.sources;
	input.sources = NULL;
	pdx_diagnostics_append(diags, &own, letter);
	return status;
}

static enum pdx_status group_side(struct pdx_compared_input *side, struct pdx_noise *noise,
				  struct pdx_error *err)
{
	const struct pdx_profile *profile = &side->query.profile;
	const struct pdx_profile_event *first = profile->events.items;

	PDX_TRY(pdx_profile_group(profile, &side->query.grouping, &side->groups, err));
	if (!(profile->details & PDX_DETAIL_REPLICATES) || !profile->events.count ||
	    !pdx_is_estimate(first->name, first->traced))
		return PDX_OK;
	return pdx_noise_measure(noise, profile, &side->query.grouping, &side->groups, err);
}

struct build {
	const char *key; /* the build id */
	const char *dso;
};

static enum pdx_status list_builds(struct pdx_map *builds, const struct pdx_profile *profile,
				   struct pdx_error *err)
{
	pdx_vec_each (site, &profile->sites) {
		if (!site->dso || !site->build_id)
			continue;

		struct build *build = pdx_map_insert(builds, &site->build_id, NULL);

		if (!build)
			return pdx_fail_memory(err);
		build->dso = site->dso;
	}
	return PDX_OK;
}

/* Warns of the first binary that has one build in A and another in B. */
static enum pdx_status check_builds(const struct pdx_compared_input *sides,
				    struct pdx_diagnostics *diags, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_map_fini) struct pdx_map builds_a = PDX_MAP(struct build);
	PDX_CLEANUP(pdx_map_fini) struct pdx_map builds_b = PDX_MAP(struct build);

	PDX_TRY(list_builds(&builds_a, &sides[0].query.profile, err));
	PDX_TRY(list_builds(&builds_b, &sides[1].query.profile, err));
	pdx_map_each (struct build, before, &builds_a) {
		pdx_map_each (struct build, after, &builds_b) {
			if (pdx_equal(pdx_base_name(before->dso), pdx_base_name(after->dso)) &&
			    !pdx_equal(before->key, after->key)) {
				pdx_diagnose(diags, PDX_SEVERITY_WARNING, BINARY_REBUILT,
					     .subject = before->dso);
				return PDX_OK;
			}
		}
	}
	return PDX_OK;
}

static void check_events(const struct pdx_diff *diff, struct pdx_diagnostics *diags)
{
	pdx_vec_each (event, &diff->events) {
		struct pdx_diagnostic doubt = {
			.severity = PDX_SEVERITY_WARNING,
			.code = event->comparable ? PDX_DIAG_EVENTS_SPELT_APART
						  : PDX_DIAG_EVENTS_DIFFER,
			.subject = event->a.name,
			.detail = event->b.name,
		};

		if (event->a.name && event->b.name && !pdx_equal(event->a.name, event->b.name))
			pdx_diagnostics_add(diags, &doubt);
	}
}

enum pdx_status pdx_compare(struct pdx_comparison *comparison, const char *const paths[2],
			    const struct pdx_search *search,
			    const struct pdx_guest_search guests[2], const struct pdx_query *query,
			    struct pdx_diagnostics *diags, struct pdx_error *err)
{
	struct pdx_compared_input *sides = comparison->sides;

	for (size_t i = 0; i < 2; i++) {
		sides[i].query = *query;
		sides[i].query.details |= PDX_DETAIL_REPLICATES;
		PDX_TRY(count_side(&sides[i], i ? "B" : "A", paths[i], search, &guests[i], diags,
				   err));
	}

	/* A query adds the key `event` to a side in which --event matched several. */
	size_t longer = sides[1].query.grouping.keys.count > sides[0].query.grouping.keys.count;

	sides[!longer].query.grouping.keys = sides[longer].query.grouping.keys;
	for (size_t i = 0; i < 2; i++)
		PDX_TRY(group_side(&sides[i], &comparison->noise[i], err));
	PDX_TRY(pdx_diff_groups(&comparison->diff, &sides[0].groups, &sides[1].groups,
				comparison->noise, err));
	if (pdx_keys_find(&comparison->diff.keys, "address") >= 0)
		PDX_TRY(check_builds(sides, diags, err));
	check_events(&comparison->diff, diags);
	return PDX_OK;
}

void pdx_comparison_fini(struct pdx_comparison *comparison)
{
	pdx_diff_fini(&comparison->diff);
	for (size_t i = 0; i < 2; i++) {
		pdx_noise_fini(&comparison->noise[i]);
		pdx_groups_fini(&comparison->sides[i].groups);
		pdx_query_fini(&comparison->sides[i].query);
		pdx_sources_free(comparison->sides[i].sources);
	}
}
