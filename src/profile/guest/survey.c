#include "profile/guest/survey.h"

static enum pdx_status list_files(struct pdx_survey *survey, struct pdx_error *err)
{
	const struct pdx_profile *profile = survey->profile;

	for (size_t i = 0; i < profile->sites.count; i++) {
		const struct pdx_site *site = &profile->sites.items[i];

		for (uint32_t j = 0; survey->site_counts[i] && j < site->frame_count; j++) {
			const char *path = profile->frames.items[site->first_frame + j].file;

			if (!path)
				continue;

			struct pdx_surveyed_file *file =
				pdx_map_insert(&survey->files, &path, NULL);

			if (!file)
				return pdx_fail_memory(err);
			if (!file->source)
				PDX_TRY(pdx_sources_find_of(
					survey->sources,
					pdx_resolver_binary_at(survey->resolver, site->binary),
					path, &file->source, err));
			file->count = pdx_saturating_add(file->count, survey->site_counts[i]);
			file->site = site;
		}
	}
	return PDX_OK;
}

static bool has_usual_name(const struct pdx_lifter *lifter, const struct pdx_surveyed_file *file)
{
	return pdx_pattern_match_name(&lifter->files, pdx_base_name(file->key));
}

static bool is_generated(const struct pdx_lifter *lifter, const struct pdx_surveyed_file *file)
{
	if (file->source->found_at)
		return pdx_shard_fits(lifter, file->key, file->source->text);
	return has_usual_name(lifter, file);
}

/* How much of the profile is in files that fit a lifter. by_name only breaks ties. */
struct score {
	uint64_t by_contents, by_name;
};

static struct score score_lifter(const struct pdx_survey *survey, const struct pdx_lifter *lifter)
{
	struct score score = { 0 };

	pdx_map_each (struct pdx_surveyed_file, file, &survey->files) {
		if (!is_generated(lifter, file))
			continue;
		if (file->source->found_at)
			score.by_contents = pdx_saturating_add(score.by_contents, file->count);
		if (has_usual_name(lifter, file))
			score.by_name = pdx_saturating_add(score.by_name, file->count);
	}
	return score;
}

static enum pdx_status detect(struct pdx_survey *survey, struct pdx_error *err)
{
	struct score best = { 0 };
	size_t best_index = 0;

	for (size_t i = 0; survey->files.count && i < PDX_BUILT_IN_LIFTERS; i++) {
		struct pdx_lifter *lifter;

		PDX_TRY(pdx_lifter_built_in_shapes(&lifter, i, err));

		struct score score = score_lifter(survey, lifter);
		enum pdx_status status = pdx_lifter_status(lifter, err);

		pdx_lifter_free(lifter);
		PDX_TRY(status);
		if (score.by_contents > best.by_contents ||
		    (score.by_contents == best.by_contents && score.by_name > best.by_name)) {
			best = score;
			best_index = i;
		}
	}
	if (best.by_contents || best.by_name)
		PDX_TRY(pdx_lifter_built_in(&survey->detected, best_index, err));
	survey->lifter = survey->detected;
	return PDX_OK;
}

enum pdx_status pdx_survey_take(struct pdx_survey *survey, struct pdx_error *err)
{
	survey->files = PDX_MAP(struct pdx_surveyed_file);
	PDX_TRY(list_files(survey, err));
	if (!survey->lifter)
		PDX_TRY(detect(survey, err));
	pdx_map_each (struct pdx_surveyed_file, file, &survey->files) {
		file->generated = survey->lifter && is_generated(survey->lifter, file);
		survey->any_generated |= file->generated;
		if (!file->generated || !file->source->found_at)
			continue;
		survey->recognised = true;
		if (!pdx_shard_init(&file->shard, survey->lifter, file->source->text))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}

void pdx_survey_fini(struct pdx_survey *survey)
{
	pdx_map_each (struct pdx_surveyed_file, file, &survey->files)
		pdx_shard_fini(&file->shard);
	pdx_map_fini(&survey->files);
	pdx_lifter_free(survey->detected);
}
