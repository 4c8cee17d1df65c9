/* What the keys and the lists of pdx lifted call a place in the guest. */
#ifndef PDX_PROFILE_GUEST_LABELS_H
#define PDX_PROFILE_GUEST_LABELS_H

#include "profile/guest/attribution.h"

/* These make a place in the profile's arena, without its `outer`. NULL if memory ran out. */
struct pdx_guest_place *pdx_label_lifted(struct pdx_profile *profile,
					 const struct pdx_lifter *lifter,
					 const struct pdx_attribution *attribution);
struct pdx_guest_place *pdx_label_outside(struct pdx_profile *profile);

#endif
