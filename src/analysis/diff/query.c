#include "analysis/diff/query.h"

static enum pdx_status count_file(struct pdx_compared_file *file, const char *label,
				  const struct pdx_search *search,
				  const struct pdx_guest_search *guest,
				  struct pdx_diagnostics *diags, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_diagnostics_fini) struct pdx_diagnostics own = { 0 };
	PDX_CLEANUP(pdx_input_fini) struct pdx_input input = { 0 };
	enum pdx_status status = pdx_input_init(&input, file->path, search, &own, err);

	if (status == PDX_OK)
		status = pdx_input_expect_guests(&input, search, guest, err);
	if (status == PDX_OK)
		status = pdx_input_query(&input, &file->query, err);
	file->sources = input.sources;
	input.sources = NULL;
	pdx_diagnostics_append(diags, &own, label);
	return status;
}

static enum pdx_status count_side(struct pdx_compared_side *side, size_t index,
				  const struct pdx_comparison_request *request,
				  struct pdx_diagnostics *diags, struct pdx_error *err)
{
	struct pdx_names paths = request->paths[index];

	if (!pdx_vec_reserve(&side->files, paths.count))
		return pdx_fail_memory(err);
	for (size_t i = 0; i < paths.count; i++) {
		struct pdx_compared_file *file = &side->files.items[side->files.count++];

		*file = (struct pdx_compared_file){ .path = paths.items[i],
						    .query = *request->query };
		file->query.details |= PDX_DETAIL_REPLICATES | PDX_DETAIL_CAPTURE;
		PDX_TRY(count_file(file,
				   paths.count > 1 ? file->path
				   : index	   ? "B"
						   : "A",
				   request->search, &request->guests[index], diags, err));
	}
	return PDX_OK;
}

static enum pdx_status measure_estimate(const struct pdx_compared_file *file,
					struct pdx_noise *noise, struct pdx_error *err)
{
	const struct pdx_profile *profile = &file->query.profile;
	const struct pdx_profile_event *first = profile->events.items;

	if (!(profile->details & PDX_DETAIL_REPLICATES) || !profile->events.count ||
	    !pdx_is_estimate(first->name, first->traced))
		return PDX_OK;
	return pdx_noise_measure(noise, profile, &file->query.grouping, &file->groups, err);
}

static enum pdx_status group_side(struct pdx_compared_side *side, const struct pdx_keys *keys,
				  struct pdx_diff_input *input, struct pdx_error *err)
{
	bool several = side->files.count > 1;

	pdx_vec_each (file, &side->files) {
		file->query.grouping.keys = *keys;
		PDX_TRY(pdx_profile_group(&file->query.profile, &file->query.grouping,
					  &file->groups, err));
		PDX_TRY(several ? pdx_error_in_file(pdx_groups_add(&side->sum, &file->groups, err),
						    file->path, err)
				: measure_estimate(file, &input->noise, err));
	}
	input->groups = several ? &side->sum : &side->files.items->groups;
	/* Each row is then of one run. */
	if (pdx_keys_find(keys, "capture") >= 0)
		return PDX_OK;
	PDX_TRY(pdx_runs_init(&input->runs, input->groups, err));
	pdx_vec_each (file, &side->files)
		PDX_TRY(pdx_runs_add(&input->runs, &file->query.profile, &file->query.grouping,
				     err));
	return PDX_OK;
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
static enum pdx_status check_builds(const struct pdx_compared_side *sides,
				    struct pdx_diagnostics *diags, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_map_fini) struct pdx_map builds_a = PDX_MAP(struct build);
	PDX_CLEANUP(pdx_map_fini) struct pdx_map builds_b = PDX_MAP(struct build);

	for (size_t i = 0; i < 2; i++)
		pdx_vec_each (file, &sides[i].files)
			PDX_TRY(list_builds(i ? &builds_b : &builds_a, &file->query.profile, err));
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

enum pdx_status pdx_compare(struct pdx_comparison *comparison,
			    const struct pdx_comparison_request *request,
			    struct pdx_diagnostics *diags, struct pdx_error *err)
{
	struct pdx_compared_side *sides = comparison->sides;
	struct pdx_keys keys = { 0 };

	for (size_t i = 0; i < 2; i++) {
		PDX_TRY(count_side(&sides[i], i, request, diags, err));
		/* A query adds the key `event` where --event matched several. */
		pdx_vec_each (file, &sides[i].files)
			if (file->query.grouping.keys.count > keys.count)
				keys = file->query.grouping.keys;
	}
	for (size_t i = 0; i < 2; i++)
		PDX_TRY(group_side(&sides[i], &keys, &comparison->inputs[i], err));
	PDX_TRY(pdx_diff_groups(&comparison->diff, comparison->inputs, request->only_shares, err));
	if (pdx_keys_find(&keys, "address") >= 0)
		PDX_TRY(check_builds(sides, diags, err));
	check_events(&comparison->diff, diags);
	return PDX_OK;
}

void pdx_comparison_fini(struct pdx_comparison *comparison)
{
	pdx_diff_fini(&comparison->diff);
	for (size_t i = 0; i < 2; i++) {
		struct pdx_compared_side *side = &comparison->sides[i];

		pdx_noise_fini(&comparison->inputs[i].noise);
		pdx_runs_fini(&comparison->inputs[i].runs);
		pdx_groups_fini(&side->sum);
		pdx_vec_each (file, &side->files) {
			pdx_groups_fini(&file->groups);
			pdx_query_fini(&file->query);
			pdx_sources_free(file->sources);
		}
		pdx_vec_fini(&side->files);
	}
}
