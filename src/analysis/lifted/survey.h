/* Which of the source files that ran are generated, by which lifter, and what is amiss with them.
 */
#ifndef PDX_ANALYSIS_LIFTED_SURVEY_H
#define PDX_ANALYSIS_LIFTED_SURVEY_H

#include "analysis/lifted/lifted.h"
#include "analysis/lifted/shard.h"

struct pdx_surveyed_file {
	const char *key; /* its path, interned in the profile */
	const struct pdx_source *source;
	uint64_t count;		     /* of the sites whose chain names it */
	const struct pdx_site *site; /* one of those */
	bool generated;		     /* by its contents; if it is missing, by its name */
	struct pdx_shard shard;	     /* of a generated file that was found */
};

struct pdx_survey {
	const struct pdx_profile *profile;
	const uint64_t *site_counts;
	struct pdx_map files;

	/* Counts that the caller adds up as it locates sites. */
	uint64_t past_end, miscounted, inlined, without_address, without_lines;
};

/* Sets the report's lifter, and `recognised`. Finish the survey whether or not this works. */
enum pdx_status pdx_survey_take(struct pdx_survey *survey, struct pdx_lifted *lifted,
				const struct pdx_lifted_request *request, struct pdx_error *err);
void pdx_survey_fini(struct pdx_survey *survey);

/* The frame that stands for a site's guest instruction, and its file. NULL if it is not lifted. */
const struct pdx_frame *pdx_survey_frame(const struct pdx_survey *survey,
					 const struct pdx_site *site,
					 struct pdx_surveyed_file **file);

/* Says what is missing or stale, and how to rebuild. resolver may be NULL. */
void pdx_survey_explain(const struct pdx_survey *survey, const struct pdx_lifted *lifted,
			struct pdx_resolver *resolver, struct pdx_diagnostics *diags);

#endif
