/* Which guest instruction a host instruction implements. */
#ifndef PDX_PROFILE_GUEST_ATTRIBUTION_H
#define PDX_PROFILE_GUEST_ATTRIBUTION_H

#include "profile/guest/survey.h"

/* It borrows from the survey and its profile. */
struct pdx_attribution {
	struct pdx_surveyed_file *file;
	const struct pdx_frame *frame; /* of the site's inline chain: the one that is charged */
	uint32_t depth;		       /* of that, from the innermost */
	struct pdx_guest_location location; /* PDX_GUEST_PAST_END also if the file is missing */
	const struct pdx_frame *helper;	    /* inlined there; or NULL */
	bool inlined;			    /* into an instruction of another guest function */
};

/*
 * Charges a site to the innermost of its frames that lies on a guest instruction, or failing that
 * in a guest function. False if it is not in lifted code. The site must have been surveyed.
 * Frames inside least_depth are not looked at.
 */
bool pdx_attribute_site(const struct pdx_survey *survey, const struct pdx_site *site,
			uint32_t least_depth, struct pdx_attribution *attribution);

#endif
