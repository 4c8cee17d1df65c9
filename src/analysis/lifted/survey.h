/* Finds which of a profile's source files are generated, and by which lifter. */
#ifndef PDX_ANALYSIS_LIFTED_SURVEY_H
#define PDX_ANALYSIS_LIFTED_SURVEY_H

#include "analysis/lifted/lifted.h"
#include "analysis/lifted/shard.h"

struct pdx_surveyed_file {
	const char *key; /* its path, interned in the profile */
	const struct pdx_source *source;
	uint64_t count;		     /* summed over the sites that have it in their inline chain */
	const struct pdx_site *site; /* one of those */
	bool generated;		     /* by its contents; if it is missing, by its name */
	struct pdx_shard shard;	     /* of a generated file that was found */
};

struct pdx_survey {
	const struct pdx_profile *profile;
	const uint64_t *site_counts;
	const struct pdx_lifter *lifter; /* NULL if none fits */
	struct pdx_map files;

	/*
	 * How much of the profile met each problem. The caller adds to them, for the diagnostics.
	 */
	uint64_t past_end, miscounted, inlined, without_address, without_lines;
	uint64_t without_mnemonic, without_comment;
};

/* Sets the report's lifter, and `recognised`. Finish the survey whether or not this works. */
enum pdx_status pdx_survey_take(struct pdx_survey *survey, struct pdx_lifted *lifted,
				const struct pdx_lifted_request *request, struct pdx_error *err);
void pdx_survey_fini(struct pdx_survey *survey);

/* Says what is missing or stale, and how to rebuild. resolver may be NULL. */
enum pdx_status pdx_survey_explain(const struct pdx_survey *survey, const struct pdx_lifted *lifted,
				   struct pdx_resolver *resolver, struct pdx_diagnostics *diags,
				   struct pdx_error *err);

#endif
