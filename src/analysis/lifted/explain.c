/* What stands between a profile and a full lifted report, and how to put it right. */
#include "analysis/lifted/survey.h"
#include "base/number.h"
#include "output/real.h"
#include "profile/query/group.h"

#define REBUILD_WITH_LINES \
	"rebuild the generated sources with -g (clang's -gline-tables-only is enough), and record again"
#define FIND_SOURCES "name their directory with --src DIR"

enum { NOTABLE_PERCENT = 2 };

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

static void explain_missing(const struct pdx_survey *survey, const struct pdx_lifted *lifted,
			    const char *a_shard, struct pdx_diagnostics *diags)
{
	struct culprits missing = { 0 }, neighbours = { 0 };

	pdx_map_each (struct pdx_surveyed_file, file, &survey->files) {
		if (file->source->found_at)
			continue;
		if (file->generated)
			blame(&missing, file);
		else if (same_directory(a_shard, file->key) &&
			 !pdx_names_contain(lifted->lifter->helpers, pdx_base_name(file->key)))
			blame(&neighbours, file);
	}
	if (missing.hottest)
		pdx_note(diags, PDX_SEVERITY_LOSS,
			 "%zu generated source file%s missing, such as %s (%s); " FIND_SOURCES,
			 missing.count, missing.count == 1 ? " is" : "s are", missing.hottest->key,
			 missing.hottest->source->problem);
	else if (neighbours.hottest && lifted->recognised)
		pdx_note(diags, PDX_SEVERITY_WARNING,
			 "the source %s is missing, so it counts as outside lifted code; if it is "
			 "generated, name its directory with --src DIR",
			 neighbours.hottest->key);
}

/* Without inline chains, the lines of inlined helpers cannot be traced to their shard. */
static void explain_debug_problem(const struct pdx_profile *profile, const struct pdx_site *site,
				  struct pdx_diagnostics *diags)
{
	pdx_vec_each (binary, &profile->binaries)
		if (binary->dso == site->dso && binary->debug_problem)
			pdx_note(diags, PDX_SEVERITY_LOSS, "%s: %s", site->dso,
				 binary->debug_problem);
}

static void explain_shards(const struct pdx_survey *survey, const struct pdx_lifted *lifted,
			   struct pdx_resolver *resolver, struct pdx_diagnostics *diags)
{
	const struct pdx_lifter *lifter = lifted->lifter;
	struct culprits all = { 0 }, bare = { 0 }, newer = { 0 }, unfit = { 0 };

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
			blame(&bare, file);
		if (pdx_source_is_newer(file->source,
					pdx_resolver_binary_at(resolver, file->site->binary)))
			blame(&newer, file);
	}
	if (all.hottest)
		explain_missing(survey, lifted, all.hottest->key, diags);
	if (unfit.hottest)
		pdx_note(
			diags, PDX_SEVERITY_LOSS,
			"%s is named like a generated source but has no function of %s, so it counts "
			"as outside lifted code; name the sources that were built with --src DIR",
			unfit.hottest->source->found_at, lifter->name);
	if (bare.hottest)
		pdx_note(
			diags, PDX_SEVERITY_LOSS,
			"instruction comments are missing from %zu generated source%s, such as %s; "
			"%s, rebuild, and record again",
			bare.count, pdx_plural(bare.count), bare.hottest->source->found_at,
			lifter->comments_remedy ? lifter->comments_remedy
						: "generate the sources with their comments");
	if (newer.hottest)
		pdx_note(diags, PDX_SEVERITY_WARNING,
			 "%zu generated source%s newer than the binary, such as %s, so lines may "
			 "have moved; rebuild and record again, or name the old sources with --src",
			 newer.count, newer.count == 1 ? " is" : "s are",
			 newer.hottest->source->found_at);
}

static void explain_counts(const struct pdx_survey *survey, const struct pdx_lifted *lifted,
			   struct pdx_diagnostics *diags)
{
	const char *unit = pdx_count_unit(lifted->traced);

	if (survey->past_end)
		pdx_note(diags, PDX_SEVERITY_LOSS,
			 "%s %s%s fell past the end of a generated source, so the binary was built "
			 "from other sources; rebuild and record again, or name those with --src",
			 PDX_GROUPED(survey->past_end), unit, pdx_plural(survey->past_end));
	if (survey->miscounted)
		pdx_note(diags, PDX_SEVERITY_WARNING,
			 "the counted guest addresses of %s %s%s disagree with a return address "
			 "in the same block, and may be wrong",
			 PDX_GROUPED(survey->miscounted), unit, pdx_plural(survey->miscounted));
	if (survey->without_address)
		pdx_note(diags, PDX_SEVERITY_INFO,
			 "the list of addresses leaves out %s %s%s whose source gives no address",
			 PDX_GROUPED(survey->without_address), unit,
			 pdx_plural(survey->without_address));
	if (survey->inlined > lifted->lifted / 100 * NOTABLE_PERCENT)
		pdx_note(
			diags, PDX_SEVERITY_INFO,
			"%s of the lifted %ss are in guest functions that the compiler inlined, and "
			"are charged to the call; build with -fno-inline-functions to see into them",
			PDX_PERCENT(survey->inlined, lifted->lifted), unit);
	if (survey->without_lines > lifted->work / 100 * NOTABLE_PERCENT + 1)
		pdx_note(diags, PDX_SEVERITY_WARNING,
			 "%s %s%s in the lifted binary lack line tables, and count as runtime; if "
			 "they are in lifted code, " REBUILD_WITH_LINES,
			 PDX_GROUPED(survey->without_lines), unit,
			 pdx_plural(survey->without_lines));
	if (lifted->recognised && pdx_lifter_is_block_level(lifted->lifter))
		pdx_note(
			diags, PDX_SEVERITY_INFO,
			"%s writes no instruction comments, so the report is by function and block",
			lifted->lifter->name);
}

/* A site in the user-space binary that ran most, with lines if any has them. */
static const struct pdx_site *main_site(const struct pdx_survey *survey)
{
	struct tally {
		const char *key;
		uint64_t count, with_lines;
		const struct pdx_site *lined, *bare;
	} best = { 0 };
	PDX_CLEANUP(pdx_map_fini) struct pdx_map dsos = PDX_MAP(struct tally);

	for (size_t i = 0; i < survey->profile->sites.count; i++) {
		const struct pdx_site *site = &survey->profile->sites.items[i];
		const uint64_t count = survey->site_counts[i];
		struct tally *tally = count && !site->kernel && site->dso
					      ? pdx_map_insert(&dsos, &site->dso, NULL)
					      : NULL;

		if (!tally)
			continue;
		tally->count = pdx_saturating_add(tally->count, count);
		if (site->frame_count)
			tally->with_lines = pdx_saturating_add(tally->with_lines, count);

		const struct pdx_site **hottest = site->frame_count ? &tally->lined : &tally->bare;

		if (!*hottest ||
		    count > survey->site_counts[*hottest - survey->profile->sites.items])
			*hottest = site;
		if (tally->count >= best.count)
			best = *tally;
	}
	return best.with_lines > best.count / 2 ? best.lined : best.bare;
}

static void explain_no_lines(const struct pdx_profile *profile, const struct pdx_site *site,
			     struct pdx_diagnostics *diags)
{
	pdx_vec_each (binary, &profile->binaries) {
		if (binary->dso != site->dso || site->has_address || !binary->problem)
			continue;
		pdx_note(diags, PDX_SEVERITY_LOSS, "found no lifted code: %s: %s; %s", site->dso,
			 binary->problem, binary->remedy ? binary->remedy : "use --symfs");
		return;
	}
	pdx_note(diags, PDX_SEVERITY_LOSS,
		 "found no lifted code: line tables are missing from %s; " REBUILD_WITH_LINES,
		 site->dso);
}

static void explain_absence(const struct pdx_survey *survey, const struct pdx_lifted *lifted,
			    struct pdx_diagnostics *diags)
{
	const struct pdx_site *site = main_site(survey);

	if (!site) {
		pdx_note(
			diags, PDX_SEVERITY_LOSS,
			"found no lifted code: nothing that was selected ran in a program's binary");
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
		pdx_note(
			diags, PDX_SEVERITY_LOSS,
			"found no lifted code: sources are missing, such as %s (%s); " FIND_SOURCES,
			file->key, file->source->problem);
	else
		pdx_note(
			diags, PDX_SEVERITY_LOSS,
			"found no lifted code: the sources that ran, such as %s, lack the function "
			"headers or the instruction comments of %s; generate them with comments and "
			"rebuild, or describe them in a preset for --lifter FILE",
			file->source->found_at,
			lifted->lifter ? lifted->lifter->name : "every built-in lifter");
}

void pdx_survey_explain(const struct pdx_survey *survey, const struct pdx_lifted *lifted,
			struct pdx_resolver *resolver, struct pdx_diagnostics *diags)
{
	bool any = false;

	pdx_map_each (struct pdx_surveyed_file, file, &survey->files)
		any |= file->generated;
	if (!any) {
		explain_absence(survey, lifted, diags);
		return;
	}
	explain_shards(survey, lifted, resolver, diags);
	explain_counts(survey, lifted, diags);
}
