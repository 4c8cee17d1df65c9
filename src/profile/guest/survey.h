/* Finds which of a profile's source files are generated, and by which lifter. */
#ifndef PDX_PROFILE_GUEST_SURVEY_H
#define PDX_PROFILE_GUEST_SURVEY_H

#include "lifter/shard.h"
#include "locate/source.h"
#include "profile/profile.h"

struct pdx_surveyed_file {
	const char *key; /* its path, interned in the profile */
	const struct pdx_source *source;
	uint64_t count;		     /* summed over the sites that have it in their inline chain */
	const struct pdx_site *site; /* one of those */
	bool generated;		     /* by its contents; if it is missing, by its name */
	struct pdx_shard shard;	     /* of a generated file that was found */
};

struct pdx_survey {
	/* The caller sets these. */
	const struct pdx_profile *profile;
	const uint64_t *site_counts; /* a site without a count is not looked at */
	struct pdx_sources *sources;
	struct pdx_resolver *resolver;	 /* NULL for a saved profile */
	const struct pdx_lifter *lifter; /* NULL to detect one, and afterwards if none fits */

	struct pdx_lifter *detected;
	struct pdx_map files;
	bool any_generated, recognised; /* the second if one of those was found */
};

/* Finish the survey whether or not this works. */
enum pdx_status pdx_survey_take(struct pdx_survey *survey, struct pdx_error *err);
void pdx_survey_fini(struct pdx_survey *survey);

#endif
