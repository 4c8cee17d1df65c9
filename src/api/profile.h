/* What is behind the handle of a profile. */
#ifndef PDX_API_PROFILE_H
#define PDX_API_PROFILE_H

#include "pdx/pdx.h"
#include "profile/query/keys.h"

struct pdx_keyed_profile {
	struct pdx_profile profile; /* first, since the caller holds its address */
	struct pdx_keys keys;
	bool children;
};

#endif
