#include "profile/guest/explain.h"

#include "output/real.h"

enum {
	NOTABLE_PERCENT = 2,
	MISFIT_PERCENT = 25,
	MOST_STUB_LINES = 32, /* in a file that only hands a guest function to the runtime */
};

static void add_if(bool met, uint64_t *sum, uint64_t count)
{
	*sum = pdx_saturating_add(*sum, met ? count : 0);
}

void pdx_guest_problems_add_lifted(struct pdx_guest_problems *problems,
				   const struct pdx_attribution *attribution, uint64_t count)
{
	const struct pdx_guest_location *location = &attribution->location;
	bool instruction = location->kind == PDX_GUEST_INSTRUCTION;

	problems->lifted = pdx_saturating_add(problems->lifted, count);
	add_if(location->kind == PDX_GUEST_PAST_END && attribution->file->source->found_at,
	       &problems->past_end, count);
	add_if(location->kind == PDX_GUEST_ENTRY && location->part == PDX_ENTRY_NO_COMMENT,
	       &problems->without_comment, count);
	add_if(location->miscounted, &problems->miscounted, count);
	add_if(instruction && !location->has_address, &problems->without_address, count);
	add_if(instruction && !pdx_span_length(location->mnemonic), &problems->without_mnemonic,
	       count);
	add_if(attribution->inlined, &problems->inlined, count);
}

void pdx_guest_problems_add_runtime(struct pdx_guest_problems *problems,
				    const struct pdx_site *site, uint64_t count)
{
	bool stub = site->symbol && pdx_ends_with(site->symbol, "@plt");

	problems->runtime = pdx_saturating_add(problems->runtime, count);
	add_if(!site->frame_count && !stub, &problems->without_lines, count);
}

/* Some files with one fault, and the hottest of them. */
struct culprits {
	size_t count;
	const struct pdx_surveyed_file *hottest;
};

static void blame(struct culprits *culprits, const struct pdx_surveyed_file *file)
{
	culprits->count++;
	if (!culprits->hottest || file->count > culprits->hottest->count)
		culprits->hottest = file;
}

static bool same_directory(const char *a, const char *b)
{
	size_t length = (size_t)(pdx_base_name(a) - a);

	return strncmp(a, b, length) == 0 && !strchr(b + length, '/');
}

static void explain_missing(const struct pdx_survey *survey, const char *a_shard,
			    struct pdx_diagnostics *diags)
{
	struct culprits missing = { 0 }, neighbours = { 0 };

	pdx_map_each (struct pdx_surveyed_file, file, &survey->files) {
		if (file->source->found_at)
			continue;
		if (file->generated)
			blame(&missing, file);
		else if (same_directory(a_shard, file->key) &&
			 !pdx_names_contain(survey->lifter->helpers, pdx_base_name(file->key)))
			blame(&neighbours, file);
	}
	if (missing.hottest)
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, LIFTED_SOURCES_MISSING,
			     .amount = missing.count, .subject = missing.hottest->key,
			     .detail = missing.hottest->source->problem);
	else if (neighbours.hottest && survey->recognised)
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, LIFTED_NEIGHBOUR_MISSING,
			     .subject = neighbours.hottest->key);
}

/* Without inline chains, the lines of inlined helpers cannot be traced to their shard. */
static void explain_debug_problem(const struct pdx_profile *profile, const struct pdx_site *site,
				  struct pdx_diagnostics *diags)
{
	pdx_vec_each (binary, &profile->binaries)
		if (binary->dso == site->dso && binary->debug_problem)
			pdx_diagnose(diags, PDX_SEVERITY_LOSS, LIFTED_DEBUG_INFO_PARTIAL,
				     .subject = site->dso, .detail = binary->debug_problem);
}

static void explain_misfit(const struct pdx_survey *survey,
			   const struct pdx_guest_problems *problems, struct pdx_diagnostics *diags)
{
	const struct pdx_lifter *lifter = survey->lifter;
	uint64_t unread =
		pdx_saturating_add(problems->without_comment,
				   lifter->instruction.address ? problems->without_address : 0);

	if (100 * pdx_share(unread, problems->lifted) > MISFIT_PERCENT)
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, LIFTER_FITS_BADLY,
			     .subject = lifter->name, .amount = unread, .total = problems->lifted,
			     .unit = problems->unit);
}

static void explain_shards(const struct pdx_survey *survey,
			   const struct pdx_guest_problems *problems, struct pdx_diagnostics *diags)
{
	const struct pdx_lifter *lifter = survey->lifter;
	struct culprits all = { 0 }, bare = { 0 }, stubs = { 0 }, newer = { 0 }, unfit = { 0 };

	pdx_map_each (struct pdx_surveyed_file, file, &survey->files) {
		if (!file->generated &&
		    pdx_pattern_match_name(&lifter->files, pdx_base_name(file->key)))
			blame(&unfit, file);
		if (!file->generated)
			continue;
		blame(&all, file);
		explain_debug_problem(survey->profile, file->site, diags);
		if (!file->source->found_at)
			continue;
		if (!pdx_lifter_is_block_level(lifter) &&
		    !pdx_pattern_occurs(&lifter->instruction.pattern, file->source->text))
			blame(file->shard.functions.count == 1 &&
					      file->shard.starts.count <= MOST_STUB_LINES
				      ? &stubs
				      : &bare,
			      file);
		if (pdx_source_is_newer(file->source, pdx_resolver_binary_at(survey->resolver,
									     file->site->binary)))
			blame(&newer, file);
	}
	if (all.hottest)
		explain_missing(survey, all.hottest->key, diags);
	if (unfit.hottest)
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, LIFTED_SOURCE_UNFIT,
			     .subject = unfit.hottest->source->found_at, .detail = lifter->name);
	if (stubs.count == all.count)
		bare = stubs;
	if (!bare.hottest && all.hottest)
		explain_misfit(survey, problems, diags);
	if (bare.hottest)
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, LIFTED_COMMENTS_MISSING,
			     .amount = bare.count, .subject = bare.hottest->source->found_at,
			     .remedy = lifter->comments_remedy);
	if (newer.hottest)
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, LIFTED_SOURCES_NEWER,
			     .amount = newer.count, .subject = newer.hottest->source->found_at);
}

static void explain_counts(const struct pdx_survey *survey,
			   const struct pdx_guest_problems *problems, struct pdx_diagnostics *diags)
{
	const char *unit = problems->unit;

	if (problems->past_end)
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, LIFTED_PAST_END,
			     .amount = problems->past_end, .unit = unit);
	if (problems->miscounted)
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, LIFTED_ADDRESSES_MISCOUNTED,
			     .amount = problems->miscounted, .unit = unit);
	if (problems->without_address)
		pdx_diagnose(diags, PDX_SEVERITY_INFO, LIFTED_ADDRESSES_MISSING,
			     .amount = problems->without_address, .unit = unit);
	if (problems->without_mnemonic)
		pdx_diagnose(diags, PDX_SEVERITY_INFO, LIFTED_MNEMONICS_MISSING,
			     .amount = problems->without_mnemonic, .total = problems->lifted,
			     .unit = unit);
	if (problems->inlined > problems->lifted / 100 * NOTABLE_PERCENT)
		pdx_diagnose(diags, PDX_SEVERITY_INFO, LIFTED_FUNCTIONS_INLINED,
			     .amount = problems->inlined, .total = problems->lifted, .unit = unit);
	if (problems->without_lines >
	    (problems->lifted + problems->runtime) / 100 * NOTABLE_PERCENT + 1)
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, LIFTED_LINES_MISSING,
			     .amount = problems->without_lines, .unit = unit);
	if (survey->recognised && pdx_lifter_is_block_level(survey->lifter))
		pdx_diagnose(diags, PDX_SEVERITY_INFO, LIFTED_BY_BLOCK,
			     .subject = survey->lifter->name);
}

/*
 * Finds a typical site of the user-space binary that ran most, or NULL: the hottest with lines if
 * most of its count has them, and else the hottest without. False if memory ran out.
 */
static bool find_main_site(const struct pdx_survey *survey, const struct pdx_site **found)
{
	struct dso_count {
		const char *key;
		uint64_t count, with_lines;
		const struct pdx_site *lined, *bare;
	} best = { 0 };
	PDX_CLEANUP(pdx_map_fini) struct pdx_map dsos = PDX_MAP(struct dso_count);

	for (size_t i = 0; i < survey->profile->sites.count; i++) {
		const struct pdx_site *site = &survey->profile->sites.items[i];
		const uint64_t count = survey->site_counts[i];

		if (!count || site->kernel || !site->dso)
			continue;

		struct dso_count *dso = pdx_map_insert(&dsos, &site->dso, NULL);

		if (!dso)
			return false;
		dso->count = pdx_saturating_add(dso->count, count);
		if (site->frame_count)
			dso->with_lines = pdx_saturating_add(dso->with_lines, count);

		const struct pdx_site **hottest = site->frame_count ? &dso->lined : &dso->bare;

		if (!*hottest ||
		    count > survey->site_counts[*hottest - survey->profile->sites.items])
			*hottest = site;
		if (dso->count >= best.count)
			best = *dso;
	}
	*found = best.with_lines > best.count / 2 ? best.lined : best.bare;
	return true;
}

static void explain_no_lines(const struct pdx_profile *profile, const struct pdx_site *site,
			     struct pdx_diagnostics *diags)
{
	pdx_vec_each (binary, &profile->binaries) {
		if (binary->dso != site->dso || site->has_address || !binary->problem)
			continue;
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, NOT_LIFTED_NO_BINARY, .subject = site->dso,
			     .detail = binary->problem, .remedy = binary->remedy);
		return;
	}
	pdx_diagnose(diags, PDX_SEVERITY_LOSS, NOT_LIFTED_NO_LINES, .subject = site->dso);
}

static void explain_absence(const struct pdx_survey *survey, const struct pdx_site *site,
			    struct pdx_diagnostics *diags)
{
	if (!site) {
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, NOT_LIFTED_NO_PROGRAM);
		return;
	}

	const struct pdx_frame *frames = survey->profile->frames.items;
	const struct pdx_surveyed_file *file =
		site->frame_count
			? pdx_map_find(&survey->files,
				       &frames[site->first_frame + site->frame_count - 1].file)
			: NULL;

	if (file)
		explain_debug_problem(survey->profile, site, diags);
	if (!file)
		explain_no_lines(survey->profile, site, diags);
	else if (!file->source->found_at)
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, NOT_LIFTED_NO_SOURCES, .subject = file->key,
			     .detail = file->source->problem);
	else
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, NOT_LIFTED_UNKNOWN_SHAPE,
			     .subject = file->source->found_at,
			     .detail = survey->lifter ? survey->lifter->name
						      : "every built-in lifter");
}

enum pdx_status pdx_survey_explain(const struct pdx_survey *survey,
				   const struct pdx_guest_problems *problems,
				   struct pdx_diagnostics *diags, struct pdx_error *err)
{
	const struct pdx_site *site;

	if (survey->any_generated) {
		explain_shards(survey, problems, diags);
		explain_counts(survey, problems, diags);
	} else if (find_main_site(survey, &site)) {
		explain_absence(survey, site, diags);
	} else {
		return pdx_fail_memory(err);
	}
	return pdx_diagnostics_status(diags, err);
}
