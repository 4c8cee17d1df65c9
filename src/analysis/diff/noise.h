/*
 * How far an estimate from branch records may be off by chance. A sample adds to many rows at once,
 * so no count tells that. Its samples are dealt into replicates, and the spread of those does.
 */
#ifndef PDX_ANALYSIS_DIFF_NOISE_H
#define PDX_ANALYSIS_DIFF_NOISE_H

#include "profile/query/group.h"

/*
 * A step is a sum's variance over its value: what each sample would add, if they were all alike.
 * Each row has one for each measure. Zeroed, there are none.
 */
struct pdx_noise {
	double *of_rows, *of_events;	   /* those of the groups, in their order */
	double typical[PDX_MOST_MEASURES]; /* for a row that is empty */
};

/* The profile has PDX_DETAIL_REPLICATES, and `groups` is what `grouping` made of it. */
enum pdx_status pdx_noise_measure(struct pdx_noise *noise, const struct pdx_profile *profile,
				  const struct pdx_grouping *grouping,
				  const struct pdx_groups *groups, struct pdx_error *err);
void pdx_noise_fini(struct pdx_noise *noise);

#endif
